//! An operator's view of the state: held entries, the decision log and the keys.

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use memsieve_plugin::Entry;

use crate::seal::{Keyring, RELEASED};
use crate::state::{LoggedDecision, Sqlite, State};
use crate::{Action, Error, HeldEntry, HeldStatus, Result, SealKey};

/// Held entries, the decision log and the keys. It needs no policy and no model.
#[derive(Clone)]
pub struct Review {
    pub(crate) state: Arc<dyn State>,
    pub(crate) supplied_keys: Vec<SealKey>,
}

impl Review {
    /// Opens a state folder that a guard made, with the [keys](crate::GuardBuilder::seal_keys) that the guard was given.
    pub fn open(folder: impl AsRef<Path>, seal_keys: impl IntoIterator<Item = SealKey>) -> Result<Self> {
        let folder = folder.as_ref();
        if !Sqlite::exists_in(folder) {
            return Err(Error::state(format!(
                "there is none in `{}`; give the folder that screened the writes",
                folder.display()
            )));
        }
        Ok(Self { state: Arc::new(Sqlite::open(folder)?), supplied_keys: seal_keys.into_iter().collect() })
    }

    /// The entries with one of these statuses, oldest first, read a few at a time.
    pub fn list<'a>(&'a self, statuses: &'a [HeldStatus]) -> impl Iterator<Item = Result<HeldEntry>> + 'a {
        const PAGE: usize = 32;
        let next_page = move |page: &Result<Vec<HeldEntry>>| {
            let last = page.as_ref().ok()?.last()?;
            Some(self.state.held(statuses, Some(&last.id), PAGE))
        };
        let pages = std::iter::successors(Some(self.state.held(statuses, None, PAGE)), next_page);
        pages.flat_map(|page| {
            page.map_or_else(|error| vec![Err(error)], |entries| entries.into_iter().map(Ok).collect())
        })
    }

    /// One entry, by its id in the queue.
    pub fn get(&self, id: &str) -> Result<HeldEntry> {
        self.state
            .held_entry(id)?
            .ok_or_else(|| Error::Input(format!("no held entry has the id `{id}`; see `memsieve held list`")))
    }

    /// Takes an entry out of the queue and returns it sealed, for you to store.
    ///
    /// Only one caller succeeds. Until the log's retention ends, [`get`](Self::get) still shows the result.
    pub fn release(&self, id: &str) -> Result<Entry> {
        let mut held = self.get(id)?;
        // A cleared entry passed a screening, and keeps that seal. Nobody has vouched for it.
        held.entry.seal = match held.status {
            HeldStatus::Cleared => held.verdict.seal.clone(),
            _ => Some(self.keyring()?.seal(&held.entry, Action::Allow, RELEASED)),
        };
        self.resolve(held, HeldStatus::Released).map(|held| held.entry)
    }

    /// Rejects an entry, and removes its text and metadata from the queue.
    pub fn discard(&self, id: &str) -> Result<()> {
        let mut held = self.get(id)?;
        held.entry.text.clear();
        held.entry.metadata.take();
        self.resolve(held, HeldStatus::Discarded).map(drop)
    }

    fn resolve(&self, held: HeldEntry, status: HeldStatus) -> Result<HeldEntry> {
        let held = HeldEntry { status, since: Timestamp::now(), ..held };
        if !self.state.resolve(&held)? {
            return Err(Error::Input(format!(
                "held entry `{}` is already {}",
                held.id,
                self.get(&held.id)?.status
            )));
        }
        tracing::info!(held = held.id, status = status.name(), "resolved a held entry");
        Ok(held)
    }

    /// The latest decisions, oldest first.
    pub fn decisions(&self, limit: usize) -> Result<Vec<LoggedDecision>> {
        self.state.decisions(limit)
    }

    /// Makes a new key for future seals, and returns its id. Old seals stay good.
    pub fn rotate_key(&self) -> Result<String> {
        if !self.supplied_keys.is_empty() {
            return Err(Error::Input(
                "the keys come from outside; add the new one to the end of that list".into(),
            ));
        }
        let key = SealKey::generate()?;
        self.state.add_key(&key)?;
        Ok(key.id())
    }

    /// False if the keys were made for this process alone.
    pub(crate) fn has_lasting_key(&self) -> bool {
        self.state.is_lasting() || !self.supplied_keys.is_empty()
    }

    /// Read anew each time, since another process may have rotated the key.
    pub(crate) fn keyring(&self) -> Result<Keyring> {
        Keyring::new(self.state.keys()?, &self.supplied_keys)
    }
}
