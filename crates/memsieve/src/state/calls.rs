//! The calls that wait for their user's answer, and what users have confirmed. Neither holds any text.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::database::{Durability, Session, Turn, json, params};
use super::selecting::{self, Matching};
use super::{Scope, State, label};
use crate::digest;
use crate::error::Result;
use crate::policy::schema::Retention;
use crate::selection::Selection;

/// Something that a user is not asked about again. This type is part of the state's format.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Confirmation {
    digest: String,
    /// A revocation of this source ends it.
    source: Option<String>,
    /// If not, it ends with the time for an answer.
    is_lasting: bool,
}

impl Confirmation {
    pub fn of_value(scope: Scope, value: &str, source: Option<&str>) -> Self {
        let digest = digest::of_value(&("value", scope, value));
        Self { digest, source: source.map(String::from), is_lasting: true }
    }

    /// It lets one call through, for a finding that names no value.
    pub fn of_call(call: &memsieve_plugin::Call) -> Self {
        let mut call = call.clone();
        call.id = None;
        call.arguments.sort_all_objects();
        Self { digest: digest::of_value(&call), source: None, is_lasting: false }
    }
}

pub(crate) struct ChallengedCall<'a> {
    pub id: &'a str,
    pub scope: Scope<'a>,
    pub answer_by: Timestamp,
    /// What a yes confirms.
    pub asked: &'a [Confirmation],
}

impl State {
    pub fn is_confirmed(&self, confirmation: &Confirmation, now: Timestamp) -> Result<bool> {
        let sql = "SELECT 1 FROM confirmations WHERE digest = ?1 AND due > ?2";
        self.has_row(sql, params![&confirmation.digest, now])
    }

    pub fn add_challenged_call(
        &self,
        call: &ChallengedCall,
        now: Timestamp,
        kept_for: Retention,
    ) -> Result<()> {
        let sql = "INSERT INTO challenged_calls (id, scope, due, body) VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT (id) DO UPDATE SET due = ?3";
        let scope = label(call.scope);
        self.sweep(now, kept_for)?;
        self.write(Turn::Scope(scope), Durability::Eventual, |db| {
            db.run(sql, params![call.id, scope, call.answer_by, &json(&call.asked)?])
        })
    }

    /// Ends a challenge, and returns whether this scope had it open.
    pub fn answer_call(&self, id: &str, scope: Scope, is_yes: bool, now: Timestamp) -> Result<bool> {
        let scope = label(scope);
        self.write(Turn::Scope(scope), Durability::Synced, |db| {
            let sql =
                "DELETE FROM challenged_calls WHERE id = ?1 AND scope = ?2 AND due > ?3 RETURNING due, body";
            let Some(mut row) = db.query(sql, params![id, scope, now])?.pop() else { return Ok(false) };
            let answer_by = row.integer()?;
            let confirmed: Vec<Confirmation> = if is_yes { row.json()? } else { Vec::new() };
            for Confirmation { digest, source, is_lasting } in &confirmed {
                let due = if *is_lasting { i64::MAX } else { answer_by };
                let sql = "INSERT INTO confirmations (digest, scope, source, due) VALUES (?1, ?2, ?3, ?4)
                    ON CONFLICT (digest) DO UPDATE SET due = ?4";
                db.run(sql, params![digest, scope, label(source.as_deref()), due])?;
            }
            Ok(true)
        })
    }
}

/// A user may confirm a value long after it was planted, so a revocation's times do not narrow this. A value
/// of unknown source may be from any.
pub(super) fn withdraw_confirmations(db: &mut dyn Session, revoked: &Selection) -> Result<()> {
    for source in [revoked.source.clone(), Some(String::new())] {
        let withdrawn = Selection { scope: revoked.scope.clone(), source, ..Selection::default() };
        let mut values = Vec::new();
        let conditions = selecting::conditions(&withdrawn, Matching::Record, "due", &mut values);
        db.run(&format!("DELETE FROM confirmations WHERE {conditions}"), &values)?;
    }
    Ok(())
}
