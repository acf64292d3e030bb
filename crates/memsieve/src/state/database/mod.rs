//! The seam between the state's SQL and the database that runs it.

#[cfg(feature = "postgres")]
mod postgres;
mod sqlite;
mod values;

use std::time::Duration;

#[cfg(feature = "postgres")]
pub(super) use self::postgres::Postgres;
pub(super) use self::sqlite::Sqlite;
pub(super) use self::values::{Param, Row, json, packed, params, with_lists};
use crate::error::Result;

/// Statements name their parameters `?1`, `?2` and so on.
pub(super) trait Database: Send + Sync {
    /// What messages call the database. It holds no password.
    fn name(&self) -> &str;
    fn is_lasting(&self) -> bool;
    /// Each script takes the database from the format of its position to the next. Never edit one that was released.
    fn migrations(&self) -> &'static [&'static str];
    fn read(&self, sql: &str, params: &[Param]) -> Result<Vec<Row>>;
    /// Runs `work` in one transaction. The transactions of all processes take turns, so `work` may read
    /// and then act on what it read.
    fn write(
        &self,
        durability: Durability,
        work: &mut dyn FnMut(&mut dyn Session) -> Result<()>,
    ) -> Result<()>;
    /// Removes the copies of deleted rows that it can. It waits this long for other processes that still read them.
    fn scrub(&self, patience: Duration) -> Result<()>;
}

/// An open transaction.
pub(super) trait Session {
    fn query(&mut self, sql: &str, params: &[Param]) -> Result<Vec<Row>>;
    /// The number of migrations that have run.
    fn format(&mut self) -> Result<usize>;
    fn migrate(&mut self, script: &str, format: usize) -> Result<()>;

    fn run(&mut self, sql: &str, params: &[Param]) -> Result<()> {
        self.query(sql, params)?;
        Ok(())
    }
}

/// How a transaction survives a loss of power. Either way it survives the end of memsieve's process.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Durability {
    Synced,
    Eventual,
}
