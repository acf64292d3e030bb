//! Reading the held queue, and moving its entries on.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::database::{Durability, Param, Row, Session, Turn, json, params};
use super::places::Place;
use super::selecting::{self, Matching};
use super::{State, deletion, label, reviews, revocations};
use crate::error::Result;
use crate::held::{Event, HeldEntry, HeldStatus, Position};
use crate::selection::Selection;
use crate::verdict::Verdict;

/// The columns that [`held_entry`] reads.
pub(super) const HELD: &str =
    "id, status, since, entry, verdict, arrival, grounds, is_superseded, is_replaced";
/// The columns that [`position_in`] reads.
const POSITION: &str =
    "status, coalesce(length(entry_id), 0), coalesce(length(destination), 0), is_answered, due";

pub(super) fn held_entry(mut row: Row) -> Result<HeldEntry> {
    let mut held = HeldEntry {
        id: row.text()?,
        status: row.named()?,
        since: row.time()?,
        entry: row.json()?,
        verdict: row.json()?,
        arrival: row.integer()?,
        grounds: row.json_or_none()?.unwrap_or_default(),
        is_superseded: row.flag()?,
        is_replaced: row.flag()?,
    };
    // A verdict of an earlier format does not have these itself.
    held.verdict.origin = held.entry.origin;
    held.verdict.source.clone_from(&held.entry.source);
    Ok(held)
}

fn position_in(row: &mut Row) -> Result<Position> {
    Ok(Position {
        status: Some(row.named()?),
        has_id: row.flag()?,
        has_destination: row.flag()?,
        is_answered: row.flag()?,
        is_taken: row.flag()?,
    })
}

pub(super) fn position(db: &mut dyn Session, held_id: &str) -> Result<Position> {
    let sql = format!("SELECT {POSITION} FROM held WHERE id = ?1");
    match db.query(&sql, params![held_id])?.pop() {
        Some(mut row) => position_in(&mut row),
        None => Ok(Position::default()),
    }
}

/// Applies [`Event::Revoked`] to the selected entries.
pub(super) fn revoke(db: &mut dyn Session, selection: &Selection) -> Result<()> {
    let mut values = Vec::new();
    let conditions = selecting::conditions(selection, Matching::AnyAdmission, "since", &mut values);
    let sql = format!("SELECT id, {POSITION} FROM held WHERE {conditions}");
    for mut row in db.query(&sql, &values)? {
        let id = row.text()?;
        if let Some(status) = Event::Revoked.next(position_in(&mut row)?) {
            db.run("UPDATE held SET status = ?2, due = 0 WHERE id = ?1", params![&id, status.name()])?;
        }
    }
    Ok(())
}

impl State {
    pub fn held_entry(&self, id: &str) -> Result<Option<HeldEntry>> {
        Ok(self.read(&format!("SELECT {HELD} FROM held WHERE id = ?1"), params![id], held_entry)?.pop())
    }

    /// A challenge whose time has passed counts as held, whether or not anybody has moved it yet.
    pub fn held_counts(&self, now: Timestamp) -> Result<BTreeMap<HeldStatus, usize>> {
        let sql = "SELECT status, count(*) FROM held WHERE status != 'challenged' GROUP BY status
            UNION ALL SELECT 'challenged', count(*) FROM held WHERE status = 'challenged' AND due > ?1
            UNION ALL SELECT 'held', count(*) FROM held WHERE status = 'challenged' AND due <= ?1";
        let mut counts = BTreeMap::from(HeldStatus::ALL.map(|status| (status, 0)));
        for mut row in self.database.read(sql, params![now])? {
            let status = row.named()?;
            *counts.entry(status).or_default() += row.count()?;
        }
        Ok(counts)
    }

    /// Takes an entry whose next screening is due and whose verdict the caller can improve on, and
    /// postpones the screening after that one.
    pub fn claim_waiting(
        &self,
        now: Timestamp,
        can_screen: impl Fn(&Verdict) -> bool,
    ) -> Result<Option<HeldEntry>> {
        let sql = "SELECT id, screenings, verdict FROM held WHERE status = 'waiting' AND due <= ?1 ORDER BY due LIMIT 64";
        for mut row in self.database.read(sql, params![now])? {
            let id = row.text()?;
            let screenings = row.integer()?;
            if !can_screen(&row.json()?) {
                continue;
            }
            // The wait doubles from a minute to 17 hours, so an entry that itself causes the failure costs little.
            let next_due = now.as_second() + (60 << screenings.clamp(0, 10));
            let sql = format!(
                "UPDATE held SET due = ?3, screenings = screenings + 1
                    WHERE id = ?1 AND status = 'waiting' AND due <= ?2 RETURNING {HELD}"
            );
            return self.claim(&sql, params![&id, now, next_due]);
        }
        Ok(None)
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
        for mut row in self.database.read(sql, params![destination, now])? {
            let id = row.text()?;
            if !is_wanted(&row.text()?) {
                continue;
            }
            let sql = format!(
                "UPDATE held SET due = ?3 WHERE id = ?1 AND status = 'approved' AND due <= ?2 RETURNING {HELD}"
            );
            if let Some(claimed) = self.claim(&sql, params![&id, now, until])? {
                return Ok(Some(claimed));
            }
        }
        Ok(None)
    }

    /// Runs an update that returns the entry unless another process has claimed it first.
    ///
    /// It does not take the scope's turn, since one caller collects for many scopes, and any of them may be stuck.
    /// Only a revocation asks whether an entry is claimed, and that has the whole state to itself.
    fn claim(&self, sql: &str, params: &[Param]) -> Result<Option<HeldEntry>> {
        self.write(Turn::Shared, Durability::Eventual, |db| {
            db.last_query(sql, params)?.pop().map(held_entry).transpose()
        })
    }

    /// Applies an event to a held entry, and stores its `since`, `entry` and `verdict` as they are given.
    /// An entry that is discarded loses its text, here and in all other records.
    ///
    /// `held` has the status and arrival that the caller saw. If those have changed, or the event does not
    /// apply, nothing is stored and the result is `None`.
    pub fn advance(
        &self,
        held: &HeldEntry,
        event: Event,
        reviewer: Option<&str>,
    ) -> Result<Option<HeldStatus>> {
        let HeldEntry { id, since, entry, verdict, .. } = held;
        // A cleared entry passed a screening, so its release is no word on its text.
        let is_text_released = event == Event::ReleasedByReviewer && held.status != HeldStatus::Cleared;
        let mut gone = deletion::Digests::new();
        let reached = self.write(Turn::Scope(label(entry.scope.as_deref())), Durability::Synced, |db| {
            let sql = format!("SELECT {POSITION} FROM held WHERE id = ?1 AND arrival = ?2");
            let Some(mut row) = db.query(&sql, params![id, held.arrival])?.pop() else { return Ok(None) };
            let position = position_in(&mut row)?;
            if position.status != Some(held.status) {
                return Ok(None);
            }
            let Some(status) = event.next(position) else { return Ok(None) };

            reviews::add(db, held, event, reviewer)?;
            let sql =
                "UPDATE held SET status = ?2, since = ?3, entry = ?4, verdict = ?5, action = ?6, due = 0,
                is_answered = is_answered | ?7 WHERE id = ?1";
            let action = verdict.action.name();
            db.run(
                sql,
                params![
                    id,
                    status.name(),
                    *since,
                    &json(entry)?,
                    &json(verdict)?,
                    action,
                    event.is_users_answer()
                ],
            )?;

            // After either of these, the same write again is a new one, and no retry.
            if event.is_users_answer() || is_text_released {
                db.run("UPDATE decisions SET retry_key = NULL WHERE held = ?1", params![id])?;
            }
            if is_text_released {
                revocations::add_release(db, held)?;
            }
            if status == HeldStatus::Released
                && let Some(stored_id) = held.stored_id()
            {
                db.run("UPDATE held SET entry_id = ?2 WHERE id = ?1", params![id, &stored_id])?;
                let place = Place::new(&stored_id, entry);
                place.replace_logged_write(db)?;
                place.replace_held_entries(db, Some(id))?;
            }
            if status == HeldStatus::Discarded {
                gone = deletion::remove_discarded(db, held, *since)?;
            }
            Ok(Some(status))
        })?;
        if reached == Some(HeldStatus::Discarded) {
            self.forget_in_other_conversations(&gone)?;
            self.database.scrub(deletion::SCRUB_PATIENCE)?;
        }
        Ok(reached)
    }
}
