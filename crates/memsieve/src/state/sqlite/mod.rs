//! The state as one SQLite database, in a folder or in memory.

mod columns;
mod open;

use jiff::Timestamp;
use memsieve_plugin::Entry;
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, Params, Row, TransactionBehavior, params};

use self::columns::{HELD, held_entry, json, label, named, pack, time, to_json, unpack};
use super::{
    Commit, HeldEntry, HeldStatus, LoggedDecision, Recall, Scope, Standing, State, StoredBaseline,
    StoredQuery, StoredWrite,
};
use crate::policy::schema::History;
use crate::{Error, Result, SealKey, Verdict};

type Sql<T> = rusqlite::Result<T>;

pub(crate) struct Sqlite {
    connection: Mutex<Connection>,
    /// For messages.
    name: String,
}

/// How a transaction survives a loss of power. Either way it survives the end of the process.
#[derive(Clone, Copy)]
enum Durability {
    Synced,
    Eventual,
}

impl Sqlite {
    fn fault(&self, error: rusqlite::Error) -> Error {
        Error::state(format!("{}: {error}", self.name))
    }

    fn read<T>(&self, sql: &str, params: impl Params, row: impl FnMut(&Row) -> Sql<T>) -> Result<Vec<T>> {
        let db = self.connection.lock();
        let rows =
            db.prepare_cached(sql).and_then(|mut statement| statement.query_map(params, row)?.collect());
        rows.map_err(|error| self.fault(error))
    }

    fn write<T>(&self, durability: Durability, work: impl FnOnce(&Connection) -> Sql<T>) -> Result<T> {
        let transact = |db: &mut Connection| {
            db.pragma_update(
                None,
                "synchronous",
                if matches!(durability, Durability::Synced) { "FULL" } else { "NORMAL" },
            )?;
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let result = work(&transaction)?;
            transaction.commit().map(|()| result)
        };
        transact(&mut self.connection.lock()).map_err(|error| self.fault(error))
    }
}

impl State for Sqlite {
    fn is_lasting(&self) -> bool {
        self.connection.lock().path().is_some_and(|path| !path.is_empty())
    }

    fn keys(&self) -> Result<Vec<SealKey>> {
        self.read("SELECT secret FROM keys ORDER BY seq", [], |row| row.get(0).map(SealKey))
    }

    fn add_key(&self, key: &SealKey) -> Result<()> {
        self.write(Durability::Synced, |db| insert_key(db, key))
    }

    fn baseline_id(&self, scope: Scope) -> Result<Option<String>> {
        let sql = "SELECT id FROM baselines WHERE scope IN ('', ?1) ORDER BY scope DESC LIMIT 1";
        Ok(self.read(sql, [scope.unwrap_or_default()], |row| row.get(0))?.pop())
    }

    fn baseline(&self, scope: Scope) -> Result<Option<(String, Vec<u8>)>> {
        let sql = "SELECT id, body FROM baselines WHERE scope IN ('', ?1) ORDER BY scope DESC LIMIT 1";
        Ok(self.read(sql, [scope.unwrap_or_default()], |row| row.try_into())?.pop())
    }

    fn calibrated_scopes(&self) -> Result<Vec<Option<String>>> {
        self.read("SELECT nullif(scope, '') FROM baselines", [], |row| row.get(0))
    }

    fn put_baselines(&self, baselines: &[StoredBaseline]) -> Result<()> {
        let sql = "REPLACE INTO baselines (scope, id, body) VALUES (?1, ?2, ?3)";
        self.write(Durability::Synced, |db| {
            baselines.iter().try_for_each(|new| run(db, sql, params![label(&new.scope), new.id, new.bytes]))
        })
    }

    fn queries(&self, scope: Scope) -> Result<Vec<StoredQuery>> {
        self.read(
            "SELECT body FROM queries WHERE scope = ?1 ORDER BY seq",
            [scope.unwrap_or_default()],
            unpack,
        )
    }

    fn add_query(&self, stored: &StoredQuery, limits: History) -> Result<()> {
        let query = &stored.query;
        let (scope, source) = (label(&query.scope), label(&query.source));
        self.write(Durability::Eventual, |db| {
            run(db, "DELETE FROM queries WHERE scope = ?1 AND source = ?2 AND text = ?3", [scope, source, &query.text])?;
            let sql = "INSERT INTO queries (scope, source, text, body) VALUES (?1, ?2, ?3, ?4)";
            run(db, sql, params![scope, source, query.text, pack(stored)?])?;
            let sql = "DELETE FROM queries WHERE seq IN
                (SELECT seq FROM queries WHERE scope = ?1 AND source = ?2 ORDER BY seq DESC LIMIT -1 OFFSET ?3)";
            run(db, sql, params![scope, source, limits.queries_per_source() as i64])?;
            keep_latest(db, "queries", scope, limits.queries)
        })
    }

    fn recent_writes(&self, scope: Scope) -> Result<Vec<StoredWrite>> {
        self.read(
            "SELECT body FROM recent_writes WHERE scope = ?1 ORDER BY seq",
            [scope.unwrap_or_default()],
            unpack,
        )
    }

    fn add_recalls(
        &self,
        scope: Scope,
        recalls: &[Recall],
        at: Timestamp,
        forget_before: Timestamp,
    ) -> Result<()> {
        let sql =
            "REPLACE INTO recalls (scope, digest, origin, is_confirmed, at) VALUES (?1, ?2, ?3, ?4, ?5)";
        self.write(Durability::Eventual, |db| {
            for Recall { digest, standing: Standing { origin, is_confirmed } } in recalls {
                run(
                    db,
                    sql,
                    params![scope.unwrap_or_default(), digest, origin.name(), is_confirmed, at.as_second()],
                )?;
            }
            run(db, "DELETE FROM recalls WHERE at < ?1", [forget_before.as_second()])
        })
    }

    fn recalled(&self, scope: Scope, digest: &str, since: Timestamp) -> Result<Vec<Standing>> {
        let sql = "SELECT origin, is_confirmed FROM recalls WHERE scope = ?1 AND digest = ?2 AND at >= ?3";
        self.read(sql, params![scope.unwrap_or_default(), digest, since.as_second()], |row| {
            Ok(Standing { origin: named(row, 0)?, is_confirmed: row.get(1)? })
        })
    }

    fn earlier_verdict(&self, retry_key: &str) -> Result<Option<Verdict>> {
        earlier_verdict(&self.connection.lock(), Some(retry_key)).map_err(|error| self.fault(error))
    }

    fn commit(&self, commit: &Commit<'_>) -> Result<Option<Verdict>> {
        let durability = if commit.hold.is_some() { Durability::Synced } else { Durability::Eventual };
        self.write(durability, |db| {
            let earlier = earlier_verdict(db, commit.retry_key)?;
            let is_waiting = || {
                db.prepare_cached("SELECT 1 FROM held WHERE id = ?1 AND status = 'waiting'")?
                    .exists([commit.held_id])
            };
            if earlier.is_none() && (!commit.only_if_waiting || is_waiting()?) {
                log_decision(db, commit)?;
                add_recent_write(db, commit)?;
                update_held(db, commit)?;
                if commit.hold.is_none() {
                    supersede(db, commit.entry)?;
                }
                forget_before(db, commit.forget_before)?;
            }
            Ok(earlier)
        })
    }

    fn supersede(&self, entry: &Entry) -> Result<()> {
        self.write(Durability::Eventual, |db| supersede(db, entry))
    }

    fn decisions(&self, limit: usize) -> Result<Vec<LoggedDecision>> {
        let sql = "SELECT at, nullif(scope, ''), origin, nullif(source, ''), verdict FROM decisions ORDER BY seq DESC LIMIT ?1";
        let newest_first = self.read(sql, [i64::try_from(limit).unwrap_or(i64::MAX)], |row| {
            Ok(LoggedDecision {
                at: time(row, 0)?,
                scope: row.get(1)?,
                origin: named(row, 2)?,
                source: row.get(3)?,
                verdict: json(row, 4)?,
            })
        })?;
        Ok(newest_first.into_iter().rev().collect())
    }

    fn held(&self, statuses: &[HeldStatus], after: Option<&str>, limit: usize) -> Result<Vec<HeldEntry>> {
        let sql = &format!("SELECT {HELD} FROM held
            WHERE +status IN (SELECT value FROM json_each(?1)) AND seq > coalesce((SELECT seq FROM held WHERE id = ?2), 0)
            ORDER BY seq LIMIT ?3");
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        self.read(sql, params![serde_json::json!(statuses).to_string(), after, limit], held_entry)
    }

    fn held_entry(&self, id: &str) -> Result<Option<HeldEntry>> {
        Ok(self.read(&format!("SELECT {HELD} FROM held WHERE id = ?1"), [id], held_entry)?.pop())
    }

    fn claim_waiting(&self, now: Timestamp, detectors: &[&str]) -> Result<Option<HeldEntry>> {
        let sql = "SELECT id FROM held WHERE status = 'waiting' AND due <= ?1 AND NOT EXISTS
            (SELECT 1 FROM json_each(verdict, '$.errors') WHERE value ->> 'detector' NOT IN (SELECT value FROM json_each(?2)))
            LIMIT 1";
        let wanted = params![now.as_second(), serde_json::json!(detectors).to_string()];
        let Some(id) = self.read(sql, wanted, |row| row.get::<_, String>(0))?.pop() else {
            return Ok(None);
        };
        // The wait doubles from a minute to 17 hours, so an entry that itself causes the failure costs little.
        let sql = &format!(
            "UPDATE held SET due = ?2 + (60 << min(screenings, 10)), screenings = screenings + 1
            WHERE id = ?1 AND status = 'waiting' AND due <= ?2 RETURNING {HELD}"
        );
        self.write(Durability::Eventual, |db| {
            db.query_row(sql, params![id, now.as_second()], held_entry).optional()
        })
    }

    fn overdue_challenges(&self, now: Timestamp) -> Result<Vec<HeldEntry>> {
        let sql = &format!("SELECT {HELD} FROM held WHERE status = 'challenged' AND due <= ?1 LIMIT 32");
        self.read(sql, [now.as_second()], held_entry)
    }

    fn claim_approved(
        &self,
        destination: &str,
        now: Timestamp,
        until: Timestamp,
    ) -> Result<Option<HeldEntry>> {
        // Every read of a store asks, so the usual answer must not take the write lock.
        let next = "SELECT id FROM held WHERE status = 'approved' AND due <= ?2 AND +destination = ?1 ORDER BY seq LIMIT 1";
        if self.read(next, params![destination, now.as_second()], |_| Ok(()))?.is_empty() {
            return Ok(None);
        }
        let sql = &format!("UPDATE held SET due = ?3 WHERE id = ({next}) RETURNING {HELD}");
        self.write(Durability::Eventual, |db| {
            db.query_row(sql, params![destination, now.as_second(), until.as_second()], held_entry).optional()
        })
    }

    fn advance(&self, held: &HeldEntry, from: HeldStatus, is_answer: bool) -> Result<bool> {
        let sql = "UPDATE held SET status = ?2, since = ?3, entry = ?4, verdict = ?5, due = 0, is_answered = is_answered | ?7
            WHERE id = ?1 AND status = ?6";
        self.write(Durability::Synced, |db| {
            let (entry, verdict, since) = (to_json(&held.entry)?, to_json(&held.verdict)?, held.since.as_second());
            if db.execute(sql, params![held.id, held.status.name(), since, entry, verdict, from.name(), is_answer])? == 0 {
                return Ok(false);
            }
            if is_answer {
                let sql = "UPDATE decisions SET retry_key = NULL WHERE retry_key = (SELECT retry_key FROM held WHERE id = ?1)";
                run(db, sql, [&held.id])?;
            }
            if held.status == HeldStatus::Released {
                let sql = "UPDATE held SET is_superseded = 1
                    WHERE destination = ?1 AND entry_id = ?2 AND seq < (SELECT seq FROM held WHERE id = ?3)";
                run(db, sql, params![held.entry.destination, held.entry.id, held.id])?;
            }
            Ok(true)
        })
    }
}

fn run(db: &Connection, sql: &str, params: impl Params) -> Sql<()> {
    db.prepare_cached(sql)?.execute(params).map(drop)
}

fn insert_key(db: &Connection, key: &SealKey) -> Sql<()> {
    run(db, "INSERT INTO keys (secret) VALUES (?1)", [key.0])
}

fn earlier_verdict(db: &Connection, retry_key: Option<&str>) -> Sql<Option<Verdict>> {
    db.prepare_cached("SELECT verdict FROM decisions WHERE retry_key = ?1")?
        .query_row([retry_key], |row| json(row, 0))
        .optional()
}

fn log_decision(db: &Connection, &Commit { at, entry, verdict, retry_key, .. }: &Commit<'_>) -> Sql<()> {
    let sql = "INSERT INTO decisions (at, scope, origin, source, retry_key, verdict) VALUES (?1, ?2, ?3, ?4, ?5, ?6)";
    run(
        db,
        sql,
        params![
            at.as_second(),
            label(&entry.scope),
            entry.origin.name(),
            label(&entry.source),
            retry_key,
            to_json(verdict)?
        ],
    )
}

fn add_recent_write(db: &Connection, commit: &Commit<'_>) -> Sql<()> {
    let Some(recent) = &commit.recent else { return Ok(()) };
    let scope = label(&commit.entry.scope);
    run(
        db,
        "REPLACE INTO recent_writes (scope, key, body) VALUES (?1, ?2, ?3)",
        params![scope, recent.key, pack(recent)?],
    )?;
    keep_latest(db, "recent_writes", scope, commit.max_recent_writes)
}

fn keep_latest(db: &Connection, table: &str, scope: &str, count: usize) -> Sql<()> {
    let sql = format!(
        "DELETE FROM {table} WHERE seq IN (SELECT seq FROM {table} WHERE scope = ?1 ORDER BY seq DESC LIMIT -1 OFFSET ?2)"
    );
    run(db, &sql, params![scope, count as i64])
}

fn update_held(db: &Connection, commit: &Commit<'_>) -> Sql<()> {
    let &Commit { at, entry, verdict, held_id, hold, .. } = commit;
    let Some(status) = hold else {
        let sql = "UPDATE held SET status = 'released', since = ?2, entry = json_set(entry, '$.seal', ?3), verdict = ?4
            WHERE id = ?1 AND status NOT IN ('released', 'discarded')";
        return run(db, sql, params![held_id, at.as_second(), verdict.seal, to_json(verdict)?]);
    };
    // A reviewer's decision stands for the same write. An entry with no id is a new write each time.
    let sql = "INSERT INTO held (id, status, since, scope, entry, verdict, screening, retry_key, destination, entry_id, due)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
        ON CONFLICT (id) DO UPDATE SET status = ?2, since = ?3, entry = ?5, verdict = ?6, screening = ?7, retry_key = ?8,
            is_answered = 0, due = CASE WHEN ?2 = 'waiting' THEN held.due ELSE ?11 END,
            is_superseded = CASE WHEN ?12 THEN held.is_superseded ELSE 0 END
        WHERE held.status != 'approved'
            AND (?10 IS NULL OR held.is_answered = 1 OR held.status NOT IN ('released', 'discarded'))";
    let due = if status == HeldStatus::Challenged { commit.answer_by.as_second() } else { 0 };
    let (scope, entry_json, verdict) = (label(&entry.scope), to_json(entry)?, to_json(verdict)?);
    run(
        db,
        sql,
        params![
            held_id,
            status.name(),
            at.as_second(),
            scope,
            entry_json,
            verdict,
            commit.screening,
            commit.retry_key,
            entry.destination,
            entry.id,
            due,
            commit.only_if_waiting
        ],
    )
}

/// An admitted write takes its id's place in the store, and no entry held earlier may overwrite it.
fn supersede(db: &Connection, entry: &Entry) -> Sql<()> {
    run(
        db,
        "UPDATE held SET is_superseded = 1 WHERE destination = ?1 AND entry_id = ?2",
        [&entry.destination, &entry.id],
    )
}

fn forget_before(db: &Connection, time: Timestamp) -> Sql<()> {
    run(db, "DELETE FROM decisions WHERE at < ?1", [time.as_second()])?;
    run(db, "DELETE FROM held WHERE status IN ('released', 'discarded') AND since < ?1", [time.as_second()])
}

#[cfg(test)]
mod tests;
