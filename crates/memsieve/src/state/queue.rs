//! Reading the held queue, and moving its entries on.

use std::collections::BTreeMap;

use jiff::Timestamp;
use memsieve_plugin::Entry;

use super::database::{Durability, Param, Row, Session, json, params};
use super::{HeldEntry, HeldStatus, Selection, State, label, trust};
use crate::{Result, Verdict};

/// What [`held_entry`] reads.
const HELD: &str = "id, status, since, entry, verdict, screening, is_superseded";

/// Who moves an entry on.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Decider {
    Reviewer,
    User,
    Host,
}

fn held_entry(mut row: Row) -> Result<HeldEntry> {
    Ok(HeldEntry {
        id: row.text()?,
        status: row.named()?,
        since: row.time()?,
        entry: row.json()?,
        verdict: row.json()?,
        screening: row.text()?,
        is_superseded: row.flag()?,
    })
}

impl State {
    /// Selected entries with one of these statuses, oldest first, starting after the one with id `after`.
    pub fn held(
        &self,
        statuses: &[HeldStatus],
        selection: &Selection,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<HeldEntry>> {
        let mut params = vec![Param::from(after), limit.into()];
        let conditions = selection.conditions("since", &mut params);
        let statuses = Vec::from_iter(statuses.iter().map(|status| status.name())).join("', '");
        // The `|| ''` keeps the index on the status out, by which each page would sort the whole queue.
        let sql = format!(
            "SELECT {HELD} FROM held WHERE status || '' IN ('{statuses}') AND {conditions}
                AND seq > coalesce((SELECT seq FROM held WHERE id = ?1), 0) ORDER BY seq LIMIT ?2"
        );
        self.read(&sql, &params, held_entry)
    }

    pub fn held_entry(&self, id: &str) -> Result<Option<HeldEntry>> {
        Ok(self.read(&format!("SELECT {HELD} FROM held WHERE id = ?1"), params![id], held_entry)?.pop())
    }

    pub fn held_counts(&self) -> Result<BTreeMap<HeldStatus, usize>> {
        let sql = "SELECT status, count(*) FROM held GROUP BY status";
        let counted = self.read(sql, &[], |mut row| Ok((row.named()?, row.count()?)))?;
        Ok(HeldStatus::ALL.into_iter().map(|status| (status, 0)).chain(counted).collect())
    }

    /// Takes an entry that waits for none but these detectors and whose next screening is due, and
    /// postpones the one after that.
    pub fn claim_waiting(&self, now: Timestamp, detectors: &[&str]) -> Result<Option<HeldEntry>> {
        let sql = "SELECT id, screenings, verdict FROM held WHERE status = 'waiting' AND due <= ?1 ORDER BY due LIMIT 64";
        let due = self
            .read(sql, params![now], |mut row| Ok((row.text()?, row.integer()?, row.json::<Verdict>()?)))?;
        let is_ours =
            |verdict: &Verdict| verdict.errors.iter().all(|error| detectors.contains(&&*error.detector));
        let Some((id, screenings, _)) = due.into_iter().find(|(.., verdict)| is_ours(verdict)) else {
            return Ok(None);
        };
        // The wait doubles from a minute to 17 hours, so an entry that itself causes the failure costs little.
        let next = now.as_second() + (60 << screenings.clamp(0, 10));
        let sql = format!(
            "UPDATE held SET due = ?3, screenings = screenings + 1 WHERE id = ?1 AND status = 'waiting' AND due <= ?2 RETURNING {HELD}"
        );
        self.write(Durability::Eventual, |db| {
            db.query(&sql, params![&id, now, next])?.pop().map(held_entry).transpose()
        })
    }

    /// Some of the challenges whose time for an answer has passed.
    pub fn overdue_challenges(&self, now: Timestamp) -> Result<Vec<HeldEntry>> {
        let sql = format!("SELECT {HELD} FROM held WHERE status = 'challenged' AND due <= ?1 LIMIT 32");
        self.read(&sql, params![now], held_entry)
    }

    /// Takes a destination's oldest approved entry that nobody else has taken and whose scope is
    /// wanted, and keeps others from it until `until`.
    pub fn claim_approved(
        &self,
        destination: &str,
        is_wanted: impl Fn(&str) -> bool,
        now: Timestamp,
        until: Timestamp,
    ) -> Result<Option<HeldEntry>> {
        // Every read of a store asks, so the usual answer must not take the write lock.
        let sql = "SELECT id, scope FROM held WHERE status = 'approved' AND due <= ?2 AND destination || '' = ?1 ORDER BY seq";
        let free = self.read(sql, params![destination, now], |mut row| Ok((row.text()?, row.text()?)))?;
        let sql = format!(
            "UPDATE held SET due = ?3 WHERE id = ?1 AND status = 'approved' AND due <= ?2 RETURNING {HELD}"
        );
        let claim = |(id, _): &(String, String)| {
            self.write(Durability::Eventual, |db| {
                db.query(&sql, params![id, now, until])?.pop().map(held_entry).transpose()
            })
            .transpose()
        };
        free.iter().filter(|(_, scope)| is_wanted(scope)).find_map(claim).transpose()
    }

    /// Stores an entry's next stage, if it still has the status `from`. Returns whether it did.
    pub fn advance(&self, held: &HeldEntry, from: HeldStatus, by: Decider) -> Result<bool> {
        let HeldEntry { id, status, since, entry, verdict, .. } = held;
        let is_answer = by == Decider::User;
        // A cleared entry passed a screening, and nobody had to vouch for it.
        let is_vouched =
            by == Decider::Reviewer && *status != HeldStatus::Discarded && from != HeldStatus::Cleared;
        let sql = "UPDATE held SET status = ?2, since = ?3, entry = ?4, verdict = ?5, action = ?6, due = 0,
            is_answered = is_answered | ?8 WHERE id = ?1 AND status = ?7 RETURNING 1";
        self.write(Durability::Synced, |db| {
            let (action, entry_json) = (verdict.action.name(), json(entry)?);
            if db
                .query(
                    sql,
                    params![
                        id,
                        status.name(),
                        *since,
                        &entry_json,
                        &json(verdict)?,
                        action,
                        from.name(),
                        is_answer
                    ],
                )?
                .is_empty()
            {
                return Ok(false);
            }
            // After either, the same write again is a new one, and no retry.
            if is_answer || is_vouched {
                db.run("UPDATE decisions SET retry_key = NULL WHERE held = ?1", params![id])?;
            }
            if is_vouched {
                trust::vouch(db, entry, *since)?;
            }
            if *status == HeldStatus::Released {
                supersede(db, entry, Some(id))?;
            }
            Ok(true)
        })
    }
}

/// The entry has taken its id's place in its store, and none that was held earlier may overwrite it.
/// `held` is its own id in the queue, if it came from there.
pub(super) fn supersede(db: &mut dyn Session, entry: &Entry, held: Option<&str>) -> Result<()> {
    let Some(destination) = &entry.destination else { return Ok(()) };
    let sql = "UPDATE held SET is_superseded = 1 WHERE destination = ?1 AND entry_id = ?2 AND scope = ?3
        AND status != 'released' AND (?4 IS NULL OR seq < (SELECT seq FROM held WHERE id = ?4))";
    db.run(sql, params![destination, &entry.id, label(entry.scope.as_deref()), held])
}
