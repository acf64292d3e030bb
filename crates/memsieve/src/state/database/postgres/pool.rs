//! A bounded number of connections, shared by a process's threads.

use std::time::Instant;

use parking_lot::{Condvar, Mutex};

use super::address::Address;
use super::connection::{CALL_TIMEOUT, Connection, Outcome};
use crate::error::{Error, Result};

pub(super) struct Pool {
    pub address: Address,
    places: Mutex<Places>,
    returned: Condvar,
}

#[derive(Default)]
struct Places {
    idle: Vec<Connection>,
    lent: usize,
}

/// One place of the pool. It is given back on any exit, with its connection only if that is known to be sound.
struct Loan<'a> {
    pool: &'a Pool,
    sound_connection: Option<Connection>,
}

impl Pool {
    pub fn new(address: Address) -> Self {
        Self { address, places: Mutex::default(), returned: Condvar::new() }
    }

    /// `work` must leave no transaction open, unless the connection is lost.
    pub fn with_connection<T>(&self, work: impl FnOnce(&Connection) -> T) -> Result<T> {
        let mut loan = self.borrow()?;
        let connection = match loan.sound_connection.take() {
            Some(connection) => connection,
            None => self.address.connect()?,
        };
        let result = work(&connection);
        if connection.outcome() == Outcome::Lost {
            // The others may have lost the same server, and would each fail a call to find that out.
            self.places.lock().idle.clear();
        } else {
            loan.sound_connection = Some(connection);
        }
        Ok(result)
    }

    fn borrow(&self) -> Result<Loan<'_>> {
        let deadline = Instant::now() + CALL_TIMEOUT;
        let Address { name, pool_size, .. } = &self.address;
        let mut places = self.places.lock();
        self.returned.wait_while_until(&mut places, |places| places.lent >= *pool_size, deadline);
        if places.lent >= *pool_size {
            return Err(Error::state(format!("{name}: all {pool_size} connections stayed in use")));
        }
        places.lent += 1;
        places.idle.retain(|connection| connection.outcome() != Outcome::Lost);
        Ok(Loan { pool: self, sound_connection: places.idle.pop() })
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let mut places = self.pool.places.lock();
        places.lent -= 1;
        places.idle.extend(self.sound_connection.take());
        self.pool.returned.notify_one();
    }
}
