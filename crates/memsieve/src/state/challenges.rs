//! Finds the held entries whose users are asked to confirm them.

use jiff::Timestamp;

use super::State;
use super::database::params;
use super::queue::{HELD, held_entry};
use crate::error::Result;
use crate::held::HeldEntry;

impl State {
    /// Some of a scope's challenges that can still be answered, oldest first, starting after the one with id `after`.
    pub fn open_challenges(
        &self,
        scope: &str,
        now: Timestamp,
        after: Option<&str>,
    ) -> Result<Vec<HeldEntry>> {
        // The index `open_challenges` has only the start of a scope. The `CASE` hides the other conditions from
        // the planner, which would take another index for them, or sort all of the scope's challenges.
        let sql = format!(
            "SELECT {HELD} FROM held WHERE status = 'challenged' AND substr(scope, 1, 200) = substr(?1, 1, 200)
                AND CASE WHEN scope = ?1 AND due > ?2 THEN 1 END IS NOT NULL
                AND seq > coalesce((SELECT seq FROM held WHERE id = ?3), 0) ORDER BY seq LIMIT 100"
        );
        self.read(&sql, params![scope, now, after], held_entry)
    }

    /// The entry, if it is a challenge whose time for an answer has passed.
    pub fn overdue_challenge(&self, id: &str, now: Timestamp) -> Result<Option<HeldEntry>> {
        let sql = format!("SELECT {HELD} FROM held WHERE id = ?1 AND status = 'challenged' AND due <= ?2");
        Ok(self.read(&sql, params![id, now], held_entry)?.pop())
    }

    /// Some of the challenges whose time for an answer has passed.
    pub fn overdue_challenges(&self, now: Timestamp) -> Result<Vec<HeldEntry>> {
        let sql = format!("SELECT {HELD} FROM held WHERE status = 'challenged' AND due <= ?1 LIMIT 32");
        self.read(&sql, params![now], held_entry)
    }
}
