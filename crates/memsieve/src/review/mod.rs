//! An operator's view of the state: held entries, the decision log and the keys.

mod challenge;
mod delivery;
mod forgetting;
mod log;
mod look_back;
mod paging;
mod tokens;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use memsieve_plugin::Entry;

pub use self::delivery::Delivery;
pub use self::look_back::{Admitted, Erasure};
use self::paging::paged;
use crate::error::{Error, Result};
use crate::held::{Event, HeldEntry, HeldStatus};
use crate::pipeline::apply;
use crate::seal::SealKey;
use crate::selection::Selection;
use crate::state::{Matching, Missing, State};

/// Held entries, the decision log and the keys. It needs no policy and no model.
#[derive(Clone)]
pub struct Review {
    state: Arc<State>,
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
        Self { state }
    }

    /// The entries with one of these statuses, oldest first, read a few at a time.
    pub fn list<'a>(&'a self, statuses: &'a [HeldStatus]) -> impl Iterator<Item = Result<HeldEntry>> + 'a {
        self.select(statuses, Selection::default(), None)
    }

    /// Those of them that are selected, starting after the one with the id `after`.
    pub fn select<'a>(
        &'a self,
        statuses: &'a [HeldStatus],
        selection: Selection,
        after: Option<&'a str>,
    ) -> impl Iterator<Item = Result<HeldEntry>> + 'a {
        self.select_by(statuses, selection, Matching::Record, after)
    }

    fn select_by<'a>(
        &'a self,
        statuses: &'a [HeldStatus],
        selection: Selection,
        matching: Matching,
        after: Option<&'a str>,
    ) -> impl Iterator<Item = Result<HeldEntry>> + 'a {
        paged(move |last: Option<&HeldEntry>| {
            self.expire_challenges()?;
            self.state.held(statuses, &selection, matching, last.map(|last| &*last.id).or(after), 32)
        })
    }

    /// How many entries have each status.
    pub fn counts(&self) -> Result<BTreeMap<HeldStatus, usize>> {
        self.state.held_counts(Timestamp::now())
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
        self.decide(self.get(id)?, Event::ReleasedByReviewer)
    }

    /// Rejects an entry, and removes its text from the state, as [`forget`](Self::forget) does.
    pub fn discard(&self, id: &str) -> Result<()> {
        self.decide(self.get(id)?, Event::DiscardedByReviewer).map(drop)
    }

    fn decide(&self, held: HeldEntry, event: Event) -> Result<Entry> {
        let id = held.id.clone();
        match apply::decision(&self.state, held, event)? {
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
