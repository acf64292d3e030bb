//! Records a verdict, and all that follows from it, in one transaction.

use jiff::Timestamp;
use memsieve_plugin::Entry;

use super::database::{Durability, Session, json, params};
use super::{HeldStatus, State, StoredWrite, label, queue};
use crate::{Result, Verdict};

const EARLIER: &str = "SELECT verdict FROM decisions WHERE retry_key = ?1";

/// All that one verdict changes.
pub(crate) struct Commit<'a> {
    pub at: Timestamp,
    pub entry: &'a Entry,
    pub verdict: &'a Verdict,
    /// Set if a retry should get this verdict again.
    pub retry_key: Option<&'a str>,
    pub recent: Option<StoredWrite>,
    pub held_id: &'a str,
    /// The entry's status in the held queue. `None` means that the caller stores it, which settles
    /// an earlier hold of the same write.
    pub hold: Option<HeldStatus>,
    /// Whether its score is among the reference entries' top tenth, if there is a baseline.
    pub is_unusual: Option<bool>,
    pub screening: &'a str,
    /// The end of the time for an answer, if it is challenged.
    pub answer_by: Timestamp,
    /// Set for a second screening, which is dropped if the entry is no longer waiting for one.
    pub only_if_waiting: bool,
    pub max_recent_writes: usize,
    /// Decisions and resolved entries older than this are deleted.
    pub forget_before: Timestamp,
}

impl State {
    pub fn earlier_verdict(&self, retry_key: &str) -> Result<Option<Verdict>> {
        Ok(self.read(EARLIER, params![retry_key], |mut row| row.json())?.pop())
    }

    /// A held entry is on disk when this returns. If the same retry key was committed meanwhile,
    /// it changes nothing and returns that verdict.
    pub fn commit(&self, commit: &Commit<'_>) -> Result<Option<Verdict>> {
        let durability = if commit.hold.is_some() { Durability::Synced } else { Durability::Eventual };
        self.write(durability, |db| {
            if let Some(mut earlier) = db.query(EARLIER, params![commit.retry_key])?.pop() {
                return earlier.json().map(Some);
            }
            let waiting = "SELECT 1 FROM held WHERE id = ?1 AND status = 'waiting'";
            if commit.only_if_waiting && db.query(waiting, params![commit.held_id])?.is_empty() {
                return Ok(None);
            }
            end_retries_of_place(db, commit.entry)?;
            log(db, commit)?;
            if let Some(recent) = &commit.recent {
                self.add_write(db, label(commit.entry.scope.as_deref()), recent, commit.max_recent_writes)?;
            }
            match commit.hold {
                Some(status) => hold(db, commit, status)?,
                None => settle(db, commit)?,
            }
            self.forget(db, commit.forget_before).map(|()| None)
        })
    }
}

fn log(
    db: &mut dyn Session,
    &Commit { at, entry, verdict, retry_key, is_unusual, .. }: &Commit<'_>,
) -> Result<()> {
    let sql = "INSERT INTO decisions (at, scope, source, destination, origin, retry_key, verdict, action, held, text_bytes, is_unusual, entry_id)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)";
    let [scope, source, destination] =
        [&entry.scope, &entry.source, &entry.destination].map(|own| label(own.as_deref()));
    let (origin, action) = (entry.origin.name(), verdict.chosen_action().name());
    db.run(
        sql,
        params![
            at,
            scope,
            source,
            destination,
            origin,
            retry_key,
            &json(verdict)?,
            action,
            &verdict.held,
            entry.text.len(),
            is_unusual,
            &entry.id
        ],
    )
}

fn hold(db: &mut dyn Session, commit: &Commit<'_>, status: HeldStatus) -> Result<()> {
    let &Commit { at, entry, verdict, held_id, screening, only_if_waiting, .. } = commit;
    // A reviewer's no stands for the same write; an entry with no id is a new write each time. What a
    // reviewer may be looking at is not swapped, and is not handed back to the user.
    let sql = "INSERT INTO held (id, status, since, scope, source, entry, verdict, action, screening, destination, entry_id, due)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)
        ON CONFLICT (id) DO UPDATE SET status = ?2, since = ?3, verdict = ?7, action = ?8,
            source = CASE WHEN held.status IN ('released', 'discarded') THEN ?5 ELSE held.source END,
            entry = CASE WHEN held.status IN ('released', 'discarded') OR ?13 = 1 THEN ?6 ELSE held.entry END,
            screening = ?9, is_answered = 0, due = CASE WHEN ?2 = 'waiting' THEN held.due ELSE ?12 END,
            is_superseded = held.is_superseded * ?13
        WHERE held.status != 'approved' AND NOT (held.status = 'held' AND ?2 = 'challenged')
            AND (held.status != 'discarded' OR ?11 IS NULL OR held.is_answered = 1)";
    let due = if status == HeldStatus::Challenged { commit.answer_by } else { Timestamp::UNIX_EPOCH };
    let [scope, source] = [&entry.scope, &entry.source].map(|own| label(own.as_deref()));
    db.run(
        sql,
        params![
            held_id,
            status.name(),
            at,
            scope,
            source,
            &json(entry)?,
            &json(verdict)?,
            verdict.action.name(),
            screening,
            &entry.destination,
            &entry.id,
            due,
            only_if_waiting
        ],
    )
}

/// The caller stores an admitted write, so an earlier hold of it has nothing left to deliver.
fn settle(db: &mut dyn Session, &Commit { at, entry, verdict, held_id, .. }: &Commit<'_>) -> Result<()> {
    let open = "SELECT 1 FROM held WHERE id = ?1 AND status NOT IN ('released', 'discarded')";
    if !db.query(open, params![held_id])?.is_empty() {
        let mut sealed = entry.clone();
        sealed.seal.clone_from(&verdict.seal);
        let sql = "UPDATE held SET status = 'released', since = ?2, entry = ?3 WHERE id = ?1";
        db.run(sql, params![held_id, at, &json(&sealed)?])?;
    }
    queue::supersede(db, entry, None)
}

/// A store's key may go back to an earlier text, and that write is as new as any other.
fn end_retries_of_place(db: &mut dyn Session, entry: &Entry) -> Result<()> {
    let Some(destination) = &entry.destination else { return Ok(()) };
    // `destination != ''` is for the partial index, as in `latest_at`.
    let sql = "UPDATE decisions SET retry_key = NULL
        WHERE entry_id = ?1 AND destination = ?2 AND destination != '' AND scope = ?3
            AND held IS NULL AND retry_key IS NOT NULL";
    db.run(sql, params![&entry.id, destination, label(entry.scope.as_deref())])
}
