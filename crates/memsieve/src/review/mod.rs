//! An operator's view of the state: held entries, the decision log and the keys.

mod challenge;
mod delivery;
mod log;
mod look_back;
mod tokens;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use memsieve_plugin::Entry;

pub use self::delivery::Delivery;
pub use self::look_back::{Admitted, Erasure};
use crate::seal::{Keyring, RELEASED};
use crate::state::{Decider, Missing, Selection, State};
use crate::{Action, Error, HeldEntry, HeldStatus, Result, SealKey};

/// Held entries, the decision log and the keys. It needs no policy and no model.
#[derive(Clone)]
pub struct Review {
    pub(crate) state: Arc<State>,
    pub(crate) supplied_keys: Vec<SealKey>,
}

fn already_decided(held: &HeldEntry) -> Error {
    Error::Conflict(format!("held entry `{}` is already {}", held.id, held.status))
}

/// The items of one page after another, each fetched given the last item so far. An error ends them.
fn paged<T: Clone>(fetch: impl Fn(Option<&T>) -> Result<Vec<T>>) -> impl Iterator<Item = Result<T>> {
    let (mut page, mut last, mut has_failed) = (Vec::new().into_iter(), None, false);
    std::iter::from_fn(move || {
        if page.len() == 0 && !has_failed {
            match fetch(last.as_ref()) {
                Ok(next) => (last, page) = (next.last().cloned(), next.into_iter()),
                Err(error) => {
                    has_failed = true;
                    return Some(Err(error));
                }
            }
        }
        page.next().map(Ok)
    })
    .fuse()
}

impl Review {
    /// Opens a state that a guard made, with the [keys](crate::GuardBuilder::seal_keys) that the guard was given.
    pub fn open(state: impl AsRef<Path>, seal_keys: impl IntoIterator<Item = SealKey>) -> Result<Self> {
        let state = Arc::new(State::open(state.as_ref(), Missing::Refuse)?);
        Ok(Self { state, supplied_keys: seal_keys.into_iter().collect() })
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
        paged(move |last: Option<&HeldEntry>| {
            self.expire_challenges()?;
            self.state.held(statuses, &selection, last.map(|last| &*last.id).or(after), 32)
        })
    }

    /// How many entries have each status.
    pub fn counts(&self) -> Result<BTreeMap<HeldStatus, usize>> {
        self.expire_challenges()?;
        self.state.held_counts()
    }

    /// One entry, by its id in the queue.
    pub fn get(&self, id: &str) -> Result<HeldEntry> {
        self.expire_challenges()?;
        self.state.held_entry(id)?.ok_or_else(|| {
            Error::NotFound(format!("no held entry has the id `{id}`; see `memsieve held list`"))
        })
    }

    /// Lets an entry through, and returns it sealed. Store it yourself, unless it has a `destination`:
    /// then it waits for that store's [`next_delivery`](Self::next_delivery).
    ///
    /// Its text is then vouched for in its scope, and is not held there again.
    ///
    /// Only one caller succeeds. Until the log's retention ends, [`get`](Self::get) still shows the result.
    pub fn release(&self, id: &str) -> Result<Entry> {
        let mut held = self.undecided(id)?;
        // A cleared entry passed a screening, and keeps that seal. Nobody has vouched for it.
        held.entry.seal = match held.status {
            HeldStatus::Cleared => held.verdict.seal.clone(),
            _ => Some(self.keyring()?.seal(&held.entry, Action::Allow, RELEASED)),
        };
        let status = HeldStatus::once_let_through(&held.entry);
        self.decide(held, status, Decider::Reviewer)
    }

    /// Rejects an entry, and removes its text, context and metadata from the queue.
    pub fn discard(&self, id: &str) -> Result<()> {
        self.reject(self.undecided(id)?, Decider::Reviewer)
    }

    fn undecided(&self, id: &str) -> Result<HeldEntry> {
        let held = self.get(id)?;
        if HeldStatus::UNDECIDED.contains(&held.status) { Ok(held) } else { Err(already_decided(&held)) }
    }

    fn reject(&self, mut held: HeldEntry, by: Decider) -> Result<()> {
        held.entry.text.clear();
        held.entry.metadata.take();
        (held.entry.context, held.entry.vector) = (None, None);
        self.decide(held, HeldStatus::Discarded, by).map(drop)
    }

    fn decide(&self, mut held: HeldEntry, status: HeldStatus, by: Decider) -> Result<Entry> {
        if !self.advance(&mut held, status, by)? {
            return Err(already_decided(&self.get(&held.id)?));
        }
        Ok(held.entry)
    }

    /// Returns false if somebody else moved the entry on first.
    fn advance(&self, held: &mut HeldEntry, status: HeldStatus, by: Decider) -> Result<bool> {
        let from = std::mem::replace(&mut held.status, status);
        // A delivered entry keeps the time of its seal, by which a revocation finds it.
        if from != HeldStatus::Approved {
            held.since = Timestamp::now();
        }
        let has_moved = self.state.advance(held, from, by)?;
        if has_moved {
            tracing::info!(held = held.id, status = status.name(), ?by, "a held entry moved on");
        }
        Ok(has_moved)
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
