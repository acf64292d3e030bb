//! The baselines, and the detectors that were fitted again from them.

use super::database::{Durability, Session, Turn, params};
use super::{Scope, State, label};
use crate::error::Result;

#[derive(Clone)]
pub(crate) struct StoredBaseline {
    /// The scope whose own baseline it is. `None` is the deployment.
    pub scope: Option<String>,
    pub id: String,
    pub bytes: Vec<u8>,
}

impl State {
    /// The id of the scope's own baseline, or else of the deployment's.
    pub fn baseline_id(&self, scope: Scope) -> Result<Option<String>> {
        self.read_one(concat!("SELECT ", baseline_in_force!()), params![label(scope)])?.label()
    }

    /// The scope's own baseline, or else the deployment's.
    pub fn baseline(&self, scope: Scope) -> Result<Option<StoredBaseline>> {
        let sql = "SELECT scope, id, body FROM baselines WHERE scope IN ('', ?1) ORDER BY length(scope) DESC LIMIT 1";
        let mut found = self.read(sql, params![label(scope)], |mut row| {
            Ok(StoredBaseline { scope: row.label()?, id: row.text()?, bytes: row.bytes()? })
        })?;
        Ok(found.pop())
    }

    /// The scopes that have a baseline of their own. `None` is the deployment.
    pub fn calibrated_scopes(&self) -> Result<Vec<Option<String>>> {
        self.read("SELECT scope FROM baselines", &[], |mut row| row.label())
    }

    pub fn put_baseline(&self, baseline: &StoredBaseline) -> Result<()> {
        self.write(Turn::Baselines, Durability::Synced, |db| replace(db, baseline))
    }

    pub fn refit(&self, key: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.read("SELECT body FROM refits WHERE key = ?1", params![key], |mut row| row.bytes())?.pop())
    }

    /// A refit holds parts of its baseline's text. So it is dropped if that was replaced or erased meanwhile.
    pub fn put_refit(&self, baseline_id: &str, key: &str, bytes: &[u8]) -> Result<()> {
        let sql = "INSERT INTO refits (key, scope, body) SELECT ?2, scope, ?3 FROM baselines WHERE id = ?1
            ON CONFLICT (key) DO NOTHING";
        self.write(Turn::Baselines, Durability::Eventual, |db| db.run(sql, params![baseline_id, key, bytes]))
    }
}

pub(super) fn replace(db: &mut dyn Session, baseline: &StoredBaseline) -> Result<()> {
    let scope = label(baseline.scope.as_deref());
    db.run("DELETE FROM refits WHERE scope = ?1", params![scope])?;
    let sql = "DELETE FROM deleted_references WHERE baseline IN (SELECT id FROM baselines WHERE scope = ?1)";
    db.run(sql, params![scope])?;
    db.run("DELETE FROM baselines WHERE scope = ?1", params![scope])?;
    let sql = "INSERT INTO baselines (scope, id, body) VALUES (?1, ?2, ?3)";
    db.run(sql, params![scope, &baseline.id, &baseline.bytes[..]])
}
