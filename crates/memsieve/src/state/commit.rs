//! Stores a verdict, and all that follows from it, in one transaction.

use jiff::Timestamp;
use memsieve_plugin::Entry;

use super::database::{Durability, Session, Turn, json, params};
use super::places::Place;
use super::selecting::earlier_admissions;
use super::{Quota, State, StoredWrite, deletion, label, only_row, queue, quota};
use crate::action::Action;
use crate::digest;
use crate::error::{Error, Result};
use crate::held::{Event, Grounds, HeldStatus, Position};
use crate::policy::schema::Retention;
use crate::quotations::Quotations;
use crate::seal::fitting_ancestors;
use crate::verdict::Verdict;

/// SQL for the verdict that has the retry key `?1`, of a write with the id `?2` in the scope `?3`.
/// The key alone would tell it, but SQLite finds it by the index of places.
macro_rules! earlier_verdict {
    () => {
        "SELECT verdict FROM decisions WHERE retry_key = ?1 AND entry_id = ?2 AND scope = ?3 AND is_replaced = 0"
    };
}

/// All that one verdict changes.
pub(crate) struct Commit<'a> {
    pub at: Timestamp,
    pub entry: &'a Entry,
    pub verdict: &'a Verdict,
    /// It is set if a retry should get this verdict again.
    pub retry_key: Option<&'a str>,
    /// It is set if the write joins its scope's history.
    pub recent: Option<StoredWrite>,
    pub held_id: &'a str,
    /// What the verdict means for the held queue.
    pub event: Event,
    pub grounds: Grounds,
    pub is_confirmed: bool,
    /// Whether its score is among the reference entries' top tenth, if there is a baseline.
    pub is_unusual: Option<bool>,
    pub ensemble_id: &'a str,
    /// The end of the time for an answer, if it is challenged.
    pub answer_by: Timestamp,
    pub max_recent_writes: usize,
    pub retention: Retention,
    pub quota: Option<&'a Quota>,
}

impl Commit<'_> {
    /// The entry with the seal that its verdict gave it.
    fn sealed_entry(&self) -> Entry {
        let mut entry = self.entry.clone();
        entry.seal.clone_from(&self.verdict.seal);
        entry
    }
}

impl State {
    pub fn earlier_verdict(&self, entry: &Entry, retry_key: &str) -> Result<Option<Verdict>> {
        let params = params![retry_key, &entry.id, label(entry.scope.as_deref())];
        Ok(self.read(earlier_verdict!(), params, |mut row| row.json())?.pop())
    }

    /// A held entry is on disk when this returns. If the same retry key was committed meanwhile,
    /// it changes nothing and returns that verdict. A stopped write past its quota is not held.
    pub fn commit(&self, commit: &Commit<'_>) -> Result<Option<Verdict>> {
        let is_admitted = commit.event == Event::Admitted;
        let durability = if is_admitted { Durability::Eventual } else { Durability::Synced };
        let scope = label(commit.entry.scope.as_deref());
        self.sweep(commit.at, commit.retention)?;
        let outcome = self.write(Turn::Scope(scope), durability, |db| {
            let sql = concat!(
                "SELECT coalesce((",
                earlier_verdict!(),
                "), ''), coalesce((SELECT 1 FROM held WHERE id = ?4), (SELECT 1 FROM held WHERE entry_id = ?2 LIMIT 1), 0),
                coalesce((SELECT 1 FROM decisions WHERE entry_id = ?2 AND scope = ?3 AND held IS NULL AND is_replaced = 0 LIMIT 1), 0)"
            );
            let mut row = only_row(db.query(sql, params![commit.retry_key, &commit.entry.id, scope, commit.held_id])?)?;
            if let Some(earlier) = row.json_or_none()? {
                return Ok(Outcome::Earlier(Box::new(earlier)));
            }
            // Most writes have a new id and nothing to do with the queue, and are spared those statements.
            let is_known_to_queue = row.flag()?;
            let is_id_in_use = row.flag()?;

            let position = if is_known_to_queue { queue::position(db, commit.held_id)? } else { Position::default() };
            let next_status = commit.event.next(position);
            if commit.event.is_rescreening() && next_status.is_none() {
                // Somebody decided the entry while it was being screened again.
                return Ok(Outcome::Done);
            }
            if let Some(quota) = commit.quota
                && next_status.is_some()
                && !is_open(position)
                && quota.is_used_up(db)?
            {
                // Otherwise a full queue would let its writer try out variants that no detector remembers.
                self.add_to_history(db, commit)?;
                if commit.verdict.chosen_action() == Action::Block {
                    log_unheld(db, commit)?;
                }
                return Ok(Outcome::OverQuota(quota.max_open));
            }
            if let Some(status) = next_status {
                store_status(db, commit, position, status)?;
            }
            if let Some(id) = &commit.entry.id {
                let place = Place::new(id, commit.entry);
                if is_id_in_use && is_admitted {
                    place.replace_logged_write(db)?;
                } else if is_id_in_use {
                    place.end_retries(db)?;
                }
                if is_admitted && is_known_to_queue {
                    place.replace_held_entries(db, None)?;
                }
            }
            log(db, commit)?;
            self.add_to_history(db, commit)?;
            Ok(Outcome::Done)
        })?;
        match outcome {
            Outcome::Done => Ok(None),
            Outcome::Earlier(verdict) => Ok(Some(*verdict)),
            Outcome::OverQuota(max_open) => Err(Error::QueueFull { max_open }),
        }
    }

    fn add_to_history(&self, db: &mut dyn Session, commit: &Commit<'_>) -> Result<()> {
        let Some(recent) = &commit.recent else { return Ok(()) };
        self.add_write(db, label(commit.entry.scope.as_deref()), recent, commit.max_recent_writes)
    }
}

/// How the transaction of a commit ended.
enum Outcome {
    Done,
    Earlier(Box<Verdict>),
    OverQuota(usize),
}

fn is_open(position: Position) -> bool {
    position.status.is_some_and(|status| HeldStatus::OPEN.contains(&status))
}

fn log(db: &mut dyn Session, commit: &Commit<'_>) -> Result<()> {
    log_verdict(db, commit, commit.verdict, commit.retry_key)
}

/// A block puts its source under scrutiny, also if the queue had no room for it. Its retry is screened anew.
fn log_unheld(db: &mut dyn Session, commit: &Commit<'_>) -> Result<()> {
    let mut verdict = commit.verdict.clone();
    verdict.held = None;
    log_verdict(db, commit, &verdict, None)
}

/// The column `held` is that of the commit's own verdict, since a row without it is of a write that is in its store.
fn log_verdict(
    db: &mut dyn Session,
    commit: &Commit<'_>,
    verdict: &Verdict,
    retry_key: Option<&str>,
) -> Result<()> {
    let entry = commit.entry;
    let sql =
        "INSERT INTO decisions (at, scope, source, destination, origin, entry_id, text_bytes, is_confirmed,
            earlier, retry_key, verdict, action, held, is_unusual, ensemble, text_digest, quotations)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17)";
    db.run(
        sql,
        params![
            commit.at,
            label(entry.scope.as_deref()),
            label(entry.source.as_deref()),
            label(entry.destination.as_deref()),
            entry.origin.name(),
            &entry.id,
            entry.text.len(),
            commit.is_confirmed,
            &earlier_admissions(&commit.grounds)?,
            retry_key,
            &json(&verdict.without_sentence())?,
            verdict.chosen_action().name(),
            &commit.verdict.held,
            commit.is_unusual,
            commit.ensemble_id,
            &digest::of_text(label(entry.scope.as_deref()), &entry.text),
            &Quotations::in_verdict(verdict).into_stored()
        ],
    )
}

/// Stores the status that the verdict leads to, with whatever else of the row changes with it.
fn store_status(db: &mut dyn Session, commit: &Commit<'_>, from: Position, status: HeldStatus) -> Result<()> {
    let held_id = commit.held_id;
    if from.status.is_none() {
        let sql = "INSERT INTO held (id, scope, destination, status, since, source, entry, verdict, action)
            VALUES (?1, ?2, ?3, '', 0, '', '', '', '')";
        db.run(sql, params![held_id, label(commit.entry.scope.as_deref()), &commit.entry.destination])?;
    }
    db.run(
        "UPDATE held SET status = ?2, since = ?3 WHERE id = ?1",
        params![held_id, status.name(), commit.at],
    )?;

    // An open entry is not swapped for a resend with other labels, since a reviewer may be looking at it.
    if !is_open(from) {
        store_entry(db, commit)?;
        quota::charge(db, commit)?;
    }
    if matches!(status, HeldStatus::Approved | HeldStatus::Released) {
        db.run("UPDATE held SET entry = ?2 WHERE id = ?1", params![held_id, &json(&commit.sealed_entry())?])?;
    }
    if commit.event != Event::Admitted {
        store_verdict(db, commit, status)?;
    }
    if let Event::Stopped(_) = commit.event {
        // This is now the latest write of its id.
        db.run("UPDATE held SET is_superseded = 0, is_replaced = 0 WHERE id = ?1", params![held_id])?;
    }
    deletion::index_held_entry(db, held_id)
}

fn store_entry(db: &mut dyn Session, commit: &Commit<'_>) -> Result<()> {
    let Commit { entry, held_id, .. } = *commit;
    let sql =
        "UPDATE held SET entry = ?2, entry_id = ?3, source = ?4, arrival = ?5, grounds = '' WHERE id = ?1";
    let arrival = commit.at.as_microsecond();
    db.run(sql, params![held_id, &json(entry)?, &entry.id, label(entry.source.as_deref()), arrival])
}

fn store_verdict(db: &mut dyn Session, commit: &Commit<'_>, status: HeldStatus) -> Result<()> {
    let Commit { verdict, held_id, .. } = *commit;
    // A resend with no seal does not make the queue forget the first admission, nor the ancestors.
    let mut row = only_row(db.query("SELECT grounds FROM held WHERE id = ?1", params![held_id])?)?;
    let earlier: Grounds = row.json_or_none()?.unwrap_or_default();
    let first_admission = earlier.first_admission.or_else(|| commit.grounds.first_admission.clone());
    let ancestors = fitting_ancestors(earlier.ancestors.iter().chain(&commit.grounds.ancestors));
    let grounds = Grounds { first_admission, ancestors, clearance: commit.grounds.clearance.clone() };

    let sql = "UPDATE held SET verdict = ?2, action = ?3, grounds = ?4, earlier = ?5, is_answered = 0 WHERE id = ?1";
    let earlier = earlier_admissions(&grounds)?;
    db.run(sql, params![held_id, &json(verdict)?, verdict.action.name(), &json(&grounds)?, &earlier])?;

    let due = match status {
        // A waiting entry keeps the time of its next screening.
        HeldStatus::Waiting => return Ok(()),
        HeldStatus::Challenged => commit.answer_by,
        _ => Timestamp::UNIX_EPOCH,
    };
    db.run("UPDATE held SET due = ?2 WHERE id = ?1", params![held_id, due])
}
