//! One transaction, in few round trips. A statement whose result nobody reads waits for the next one that is read.

use std::time::Duration;

use super::connection::{CALL_TIMEOUT, Connection, Request};
use crate::error::Result;
use crate::state::database::{Durability, Param, Row, Session, Turn};

/// A transaction gives up a wait for a lock after this long, and is tried again. Otherwise a frozen replica would tie up
/// the connections of those that wait for it. And a wait for [`Turn::Whole`] holds up all who come after it.
pub(super) const LOCK_PATIENCE: Duration = Duration::from_millis(300);
/// A migration rewrites whole tables, and so gets far more time than a call.
const MIGRATION_TIMEOUT: Duration = Duration::from_secs(3600);
const MAX_UNSENT: usize = 256;

pub(super) struct Transaction<'a> {
    connection: &'a Connection,
    schema: &'a str,
    unsent: Vec<Request>,
    progress: Progress,
}

#[derive(PartialEq)]
enum Progress {
    Unsent,
    Open,
    Committed,
}

impl<'a> Transaction<'a> {
    pub fn begin(connection: &'a Connection, schema: &'a str, turn: Turn, durability: Durability) -> Self {
        let patience = LOCK_PATIENCE.as_millis();
        let mut script =
            format!("BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = {patience};");
        if durability == Durability::Eventual {
            script.push_str("SET LOCAL synchronous_commit = off;");
        }
        let lock = if turn == Turn::Whole { "pg_advisory_xact_lock" } else { "pg_advisory_xact_lock_shared" };
        script.push_str(&format!("SELECT {lock}(hashtext('memsieve {schema}'))"));
        let mut transaction =
            Self { connection, schema, unsent: vec![Request::Script(script)], progress: Progress::Unsent };
        transaction.also_take(turn);
        transaction
    }

    /// Commits it, unless its last query did.
    pub fn finish(&mut self) -> Result<()> {
        if self.progress != Progress::Committed {
            self.send_with_commit()?;
        }
        Ok(())
    }

    /// If this fails, the connection is lost, and the server rolls back when it is closed.
    pub fn roll_back(self) {
        if self.progress == Progress::Open {
            _ = self.connection.script("ROLLBACK");
        }
    }

    fn send(&mut self, limit: Duration) -> Result<Vec<Vec<Row>>> {
        self.progress = Progress::Open;
        self.connection.exchange(&std::mem::take(&mut self.unsent), limit)
    }

    /// Gives the rows of the last statement. After a statement that failed, the server takes `COMMIT` for a rollback.
    fn send_with_commit(&mut self) -> Result<Vec<Row>> {
        self.unsent.push(Request::Script("COMMIT".into()));
        let mut answers = self.send(CALL_TIMEOUT)?;
        self.progress = Progress::Committed;
        answers.pop();
        Ok(answers.pop().unwrap_or_default())
    }
}

impl Session for Transaction<'_> {
    fn query(&mut self, sql: &str, params: &[Param]) -> Result<Vec<Row>> {
        self.unsent.push(Request::statement(sql, params));
        Ok(self.send(CALL_TIMEOUT)?.pop().unwrap_or_default())
    }

    fn run(&mut self, sql: &str, params: &[Param]) -> Result<()> {
        self.unsent.push(Request::statement(sql, params));
        if self.unsent.len() >= MAX_UNSENT {
            self.send(CALL_TIMEOUT)?;
        }
        Ok(())
    }

    fn last_query(&mut self, sql: &str, params: &[Param]) -> Result<Vec<Row>> {
        self.unsent.push(Request::statement(sql, params));
        self.send_with_commit()
    }

    fn also_take(&mut self, turn: Turn) {
        let sql = "SELECT pg_advisory_xact_lock(lock_of_scope(?1))";
        match turn {
            Turn::Scope(scope) => self.unsent.push(Request::statement(sql, &[scope.into()])),
            Turn::Baselines => {
                let script =
                    format!("SELECT pg_advisory_xact_lock(hashtext('memsieve {} baselines'))", self.schema);
                self.unsent.push(Request::Script(script));
            }
            Turn::Shared | Turn::Whole => {}
        }
    }

    fn format(&mut self) -> Result<usize> {
        let sql = "SELECT 1 FROM pg_tables WHERE schemaname = ?1 AND tablename = 'format'";
        if self.query(sql, &[self.schema.into()])?.is_empty() {
            return Ok(0);
        }
        self.query("SELECT max(number) FROM format", &[])?.remove(0).count()
    }

    fn migrate(&mut self, script: &str, format: usize) -> Result<()> {
        // `IF NOT EXISTS` would need the right to create schemas even where the owner has made this one.
        if self.query("SELECT 1 FROM pg_namespace WHERE nspname = ?1", &[self.schema.into()])?.is_empty() {
            self.unsent.push(Request::Script(format!("CREATE SCHEMA \"{}\"", self.schema)));
        }
        let script = format!("SET LOCAL lock_timeout = 0; {script}; UPDATE format SET number = {format}");
        self.unsent.push(Request::Script(script));
        self.send(MIGRATION_TIMEOUT).map(drop)
    }
}
