//! An operator's word on texts: the revocations, and the releases that they withdraw.

use jiff::Timestamp;
use memsieve_plugin::Entry;

use super::database::{Durability, Session, Turn, json, params};
use super::selecting::{self, Matching};
use super::{State, calls, label, only_row, queue};
use crate::digest;
use crate::error::Result;
use crate::held::HeldEntry;
use crate::revocation::{Extent, Revocation};

impl State {
    pub fn revocations(&self) -> Result<Vec<Revocation>> {
        let sql = "SELECT body, revocation_order, is_open_ended, last_decision FROM revocations ORDER BY id";
        self.read(sql, &[], |mut row| {
            let revocation: Revocation = row.json()?;
            let extent =
                Extent { order: row.integer()?, is_open_ended: row.flag()?, last_decision: row.integer()? };
            Ok(Revocation { extent, ..revocation })
        })
    }

    /// Stores a revocation, and returns it with its order.
    ///
    /// It also withdraws the releases and confirmations that it covers, and leaves to a reviewer what was still on its way
    /// to the store.
    pub fn add_revocation(&self, mut revocation: Revocation, now: Timestamp) -> Result<Revocation> {
        let reach = revocation.reach();
        self.write(Turn::Whole, Durability::Synced, |db| {
            let mut values = Vec::new();
            let conditions = selecting::conditions(&reach, Matching::AnyAdmission, "at", &mut values);
            db.run(&format!("DELETE FROM released_texts WHERE {conditions}"), &values)?;
            // A retry would get the revoked seal again, and be stored only to be dropped.
            db.run(&format!("UPDATE decisions SET retry_key = NULL WHERE held IS NULL AND {conditions}"), &values)?;
            queue::revoke(db, &reach)?;
            calls::withdraw_confirmations(db, &reach)?;

            let last_decision = db.query("SELECT coalesce(max(seq), 0) FROM decisions", &[])?;
            revocation.extent.last_decision = only_row(last_decision)?.integer()?;
            revocation.extent.order = next_order(db, now)?;
            let Extent { order, is_open_ended, last_decision } = revocation.extent;
            let sql = "INSERT INTO revocations (id, body, revocation_order, is_open_ended, last_decision)
                VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (id) DO UPDATE SET revocation_order = ?3, last_decision = ?5";
            db.run(sql, params![&revocation.id, &json(&revocation)?, order, is_open_ended, last_decision])
        })?;
        Ok(revocation)
    }

    /// Returns whether there was one.
    pub fn remove_revocation(&self, id: &str, now: Timestamp) -> Result<bool> {
        self.write(Turn::Whole, Durability::Synced, |db| {
            next_order(db, now)?;
            Ok(!db.query("DELETE FROM revocations WHERE id = ?1 RETURNING 1", params![id])?.is_empty())
        })
    }
}

/// Raises the revocation order. It is at least the time in microseconds, so that it is also above
/// the order in any seal from before the state was restored from a backup.
fn next_order(db: &mut dyn Session, now: Timestamp) -> Result<i64> {
    let last = only_row(db.query("SELECT revocation_order FROM deployment", &[])?)?.integer()?;
    let next = now.as_microsecond().max(last + 1);
    db.run("UPDATE deployment SET revocation_order = ?1", params![next])?;
    Ok(next)
}

pub(super) fn add_release(db: &mut dyn Session, held: &HeldEntry) -> Result<()> {
    let sql = "INSERT INTO released_texts (digest, scope, source, at, earlier)
        VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (digest) DO NOTHING";
    let scope = label(held.entry.scope.as_deref());
    let source = label(held.entry.source.as_deref());
    let earlier = selecting::earlier_admissions(&held.grounds)?;
    db.run(sql, params![&release_digest(&held.entry), scope, source, held.since, &earlier])
}

pub(super) fn release_digest(entry: &Entry) -> String {
    digest::of_value(&(&entry.scope, &entry.text))
}
