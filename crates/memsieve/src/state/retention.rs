//! Forgets what is past the policy's retention, a little with each write and read.
//!
//! A clock that has jumped ahead looks just like a long pause. So the state notes the hours in which it is
//! used, and a gap between them counts towards the retention only up to a limit.

use jiff::Timestamp;

use super::database::{Durability, Turn, params};
use super::{State, observations};
use crate::error::Result;
use crate::policy::schema::Retention;

const HOUR: i64 = 60 * 60;
/// A gap counts for no more than this, and for no more than a quarter of the retention.
const LONGEST_GAP: i64 = 7 * 24 * HOUR;
/// A great deal may be due at once, and no single caller should wait for all of it.
const ROWS_AT_ONCE: usize = 200;

/// The rows of a table that are past their time.
struct Overdue {
    table: &'static str,
    key: &'static str,
    /// SQL that compares a row with its limit, which is `?1`.
    condition: &'static str,
    limit: fn(&Limits) -> i64,
}

#[derive(Clone, Copy)]
struct Limits {
    now: Timestamp,
    of_log: i64,
    of_observations: Timestamp,
}

/// The last three go by the clock alone, as observations do, since losing them early only lowers trust.
const OVERDUE: [Overdue; 7] = [
    Overdue { table: "decisions", key: "seq", condition: "at < ?1", limit: |limits| limits.of_log },
    Overdue {
        table: "held",
        key: "seq",
        condition: "status IN ('released', 'discarded') AND since < ?1",
        limit: |limits| limits.of_log,
    },
    Overdue { table: "reviews", key: "seq", condition: "at < ?1", limit: |limits| limits.of_log },
    Overdue { table: "recalls", key: "digest", condition: "at < ?1", limit: |limits| limits.of_log },
    Overdue {
        table: "challenged_calls",
        key: "id",
        condition: "due <= ?1",
        limit: |limits| limits.now.as_second(),
    },
    Overdue {
        table: "confirmations",
        key: "digest",
        condition: "due <= ?1",
        limit: |limits| limits.now.as_second(),
    },
    Overdue {
        table: "conversations",
        key: "key",
        condition: "used < ?1",
        limit: |limits| limits.of_observations.as_microsecond(),
    },
];

/// One hour's forgetting.
#[derive(Clone, Copy)]
pub(super) struct Sweep {
    hour: i64,
    retention: i64,
    /// What is older than this second is deleted.
    horizon: i64,
    /// The second of the last sweep, unless that left something to delete. No other begins within that second.
    finished_at: Option<i64>,
}

impl State {
    /// It leaves alone the scopes that are being written, and so waits for none of them.
    pub(super) fn sweep(&self, now: Timestamp, kept_for: Retention) -> Result<()> {
        let Some(horizon) = self.begin_sweep(now, kept_for.log.as_secs())? else { return Ok(()) };
        let limits = Limits { now, of_log: horizon, of_observations: now - kept_for.observations };
        let most_due = self.most_due_in_a_table(limits)?;
        if most_due == 0 {
            return Ok(());
        }
        // Nothing is read in this transaction. So it is one round trip, and no frozen process can keep its turns.
        self.write(Turn::Shared, Durability::Eventual, |db| {
            for Overdue { table, key, condition, limit } in OVERDUE {
                // The outer condition is tested on the row as it is once its scope is taken.
                let sql = format!(
                    "DELETE FROM {table} WHERE {condition} AND {key} IN
                        (SELECT {key} FROM {table} WHERE {condition} AND can_take_scope(scope) LIMIT ?2)"
                );
                db.run(&sql, params![limit(&limits), ROWS_AT_ONCE])?;
            }
            observations::forget_older(db, limits.of_observations, ROWS_AT_ONCE)
        })?;
        if most_due == ROWS_AT_ONCE
            && let Some(sweep) = &mut *self.last_sweep.lock()
        {
            sweep.finished_at = None;
        }
        Ok(())
    }

    /// The log's horizon, unless this second has had its sweep.
    fn begin_sweep(&self, now: Timestamp, retention: i64) -> Result<Option<i64>> {
        let hour = now.as_second() / HOUR * HOUR;
        let finished_at = Some(now.as_second());
        if let Some(sweep) = &mut *self.last_sweep.lock()
            && sweep.hour == hour
            && sweep.retention == retention
        {
            let is_due = std::mem::replace(&mut sweep.finished_at, finished_at) != finished_at;
            return Ok(is_due.then_some(sweep.horizon));
        }
        let horizon = self.begin_hour(hour, retention)?;
        *self.last_sweep.lock() = Some(Sweep { hour, retention, horizon, finished_at });
        Ok(Some(horizon))
    }

    /// It counts no further than one sweep deletes.
    fn most_due_in_a_table(&self, limits: Limits) -> Result<usize> {
        let of_tables =
            OVERDUE.iter().map(|overdue| (overdue.table, overdue.condition, (overdue.limit)(&limits)));
        let of_observations = ("observations", "at < ?1", limits.of_observations.as_second());
        let mut queries = Vec::new();
        for (table, condition, limit) in of_tables.chain([of_observations]) {
            let sql = format!(
                "SELECT count(*) FROM (SELECT 1 FROM {table} WHERE {condition} LIMIT {ROWS_AT_ONCE}) AS due"
            );
            queries.push((sql, [limit.into()]));
        }
        let statements = Vec::from_iter(queries.iter().map(|(sql, params)| (sql.as_str(), &params[..])));
        let mut most = 0;
        for mut row in self.database.read_all(&statements)?.into_iter().flatten() {
            most = most.max(row.count()?);
        }
        Ok(most)
    }

    /// Notes that the state is used in this hour, and returns the horizon for it.
    fn begin_hour(&self, hour: i64, retention: i64) -> Result<i64> {
        let sql = "SELECT start FROM hours_in_use WHERE start < ?1 ORDER BY start DESC";
        let horizon = horizon_of(hour, &self.read(sql, params![hour], |mut row| row.integer())?, retention);
        self.write(Turn::Shared, Durability::Eventual, |db| {
            db.run(
                "INSERT INTO hours_in_use (start) VALUES (?1) ON CONFLICT (start) DO NOTHING",
                params![hour],
            )?;
            db.run("DELETE FROM hours_in_use WHERE start < ?1", params![horizon])
        })?;
        Ok(horizon)
    }
}

/// `earlier_hours` are those in which the state was used, the latest first.
fn horizon_of(hour: i64, earlier_hours: &[i64], retention: i64) -> i64 {
    let longest_gap = LONGEST_GAP.min(retention / 4);
    let mut remaining = retention;
    let mut reached = hour;
    for &earlier in earlier_hours {
        let counted = (reached - earlier).min(longest_gap);
        if counted > remaining {
            break;
        }
        remaining -= counted;
        reached = earlier;
    }
    reached - remaining
}
