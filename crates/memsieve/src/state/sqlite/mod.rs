//! The state as one SQLite database, in a folder or in memory.

mod columns;
mod open;

use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, Params, Row, TransactionBehavior, params};

use self::columns::{held_entry, json, label, named, pack, time, to_json, unpack};
use super::{
    Commit, HeldEntry, HeldStatus, LoggedDecision, Scope, State, StoredBaseline, StoredQuery, StoredWrite,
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
                forget_before(db, commit.forget_before)?;
            }
            Ok(earlier)
        })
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
        let sql = "SELECT id, status, since, entry, verdict FROM held
            WHERE +status IN (SELECT value FROM json_each(?1)) AND seq > coalesce((SELECT seq FROM held WHERE id = ?2), 0)
            ORDER BY seq LIMIT ?3";
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        self.read(sql, params![serde_json::json!(statuses).to_string(), after, limit], held_entry)
    }

    fn held_entry(&self, id: &str) -> Result<Option<HeldEntry>> {
        Ok(self
            .read("SELECT id, status, since, entry, verdict FROM held WHERE id = ?1", [id], held_entry)?
            .pop())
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
        let sql = "UPDATE held SET due = ?2 + (60 << min(screenings, 10)), screenings = screenings + 1
            WHERE id = ?1 AND status = 'waiting' AND due <= ?2 RETURNING id, status, since, entry, verdict";
        self.write(Durability::Eventual, |db| {
            db.query_row(sql, params![id, now.as_second()], held_entry).optional()
        })
    }

    fn resolve(&self, held: &HeldEntry) -> Result<bool> {
        let sql = "UPDATE held SET status = ?2, since = ?3, entry = ?4 WHERE id = ?1 AND status IN ('held', 'waiting', 'cleared')";
        self.write(Durability::Synced, |db| {
            Ok(db.execute(
                sql,
                params![held.id, held.status.name(), held.since.as_second(), to_json(&held.entry)?],
            )? == 1)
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

fn update_held(db: &Connection, &Commit { at, entry, verdict, held_id, hold, .. }: &Commit<'_>) -> Sql<()> {
    let Some(status) = hold else {
        let sql = "UPDATE held SET status = 'released', since = ?2, entry = json_set(entry, '$.seal', ?3), verdict = ?4
            WHERE id = ?1 AND status IN ('waiting', 'cleared')";
        return run(db, sql, params![held_id, at.as_second(), verdict.seal, to_json(verdict)?]);
    };
    // A reviewer's decision stands for the same write. An entry with no id is a new write each time.
    let sql = "INSERT INTO held (id, status, since, scope, entry, verdict) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
        ON CONFLICT (id) DO UPDATE SET status = ?2, since = ?3, entry = ?5, verdict = ?6
        WHERE ?7 OR status NOT IN ('released', 'discarded')";
    let (scope, is_new) = (label(&entry.scope), entry.id.is_none());
    run(
        db,
        sql,
        params![held_id, status.name(), at.as_second(), scope, to_json(entry)?, to_json(verdict)?, is_new],
    )
}

fn forget_before(db: &Connection, time: Timestamp) -> Sql<()> {
    run(db, "DELETE FROM decisions WHERE at < ?1", [time.as_second()])?;
    run(db, "DELETE FROM held WHERE status IN ('released', 'discarded') AND since < ?1", [time.as_second()])
}

#[cfg(test)]
mod tests;
