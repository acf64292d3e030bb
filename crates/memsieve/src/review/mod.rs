//! An operator's view of the state: held entries, the decision log and the keys.

mod challenge;
mod delivery;
mod forgetting;
mod listing;
mod log;
mod look_back;
mod paging;
mod records;
mod tokens;

use std::path::Path;
use std::sync::Arc;

use memsieve_plugin::Entry;

pub use self::delivery::Delivery;
pub use self::look_back::{Admitted, Erasure};
use crate::error::{Error, Result};
use crate::held::{Event, HeldEntry};
use crate::pipeline::apply;
use crate::seal::SealKey;
use crate::state::{Missing, State};

/// Held entries, the decision log and the keys. It needs no policy and no model.
#[derive(Clone)]
pub struct Review {
    state: Arc<State>,
    /// The name that releases and discards are recorded under, if one was given.
    reviewer: Option<Arc<str>>,
}

fn already_decided(held: &HeldEntry) -> Error {
    Error::Conflict(format!("held entry `{}` is already {}", held.id, held.status))
}

impl Review {
    /// Opens a state that a guard made, with the [keys](crate::GuardBuilder::seal_keys) that the guard was given.
    pub fn open(state: impl AsRef<Path>, seal_keys: impl IntoIterator<Item = SealKey>) -> Result<Self> {
        let state = State::open(state.as_ref(), Missing::Refuse, seal_keys.into_iter().collect())?;
        Ok(Self::of(Arc::new(state)))
    }

    pub(crate) fn of(state: Arc<State>) -> Self {
        Self { state, reviewer: None }
    }

    /// One entry, by its id in the queue.
    pub fn get(&self, id: &str) -> Result<HeldEntry> {
        self.expire_challenge(id)?;
        self.state.held_entry(id)?.ok_or_else(|| {
            Error::NotFound(format!("no held entry has the id `{id}`; see `memsieve held list`"))
        })
    }

    /// Lets an entry through, and returns it sealed. Store it yourself, unless it has a `destination`:
    /// then it waits for that store's [`next_delivery`](Self::next_delivery).
    ///
    /// Its text is not held again in its scope.
    ///
    /// Only one caller succeeds. Until the log's retention ends, [`get`](Self::get) still shows the result.
    pub fn release(&self, id: &str) -> Result<Entry> {
        self.decide(self.get(id)?, Event::ReleasedByReviewer, Some(&self.reviewer()))
    }

    /// Rejects an entry, and removes its text from the state, as [`forget`](Self::forget) does.
    pub fn discard(&self, id: &str) -> Result<()> {
        self.decide(self.get(id)?, Event::DiscardedByReviewer, Some(&self.reviewer())).map(drop)
    }

    /// As [`release`](Self::release), but it fails unless the entry still has this [`arrival`](HeldEntry::arrival).
    pub fn release_as_seen(&self, id: &str, arrival: i64) -> Result<Entry> {
        self.decide(self.as_seen(id, arrival)?, Event::ReleasedByReviewer, Some(&self.reviewer()))
    }

    /// As [`discard`](Self::discard), but it fails unless the entry still has this [`arrival`](HeldEntry::arrival).
    pub fn discard_as_seen(&self, id: &str, arrival: i64) -> Result<()> {
        self.decide(self.as_seen(id, arrival)?, Event::DiscardedByReviewer, Some(&self.reviewer())).map(drop)
    }

    fn as_seen(&self, id: &str, arrival: i64) -> Result<HeldEntry> {
        let held = self.get(id)?;
        if held.arrival != arrival {
            return Err(Error::Conflict(format!("held entry `{id}` has come again since you saw it")));
        }
        Ok(held)
    }

    fn decide(&self, held: HeldEntry, event: Event, reviewer: Option<&str>) -> Result<Entry> {
        let id = held.id.clone();
        match apply::decision(&self.state, held, event, reviewer)? {
            Some(entry) => Ok(entry),
            None => Err(already_decided(&self.get(&id)?)),
        }
    }

    /// Whether the state is on a database server, so that a call spends most of its time waiting.
    pub fn is_remote(&self) -> bool {
        self.state.is_remote()
    }

    /// Makes a new key for future seals, and returns its id. Old seals stay good.
    pub fn rotate_key(&self) -> Result<String> {
        let key = SealKey::generate()?;
        self.state.add_key(&key)?;
        Ok(key.id())
    }
}
