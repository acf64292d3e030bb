//! The seam between the state's SQL and the database that runs it.

#[cfg(feature = "postgres")]
mod postgres;
mod sqlite;
mod values;

use std::time::Duration;

#[cfg(feature = "postgres")]
pub(super) use self::postgres::Postgres;
pub(super) use self::sqlite::{Snapshot, Sqlite, Table};
pub(super) use self::values::{Cell, Param, Row, json, packed, params, quoted, with_lists};
use crate::error::Result;

/// SQL with its parameters.
pub(super) type Statement<'a> = (&'a str, &'a [Param<'a>]);

/// Statements name their parameters `?1`, `?2` and so on.
pub(super) trait Database: Send + Sync {
    /// What messages call the database. It holds no password.
    fn name(&self) -> &str;
    fn is_lasting(&self) -> bool;
    /// Whether each question takes a round trip, so that it pays to ask for more than may be needed.
    fn is_remote(&self) -> bool {
        false
    }
    /// Each script takes the database from the format of its position to the next. Never edit one that was released.
    fn migrations(&self) -> &'static [&'static str];
    fn read(&self, sql: &str, params: &[Param]) -> Result<Vec<Row>>;
    /// The rows of each query. A remote database is asked them all in one round trip.
    fn read_all(&self, statements: &[Statement]) -> Result<Vec<Vec<Row>>> {
        statements.iter().map(|(sql, params)| self.read(sql, params)).collect()
    }
    /// Runs `work` in one transaction. No other process has the same turn meanwhile, so `work` may read what
    /// that covers and then act on it. It is run again from its start if it had to give way to another.
    fn write(
        &self,
        turn: Turn,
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

    /// Its error may come from a later statement, or from the commit.
    fn run(&mut self, sql: &str, params: &[Param]) -> Result<()> {
        self.query(sql, params)?;
        Ok(())
    }

    /// As `query`, but the transaction may be committed with it. No statement may follow.
    fn last_query(&mut self, sql: &str, params: &[Param]) -> Result<Vec<Row>> {
        self.query(sql, params)
    }

    /// Takes the turn of a further scope, or of the baselines, for the statements that follow.
    fn also_take(&mut self, _: Turn) {}
}

/// What a transaction has to itself. SQLite has one writer at a time, so there each turn is the whole state.
///
/// In SQL, `can_take_scope(scope)` takes a scope's turn if that needs no waiting, and says whether it did.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Turn<'a> {
    /// Nothing. Its statements must be right whatever else is written meanwhile.
    Shared,
    /// The rows of this scope, but for its baseline.
    Scope(&'a str),
    /// All baselines, with their refits and deleted references.
    Baselines,
    /// Everything. All other writes wait, so this is for rare work.
    Whole,
}

/// How a transaction survives a loss of power. Either way it survives the end of memsieve's process.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Durability {
    Synced,
    Eventual,
}
