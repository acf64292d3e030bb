//! The record of reviews. It has labels and no text, so a deletion leaves it alone.

use jiff::Timestamp;

use super::database::{Param, Row, Session, params, with_lists};
use super::selecting::{self, Matching};
use super::{State, label};
use crate::error::Result;
use crate::held::{Event, HeldEntry, HeldStatus, ReviewOutcome, ReviewRecord};
use crate::selection::Selection;

/// The columns that [`record`] reads.
const RECORD: &str = "seq, at, held, outcome, reviewer, scope, origin, source, entry_id, action";

fn record(mut row: Row) -> Result<ReviewRecord> {
    Ok(ReviewRecord {
        number: row.integer()?,
        at: row.time()?,
        held: row.text()?,
        outcome: row.named()?,
        reviewer: row.label()?,
        scope: row.label()?,
        origin: row.named()?,
        source: row.label()?,
        id: row.label()?,
        action: row.named()?,
    })
}

/// Records an event if it is a review. Call it before the entry's row changes, since it takes the action from that.
pub(super) fn add(
    db: &mut dyn Session,
    held: &HeldEntry,
    event: Event,
    reviewer: Option<&str>,
) -> Result<()> {
    let Some(outcome) = ReviewOutcome::of(event) else { return Ok(()) };
    let sql = "INSERT INTO reviews (held, at, outcome, reviewer, origin, entry_id, scope, source, action)
        SELECT id, ?2, ?3, ?4, ?5, ?6, scope, source, action FROM held WHERE id = ?1";
    let origin = held.entry.origin.name();
    let entry_id = label(held.entry.id.as_deref());
    db.run(sql, params![&held.id, held.since, outcome.name(), label(reviewer), origin, entry_id])
}

/// Records an expiry if the entry has reached this status at this time, and no other process has recorded that.
pub(super) fn add_expiry(
    db: &mut dyn Session,
    held: &HeldEntry,
    status: HeldStatus,
    at: Timestamp,
) -> Result<()> {
    let sql = "INSERT INTO reviews (held, at, outcome, reviewer, origin, entry_id, scope, source, action)
        SELECT id, ?2, ?3, '', ?4, ?5, scope, source, 'challenge' FROM held WHERE id = ?1 AND status = ?6 AND since = ?2
            AND NOT EXISTS (SELECT 1 FROM reviews WHERE reviews.held = ?1 AND at + 0 = ?2 AND outcome = ?3)";
    let entry_id = label(held.entry.id.as_deref());
    db.run(
        sql,
        params![
            &held.id,
            at,
            ReviewOutcome::Expired.name(),
            held.entry.origin.name(),
            entry_id,
            status.name()
        ],
    )
}

impl State {
    /// The latest selected reviews whose number is below `before`, newest first.
    pub fn reviews(
        &self,
        selection: &Selection,
        before: Option<i64>,
        limit: usize,
    ) -> Result<Vec<ReviewRecord>> {
        let mut params = vec![Param::from(before.unwrap_or(i64::MAX)), limit.into()];
        let conditions = selecting::conditions(selection, Matching::Record, "at", &mut params);
        let sql = format!(
            "SELECT {RECORD} FROM reviews WHERE seq < ?1 AND {conditions} ORDER BY seq DESC LIMIT ?2"
        );
        self.read(&sql, &params, record)
    }

    /// The reviews of these held entries. Those of one entry come oldest first.
    pub fn reviews_of(&self, held_ids: &[&str]) -> Result<Vec<ReviewRecord>> {
        let sql = format!("SELECT {RECORD} FROM reviews WHERE held IN (?*) ORDER BY seq");
        let mut records = Vec::new();
        for (sql, params) in with_lists(&sql, &[], held_ids) {
            records.extend(self.read(&sql, &params, record)?);
        }
        Ok(records)
    }
}
