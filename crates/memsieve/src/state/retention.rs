//! Forgets what is past the policy's retention, a little with each write and read.

use std::sync::atomic::Ordering;

use jiff::Timestamp;

use super::State;
use super::database::{Session, params};
use crate::Result;

/// After a long pause a great deal is due at once, and no single caller should wait for all of it.
const ROWS_AT_ONCE: usize = 200;

const SWEEPS: [&str; 3] = [
    "DELETE FROM decisions WHERE seq IN (SELECT seq FROM decisions WHERE at < ?1 LIMIT ?2) RETURNING 1",
    "DELETE FROM held WHERE seq IN
        (SELECT seq FROM held WHERE status IN ('released', 'discarded') AND since < ?1 LIMIT ?2) RETURNING 1",
    "DELETE FROM recalls WHERE at < ?1 AND digest IN (SELECT digest FROM recalls WHERE at < ?1 LIMIT ?2) RETURNING 1",
];

impl State {
    /// Times are whole seconds, so once nothing is left before one, nothing is due until the next.
    pub(super) fn forget(&self, db: &mut dyn Session, before: Timestamp) -> Result<()> {
        if self.swept_to.load(Ordering::Relaxed) == before.as_second() {
            return Ok(());
        }
        let mut is_swept = true;
        for sql in SWEEPS {
            is_swept &= db.query(sql, params![before, ROWS_AT_ONCE])?.len() < ROWS_AT_ONCE;
        }
        if is_swept {
            self.swept_to.store(before.as_second(), Ordering::Relaxed);
        }
        Ok(())
    }
}
