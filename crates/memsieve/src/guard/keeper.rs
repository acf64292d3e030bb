//! Guards a store that has no room for seals, by keeping them in the state.

use memsieve_plugin::{Entry, Query, Retrieval};

use super::Guard;
use crate::error::Result;
use crate::filtered::PassageVerdict;
use crate::gate::Sealing;
use crate::review::Delivery;
use crate::state::StoreKey;
use crate::verdict::Verdict;

/// A long read stores its new seals after this many memories, so an interruption loses little work.
const MEMORIES_PER_READ: usize = 256;

/// Screens one scope of a store that cannot keep seals. The state keeps them, by a digest of each text.
pub struct SealKeeper {
    guard: Guard,
    store: String,
    scope: Option<String>,
}

impl Guard {
    /// A keeper for the store of this name, which is the `destination` of its entries.
    pub fn seal_keeper(&self, store: &str, scope: Option<&str>) -> SealKeeper {
        let scope = scope.filter(|scope| !scope.is_empty()).map(str::to_owned);
        SealKeeper { guard: self.clone(), store: store.to_owned(), scope }
    }
}

impl SealKeeper {
    /// Screens writes into the store, and keeps the seals of those that are admitted.
    ///
    /// A text that is written again comes with its kept seal, so that does not undo a revocation.
    pub fn check_all(&self, entries: Vec<Entry>) -> Result<Vec<Verdict>> {
        let entries = self.with_seals(entries)?;
        let verdicts = self.guard.check_each(&entries).collect::<Result<Vec<Verdict>>>()?;
        let mut sealed = Vec::new();
        for (entry, verdict) in entries.iter().zip(&verdicts) {
            sealed.extend(verdict.seal.as_deref().map(|seal| (entry.text.as_str(), seal)));
        }
        self.guard.gate().state.keep_seals(self.key(), &sealed)?;
        Ok(verdicts)
    }

    /// Decides which of any number of memories the agent may see, as [`Guard::filter_each`] does.
    ///
    /// One with no current seal is [adopted](Guard::seal_stored): it gets a seal, or is held for review.
    pub fn filter(&self, texts: &[&str], sealing: Sealing) -> Result<Vec<PassageVerdict>> {
        let mut verdicts = Vec::new();
        for texts in texts.chunks(MEMORIES_PER_READ) {
            verdicts.extend(self.guard.gate().filter_kept(self.key(), &self.retrieval(texts)?, sealing)?);
        }
        Ok(verdicts)
    }

    /// Whether a text has a kept seal, and a read would let it through.
    pub fn is_admitted(&self, text: &str) -> Result<bool> {
        let retrieval = self.retrieval(&[text])?;
        if retrieval.passages.iter().any(|passage| passage.seal.is_none()) {
            return Ok(false);
        }
        Ok(self.guard.filter_each(&retrieval)?.passages.iter().all(|passage| passage.kept))
    }

    /// The next entry that was let through for this store. Store it, then [`acknowledge`](Self::acknowledge) it.
    pub fn next_delivery(&self) -> Result<Option<Delivery>> {
        let own_scope = self.scope.as_deref().unwrap_or_default();
        self.guard.review().next_delivery_in(&self.store, |scope| scope == own_scope)
    }

    /// Keeps a delivery's seal, and records that it is in the store.
    pub fn acknowledge(&self, Delivery { held, entry, .. }: &Delivery) -> Result<()> {
        if let Some(seal) = &entry.seal {
            self.guard.gate().state.keep_seals(self.key(), &[(&entry.text, seal)])?;
        }
        self.guard.review().acknowledge(held)
    }

    /// [Forgets](crate::Review::forget) texts of which the store has no copy left, and deletes their seals.
    pub fn forget(&self, texts: &[&str]) -> Result<()> {
        let memories = self.with_seals(texts.iter().copied().map(Entry::new).collect())?;
        self.guard.review().forget(&memories)?;
        self.guard.gate().state.forget_seals(self.key(), texts)
    }

    fn key(&self) -> StoreKey<'_> {
        StoreKey { store: &self.store, scope: self.scope.as_deref() }
    }

    fn retrieval(&self, texts: &[&str]) -> Result<Retrieval> {
        let mut query = Query::new("");
        query.scope.clone_from(&self.scope);
        let passages = self.with_seals(texts.iter().copied().map(Entry::new).collect())?;
        Ok(Retrieval::new(query, passages))
    }

    /// The entries with their kept seals, and with the keeper's store and scope.
    fn with_seals(&self, mut entries: Vec<Entry>) -> Result<Vec<Entry>> {
        let texts = Vec::from_iter(entries.iter().map(|entry| entry.text.as_str()));
        let seals = self.guard.gate().state.kept_seals(self.key(), &texts)?;
        for (entry, seal) in entries.iter_mut().zip(seals) {
            entry.seal = seal;
            entry.scope.clone_from(&self.scope);
            entry.destination = Some(self.store.clone());
        }
        Ok(entries)
    }
}
