//! Forgets what is past the policy's retention, a little with each write and read.
//!
//! A clock that has jumped ahead looks just like a long pause. So the state notes the hours in which it is
//! used, and a gap between them counts towards the retention only up to a limit.

use jiff::Timestamp;

use super::database::{Session, params};
use super::{State, calls, observations};
use crate::error::Result;
use crate::policy::schema::Retention;

const HOUR: i64 = 60 * 60;
/// A gap counts for no more than this, and for no more than a quarter of the retention.
const LONGEST_GAP: i64 = 7 * 24 * HOUR;
/// A great deal may be due at once, and no single caller should wait for all of it.
const ROWS_AT_ONCE: usize = 200;

const DELETIONS: [&str; 4] = [
    "DELETE FROM decisions WHERE seq IN (SELECT seq FROM decisions WHERE at < ?1 LIMIT ?2) RETURNING 1",
    "DELETE FROM held WHERE seq IN
        (SELECT seq FROM held WHERE status IN ('released', 'discarded') AND since < ?1 LIMIT ?2) RETURNING 1",
    "DELETE FROM recalls WHERE at < ?1 AND digest IN (SELECT digest FROM recalls WHERE at < ?1 LIMIT ?2) RETURNING 1",
    "DELETE FROM hours_in_use WHERE start IN (SELECT start FROM hours_in_use WHERE start < ?1 LIMIT ?2) RETURNING 1",
];

/// One hour's forgetting.
#[derive(Clone, Copy)]
pub(super) struct Sweep {
    hour: i64,
    retention: i64,
    /// What is older than this second is deleted.
    horizon: i64,
    /// The last second in which nothing was left to delete. It is not looked for again within that second.
    finished_at: Option<i64>,
}

impl State {
    pub(super) fn forget(&self, db: &mut dyn Session, now: Timestamp, kept_for: Retention) -> Result<()> {
        let hour = now.as_second() / HOUR * HOUR;
        let retention = kept_for.log.as_secs();
        let last_sweep = *self.last_sweep.lock();
        let mut sweep = match last_sweep {
            Some(sweep) if sweep.hour == hour && sweep.retention == retention => sweep,
            _ => Sweep { hour, retention, horizon: begin_hour(db, hour, retention)?, finished_at: None },
        };
        if sweep.finished_at == Some(now.as_second()) {
            return Ok(());
        }
        sweep.finished_at = Some(now.as_second());
        for sql in DELETIONS {
            if db.query(sql, params![sweep.horizon, ROWS_AT_ONCE])?.len() == ROWS_AT_ONCE {
                sweep.finished_at = None;
            }
        }
        // These go by the clock alone, since losing them early only lowers trust.
        calls::forget_overdue(db, now)?;
        if observations::forget_older(db, now - kept_for.observations, ROWS_AT_ONCE)? == ROWS_AT_ONCE {
            sweep.finished_at = None;
        }
        *self.last_sweep.lock() = Some(sweep);
        Ok(())
    }
}

/// Notes that the state is used in this hour, and returns the horizon for it.
fn begin_hour(db: &mut dyn Session, hour: i64, retention: i64) -> Result<i64> {
    db.run("INSERT INTO hours_in_use (start) VALUES (?1) ON CONFLICT (start) DO NOTHING", params![hour])?;
    let longest_gap = LONGEST_GAP.min(retention / 4);
    let mut remaining = retention;
    let mut reached = hour;
    for mut row in
        db.query("SELECT start FROM hours_in_use WHERE start < ?1 ORDER BY start DESC", params![hour])?
    {
        let earlier = row.integer()?;
        let counted = (reached - earlier).min(longest_gap);
        if counted > remaining {
            break;
        }
        remaining -= counted;
        reached = earlier;
    }
    Ok(reached - remaining)
}
