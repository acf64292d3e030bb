//! A PostgreSQL schema, which replicas on several machines can share.

mod connection;

use std::time::Duration;

use parking_lot::Mutex;

use self::connection::{Address, Connection};
use super::{Database, Durability, Param, Row, Session};
use crate::error::Result;

/// The most connections that are kept idle. More may be open at once, one for each thread that is in a call.
const MAX_IDLE: usize = 16;

pub(crate) struct Postgres {
    address: Address,
    idle: Mutex<Vec<Connection>>,
}

struct Transaction<'a> {
    connection: &'a Connection,
    schema: &'a str,
}

impl Postgres {
    /// Takes a URL without its scheme. Nothing connects before the first call.
    pub fn new(url: &str) -> Result<Self> {
        Ok(Self { address: Address::parse(url)?, idle: Mutex::default() })
    }

    /// A connection is dropped after any error, which also rolls its transaction back. So once
    /// the server is there again, the next call works.
    fn with_connection<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let connection = self.take_connection()?;
        match work(&connection) {
            Ok(value) => {
                let mut idle = self.idle.lock();
                if idle.len() < MAX_IDLE {
                    idle.push(connection);
                }
                Ok(value)
            }
            Err(error) => {
                // The others may have lost the same server, and would each fail a call to find that out.
                self.idle.lock().clear();
                Err(error)
            }
        }
    }

    /// An idle connection that is still open, or else a new one.
    fn take_connection(&self) -> Result<Connection> {
        loop {
            let idle = self.idle.lock().pop();
            match idle {
                Some(connection) if connection.is_open() => return Ok(connection),
                Some(_closed) => {}
                None => return self.address.connect(),
            }
        }
    }
}

impl Database for Postgres {
    fn name(&self) -> &str {
        &self.address.name
    }

    fn is_lasting(&self) -> bool {
        true
    }

    fn migrations(&self) -> &'static [&'static str] {
        &[include_str!("1.sql"), include_str!("2.sql")]
    }

    fn read(&self, sql: &str, params: &[Param]) -> Result<Vec<Row>> {
        self.with_connection(|connection| connection.query(sql, params))
    }

    fn write(
        &self,
        durability: Durability,
        work: &mut dyn FnMut(&mut dyn Session) -> Result<()>,
    ) -> Result<()> {
        let schema = &self.address.schema;
        let eventual =
            if durability == Durability::Eventual { "SET LOCAL synchronous_commit = off;" } else { "" };
        self.with_connection(|connection| {
            connection.script(&format!(
                "BEGIN ISOLATION LEVEL READ COMMITTED; {eventual} SELECT pg_advisory_xact_lock(hashtext('memsieve {schema}'))"
            ))?;
            work(&mut Transaction { connection, schema })?;
            connection.script("COMMIT")
        })
    }

    /// There is nothing to do here: PostgreSQL's own vacuum reuses the space of deleted rows.
    fn scrub(&self, _: Duration) -> Result<()> {
        Ok(())
    }
}

impl Session for Transaction<'_> {
    fn query(&mut self, sql: &str, params: &[Param]) -> Result<Vec<Row>> {
        self.connection.query(sql, params)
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
            self.connection.script(&format!("CREATE SCHEMA \"{}\"", self.schema))?;
        }
        self.connection.migration(&format!("{script}; UPDATE format SET number = {format}"))
    }
}
