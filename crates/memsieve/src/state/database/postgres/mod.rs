//! A PostgreSQL schema, which replicas on several machines can share. Each [`Turn`] is an advisory lock.

mod address;
mod cells;
mod connection;
mod pool;
mod queues;
mod transaction;

use std::time::{Duration, Instant};

use self::address::Address;
use self::connection::{CALL_TIMEOUT, Outcome, Request};
use self::pool::Pool;
use self::queues::Queues;
use self::transaction::{LOCK_PATIENCE, Transaction};
use super::{Database, Durability, Param, Row, Session, Statement, Turn};
use crate::error::{Error, Result};

pub(crate) struct Postgres {
    pool: Pool,
    queues: Queues,
}

impl Postgres {
    /// Takes a URL or a keyword string. Nothing connects before the first call.
    pub fn new(address: &str) -> Result<Self> {
        Ok(Self { pool: Pool::new(Address::parse(address)?), queues: Queues::default() })
    }

    /// Returns whether it committed. If not, it was locked out, and has changed nothing.
    fn try_write(
        &self,
        turn: Turn,
        durability: Durability,
        work: &mut dyn FnMut(&mut dyn Session) -> Result<()>,
    ) -> Result<bool> {
        self.pool.with_connection(|connection| {
            let mut transaction = Transaction::begin(connection, &self.pool.address.schema, turn, durability);
            let Err(error) = work(&mut transaction).and_then(|()| transaction.finish()) else {
                return Ok(true);
            };
            let outcome = connection.outcome();
            if outcome != Outcome::Lost {
                transaction.roll_back();
            }
            if outcome == Outcome::LockedOut { Ok(false) } else { Err(error) }
        })?
    }

    fn locked_out(&self) -> Error {
        let seconds = CALL_TIMEOUT.as_secs();
        Error::state(format!("{}: other writes have kept this one waiting for {seconds} s", self.name()))
    }
}

impl Database for Postgres {
    fn name(&self) -> &str {
        &self.pool.address.name
    }

    fn is_lasting(&self) -> bool {
        true
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn migrations(&self) -> &'static [&'static str] {
        &[include_str!("1.sql"), include_str!("2.sql")]
    }

    fn read(&self, sql: &str, params: &[Param]) -> Result<Vec<Row>> {
        Ok(self.read_all(&[(sql, params)])?.pop().unwrap_or_default())
    }

    fn read_all(&self, statements: &[Statement]) -> Result<Vec<Vec<Row>>> {
        let requests = Vec::from_iter(statements.iter().map(|(sql, params)| Request::statement(sql, params)));
        self.pool.with_connection(|connection| connection.exchange(&requests, CALL_TIMEOUT))?
    }

    fn write(
        &self,
        turn: Turn,
        durability: Durability,
        work: &mut dyn FnMut(&mut dyn Session) -> Result<()>,
    ) -> Result<()> {
        let deadline = Instant::now() + CALL_TIMEOUT;
        let _front = match turn {
            Turn::Scope(scope) => {
                Some(self.queues.wait_for(scope, deadline).ok_or_else(|| self.locked_out())?)
            }
            _ => None,
        };
        while !self.try_write(turn, durability, work)? {
            if Instant::now() >= deadline {
                return Err(self.locked_out());
            }
            // Others have the connection meanwhile, and those that waited behind this one get through.
            std::thread::sleep(LOCK_PATIENCE);
        }
        Ok(())
    }

    /// There is nothing to do here: PostgreSQL's own vacuum reuses the space of deleted rows.
    fn scrub(&self, _: Duration) -> Result<()> {
        Ok(())
    }
}
