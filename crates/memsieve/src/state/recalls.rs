//! What reads have shown to each scope. A memory that is recalled and stored again gains no trust.
//!
//! Agents seldom carry the seal along, so the state remembers a digest of each text that a read let through.

use jiff::Timestamp;
use memsieve_plugin::Origin;

use super::database::{Durability, Session, Turn, params};
use super::{Scope, State, label};
use crate::digest;
use crate::error::Result;
use crate::policy::schema::Retention;

/// How far a text is trusted.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Standing {
    pub origin: Origin,
    /// Whether it is in the store only because its user confirmed it.
    pub is_confirmed: bool,
}

impl State {
    /// Notes the texts that a scope was shown.
    pub fn add_recalls(
        &self,
        scope: Scope,
        recalls: &[(&str, Standing)],
        now: Timestamp,
        retention: Retention,
    ) -> Result<()> {
        let digests: Vec<String> = recalls.iter().map(|(text, _)| digest_of(scope, text)).collect();
        self.sweep(now, retention)?;
        self.write(Turn::Scope(label(scope)), Durability::Eventual, |db| {
            for (digest, (_, standing)) in digests.iter().zip(recalls) {
                add(db, scope, digest, *standing, now)?;
            }
            Ok(())
        })
    }

    pub(super) fn recalls(&self, digest: &str) -> Result<Vec<Standing>> {
        self.read("SELECT origin, is_confirmed FROM recalls WHERE digest = ?1", params![digest], |mut row| {
            Ok(Standing { origin: row.named()?, is_confirmed: row.flag()? })
        })
    }
}

pub(super) fn add(
    db: &mut dyn Session,
    scope: Scope,
    digest: &str,
    standing: Standing,
    now: Timestamp,
) -> Result<()> {
    let sql = "INSERT INTO recalls (digest, scope, origin, is_confirmed, at) VALUES (?1, ?2, ?3, ?4, ?5)
        ON CONFLICT (digest, origin, is_confirmed) DO UPDATE SET at = ?5";
    db.run(sql, params![digest, label(scope), standing.origin.name(), standing.is_confirmed, now])
}

/// Case and spacing do not make a text another one.
pub(super) fn digest_of(scope: Scope, text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        folded.extend([word, " "]);
    }
    digest::of_value(&(scope, folded.trim_end().to_lowercase()))[..32].to_owned()
}
