//! Finds the held entries whose users are asked to confirm them.

use jiff::Timestamp;

use super::database::{Durability, Turn, json, params};
use super::queue::{HELD, held_entry};
use super::{State, reviews};
use crate::error::Result;
use crate::held::{Event, HeldEntry, HeldStatus, Position};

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

    /// Some of the challenges whose time for an answer has passed, starting after the one with id `after`.
    pub fn overdue_challenges(
        &self,
        now: Timestamp,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<HeldEntry>> {
        // The `+ 0` has the database find them by their time, and not walk the whole queue in order.
        let sql = format!(
            "SELECT {HELD} FROM held WHERE status = 'challenged' AND due <= ?1
                AND seq + 0 > coalesce((SELECT seq FROM held WHERE id = ?2), 0) ORDER BY seq + 0 LIMIT ?3"
        );
        self.read(&sql, params![now, after, limit], held_entry)
    }

    /// Leaves overdue challenges to a reviewer, with the verdicts that they are given. It takes one round trip,
    /// and skips those of a scope that is being written.
    pub fn expire_all(&self, overdue: &[HeldEntry], now: Timestamp) -> Result<()> {
        let challenged = Position { status: Some(HeldStatus::Challenged), ..Position::default() };
        let Some(status) = Event::Expired.next(challenged) else { return Ok(()) };
        let expire = "UPDATE held SET status = ?3, since = ?4, verdict = ?5, action = ?6, due = 0
            WHERE id = ?1 AND arrival = ?2 AND status = 'challenged' AND due <= ?4 AND can_take_scope(scope)";
        self.write(Turn::Shared, Durability::Eventual, |db| {
            for held in overdue {
                let verdict = json(&held.verdict)?;
                db.run(
                    expire,
                    params![&held.id, held.arrival, status.name(), now, &verdict, held.verdict.action.name()],
                )?;
                reviews::add_expiry(db, held, status, now)?;
            }
            Ok(())
        })
    }
}
