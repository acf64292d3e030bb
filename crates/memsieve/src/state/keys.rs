//! The keys that seals are made with: the state's own, or those that the caller supplies.

use super::State;
use super::database::{Durability, Session, Turn, params};
use crate::error::{Error, Result};
use crate::seal::{Keyring, SealKey};

impl State {
    /// With supplied keys, the state's own verify nothing. Otherwise a copy of the state could make seals.
    pub fn keyring(&self) -> Result<Keyring> {
        if !self.supplied_keys.is_empty() {
            return Keyring::new(&self.supplied_keys);
        }
        let stored = self.read("SELECT secret FROM keys ORDER BY seq", &[], |mut row| {
            row.bytes()?.try_into().map(SealKey).map_err(|_| Error::state("a key is damaged"))
        })?;
        Keyring::new(&stored)
    }

    /// Refuses a caller who lacks the keys that the state's guards are given. No guard would know its seals.
    pub fn require_keys(&self) -> Result<()> {
        let is_needed = self.read_one("SELECT has_supplied_keys FROM deployment", &[])?.flag()?;
        if is_needed && self.supplied_keys.is_empty() {
            return Err(Error::state(format!(
                "its seals are made with keys from outside; give them, as in {}, \
                 or run `memsieve rotate-key` to go back to the state's own",
                SealKey::VARIABLE
            )));
        }
        Ok(())
    }

    /// Whether the keys outlive this process.
    pub fn has_lasting_keys(&self) -> bool {
        self.database.is_lasting() || !self.supplied_keys.is_empty()
    }

    /// Adds a key, which signs from now on.
    pub fn add_key(&self, key: &SealKey) -> Result<()> {
        if !self.supplied_keys.is_empty() {
            let message = "the keys come from outside; add the new one to the end of that list";
            return Err(Error::Input(message.into()));
        }
        self.write(Turn::Whole, Durability::Synced, |db| {
            db.run("UPDATE deployment SET has_supplied_keys = 0", &[])?;
            insert(db, key)
        })
    }
}

pub(super) fn insert(db: &mut dyn Session, key: &SealKey) -> Result<()> {
    db.run("INSERT INTO keys (secret) VALUES (?1)", params![&key.0[..]])
}
