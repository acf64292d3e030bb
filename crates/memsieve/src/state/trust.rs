//! What changes a text's trust after its verdict: being recalled, vouched for or revoked.

use jiff::Timestamp;
use memsieve_plugin::{Entry, Origin};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::database::{Durability, Session, json, params};
use super::{Scope, Selection, State, label};
use crate::{Result, digest};

/// How far a text is trusted.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Standing {
    pub origin: Origin,
    /// Whether it is in the store only because its user confirmed it.
    pub is_confirmed: bool,
}

/// A passage that a read let through.
pub(crate) struct Recall {
    pub digest: String,
    pub standing: Standing,
}

/// Withdraws the seals that were issued to a scope, to a source or in a stretch of time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Revocation {
    /// By this it can be undone.
    pub id: String,
    /// The seals that it covers. `until` is always set.
    #[serde(flatten)]
    pub selection: Selection,
}

impl Revocation {
    /// With no time, as for an entry with no seal, only the revocation of a source for all time applies.
    pub(crate) fn covers(
        &self,
        own_scope: &Option<String>,
        own_source: &Option<String>,
        sealed: Option<Timestamp>,
    ) -> bool {
        let Selection { scope, source, since, until, .. } = &self.selection;
        let is = |wanted: &Option<String>, own: &Option<String>| {
            wanted.as_ref().is_none_or(|wanted| wanted == label(own.as_deref()))
        };
        let is_in_time = sealed.map_or(source.is_some() && since.is_none(), |sealed| {
            since.is_none_or(|since| since.as_second() <= sealed.as_second())
                && until.is_none_or(|until| sealed <= until)
        });
        is(scope, own_scope) && is(source, own_source) && is_in_time
    }
}

impl State {
    /// Notes what a scope was shown, and forgets what was last shown before `forget_before`.
    pub fn add_recalls(
        &self,
        scope: Scope,
        recalls: &[Recall],
        at: Timestamp,
        forget_before: Timestamp,
    ) -> Result<()> {
        let sql = "INSERT INTO recalls (digest, scope, origin, is_confirmed, at) VALUES (?1, ?2, ?3, ?4, ?5)
            ON CONFLICT (digest, origin, is_confirmed) DO UPDATE SET at = ?5";
        self.write(Durability::Eventual, |db| {
            for Recall { digest, standing } in recalls {
                db.run(
                    sql,
                    params![digest, label(scope), standing.origin.name(), standing.is_confirmed, at],
                )?;
            }
            self.forget(db, forget_before)
        })
    }

    /// Each standing with which the text of this digest was shown since then.
    pub fn recalled(&self, digest: &str, since: Timestamp) -> Result<Vec<Standing>> {
        let sql = "SELECT origin, is_confirmed FROM recalls WHERE digest = ?1 AND at >= ?2";
        self.read(sql, params![digest, since], |mut row| {
            Ok(Standing { origin: row.named()?, is_confirmed: row.flag()? })
        })
    }

    /// Whether a reviewer has released this very text in this scope.
    pub fn is_vouched(&self, entry: &Entry) -> Result<bool> {
        Ok(!self
            .read("SELECT 1 FROM vouched WHERE digest = ?1", params![&vouch_digest(entry)], Ok)?
            .is_empty())
    }

    pub fn revocations(&self) -> Result<Vec<Revocation>> {
        self.read("SELECT body FROM revocations ORDER BY id", &[], |mut row| row.json())
    }

    /// It also withdraws the reviewers' word for what it covers, and leaves to a reviewer what was
    /// still on its way to the store.
    pub fn add_revocation(&self, revocation: &Revocation) -> Result<()> {
        let mut values = Vec::new();
        let of_held = revocation.selection.conditions("since", &mut Vec::new());
        let conditions = revocation.selection.conditions("at", &mut values);
        self.write(Durability::Synced, |db| {
            db.run(&format!("DELETE FROM vouched WHERE {conditions}"), &values)?;
            let sql = format!(
                "UPDATE held SET status = 'held', due = 0 WHERE {of_held}
                    AND (status IN ('challenged', 'waiting', 'cleared') OR (status = 'approved' AND due = 0))"
            );
            db.run(&sql, &values)?;
            // A retry would get the revoked seal again, and be stored only to be dropped.
            db.run(
                &format!("UPDATE decisions SET retry_key = NULL WHERE held IS NULL AND {conditions}"),
                &values,
            )?;
            let sql = "INSERT INTO revocations (id, body) VALUES (?1, ?2) ON CONFLICT (id) DO NOTHING";
            db.run(sql, params![&revocation.id, &json(revocation)?])
        })
    }

    /// Returns whether there was one.
    pub fn remove_revocation(&self, id: &str) -> Result<bool> {
        let sql = "DELETE FROM revocations WHERE id = ?1 RETURNING 1";
        self.write(Durability::Synced, |db| Ok(!db.query(sql, params![id])?.is_empty()))
    }
}

pub(super) fn vouch(db: &mut dyn Session, entry: &Entry, at: Timestamp) -> Result<()> {
    let sql = "INSERT INTO vouched (digest, scope, source, at) VALUES (?1, ?2, ?3, ?4) ON CONFLICT (digest) DO NOTHING";
    db.run(
        sql,
        params![&vouch_digest(entry), label(entry.scope.as_deref()), label(entry.source.as_deref()), at],
    )
}

pub(super) fn vouch_digest(entry: &Entry) -> String {
    digest::of_value(&(&entry.scope, &entry.text))
}
