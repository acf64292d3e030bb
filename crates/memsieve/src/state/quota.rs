//! Bounds what one writer keeps in the held queue.

use super::database::{Session, json, params};
use super::{Commit, only_row};
use crate::error::Result;

/// An entry counts once for each piece of this size, so that a quota bounds the disk too.
const BYTES_PER_ENTRY: usize = 64 << 10;

/// How many open entries one writer may have in the held queue, in all of its scopes together.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Quota {
    /// A short name for whoever is charged, such as a token's id.
    pub writer: String,
    /// An entry of over 64 KiB counts once for each 64 KiB.
    pub max_open: usize,
}

impl Quota {
    /// A quota of `max_open` entries for this writer.
    pub fn new(writer: impl Into<String>, max_open: usize) -> Self {
        Self { writer: writer.into(), max_open }
    }

    /// On PostgreSQL, writes to other scopes may commit meanwhile. So each write in progress may pass the quota.
    pub(super) fn is_used_up(&self, db: &mut dyn Session) -> Result<bool> {
        // The list of statuses must be the one of the index `held_by_writer`.
        let sql = "SELECT CAST(coalesce(sum(weight), 0) AS BIGINT) FROM held
            WHERE writer = ?1 AND status NOT IN ('released', 'discarded')";
        Ok(only_row(db.query(sql, params![&self.writer])?)?.count()? >= self.max_open)
    }
}

/// Notes whose quota an entry counts towards, as it is opened. With no quota, that is nobody's.
pub(super) fn charge(db: &mut dyn Session, commit: &Commit<'_>) -> Result<()> {
    let writer = commit.quota.map(|quota| quota.writer.as_str());
    let weight = json(commit.entry)?.len().div_ceil(BYTES_PER_ENTRY);
    db.run("UPDATE held SET writer = ?2, weight = ?3 WHERE id = ?1", params![commit.held_id, writer, weight])
}
