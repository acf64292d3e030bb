//! Each scope's latest queries and writes.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use memsieve_plugin::{Query, RecentWrite};
use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};

use super::database::{Durability, Session, Turn, packed, params};
use super::{Scope, State, label};
use crate::error::Result;
use crate::policy::schema::History;
use crate::vectors::StoredVector;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StoredQuery {
    pub query: Query,
    pub vector: Option<StoredVector>,
    #[serde(default, rename = "supplied")]
    pub caller_vector: Option<StoredVector>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StoredWrite {
    /// The same for a write and its retries. `None` for an entry with no id.
    pub key: Option<String>,
    pub write: RecentWrite,
    pub vector: Option<StoredVector>,
    #[serde(default, rename = "supplied")]
    pub caller_vector: Option<StoredVector>,
}

pub(super) const QUERIES: &str = "SELECT body FROM queries WHERE scope = ?1 ORDER BY seq";
/// It gives the newest first.
pub(super) const RECENT_WRITES: &str =
    "SELECT body FROM recent_writes WHERE scope = ?1 ORDER BY seq DESC LIMIT ?2";

impl State {
    /// The scope's live queries, oldest first.
    pub fn queries(&self, scope: Scope) -> Result<Vec<StoredQuery>> {
        self.read(QUERIES, params![label(scope)], |mut row| row.unpacked())
    }

    /// Adds a query in place of the same text from the same source, and drops the oldest beyond the limits.
    pub fn add_query(&self, stored: &StoredQuery, limits: History) -> Result<()> {
        let Query { scope, source, text, .. } = &stored.query;
        let scope = label(scope.as_deref());
        let source = label(source.as_deref());
        self.write(Turn::Scope(scope), Durability::Eventual, |db| {
            db.run("DELETE FROM queries WHERE scope = ?1 AND source = ?2 AND text = ?3", params![scope, source, text])?;
            let sql = "INSERT INTO queries (scope, source, text, body) VALUES (?1, ?2, ?3, ?4)";
            db.run(sql, params![scope, source, text, packed(stored)?])?;
            let sql = "DELETE FROM queries WHERE scope = ?1 AND source = ?2 AND seq <=
                (SELECT seq FROM queries WHERE scope = ?1 AND source = ?2 ORDER BY seq DESC LIMIT 1 OFFSET ?3)";
            db.run(sql, params![scope, source, limits.queries_per_source()])?;
            keep_latest(db, "queries", scope, limits.queries)
        })
    }

    /// The scope's latest writes, oldest first.
    pub fn recent_writes(&self, scope: Scope, at_most: usize) -> Result<Vec<StoredWrite>> {
        let mut writes =
            self.read(RECENT_WRITES, params![label(scope), at_most], |mut row| row.unpacked())?;
        writes.reverse();
        Ok(writes)
    }

    pub(super) fn add_write(
        &self,
        db: &mut dyn Session,
        scope: &str,
        write: &StoredWrite,
        at_most: usize,
    ) -> Result<()> {
        if let Some(key) = &write.key {
            db.run("DELETE FROM recent_writes WHERE key = ?1", params![key])?;
        }
        db.run(
            "INSERT INTO recent_writes (scope, key, body) VALUES (?1, ?2, ?3)",
            params![scope, &write.key, packed(write)?],
        )?;
        if self.untrimmed.is_due(scope) { keep_latest(db, "recent_writes", scope, at_most) } else { Ok(()) }
    }
}

/// How many writes each busy scope has had since its history was cut to size. Cutting walks all of the
/// history, so it is done for several writes at once. Nobody reads the surplus.
pub(super) struct Untrimmed(Cache<String, Arc<AtomicUsize>>);

impl Default for Untrimmed {
    fn default() -> Self {
        Self(Cache::new(256))
    }
}

impl Untrimmed {
    fn is_due(&self, scope: &str) -> bool {
        const WRITES_PER_TRIM: usize = 16;
        let Ok(count) = self.0.get_or_insert_with(scope, || Ok::<_, Infallible>(Arc::default()));
        count.fetch_add(1, Ordering::Relaxed).is_multiple_of(WRITES_PER_TRIM)
    }
}

fn keep_latest(db: &mut dyn Session, table: &str, scope: &str, count: usize) -> Result<()> {
    let sql = format!(
        "DELETE FROM {table} WHERE scope = ?1 AND seq <=
            (SELECT seq FROM {table} WHERE scope = ?1 ORDER BY seq DESC LIMIT 1 OFFSET ?2)"
    );
    db.run(&sql, params![scope, count])
}
