//! Forgets the memories that a store has deleted.

use jiff::Timestamp;
use memsieve_plugin::Entry;

use super::{Erasure, Review};
use crate::baseline::KeptReference;
use crate::error::Result;
use crate::input;
use crate::pipeline::resolve::sealed_standing;
use crate::state::DeletedMemory;

impl Review {
    /// Removes the text of memories that you have deleted from the state. Later writes no longer contradict them.
    /// Each scope has one transaction, so call it again if it fails.
    ///
    /// Give each its `scope` and `text`, and its `seal` if you have it. With the `id` and `destination` that it was
    /// written with, its earlier versions go too. `docs/operating.md` lists what goes and what stays.
    pub fn forget<'a>(&self, memories: impl IntoIterator<Item = &'a Entry>) -> Result<Erasure> {
        let entries = memories.into_iter().map(input::deleted).collect::<Result<Vec<Entry>>>()?;
        if entries.is_empty() {
            return Ok(Erasure { records: 0, is_in_baseline: false });
        }
        let authority = self.state.authority()?;
        let deleted = |entry| DeletedMemory { sealed_as: sealed_standing(&entry, &authority), entry };
        let memories = Vec::from_iter(entries.into_iter().map(deleted));
        let removal = self.state.forget_memories(&memories, &KeptReference, Timestamp::now())?;
        tracing::info!(memories = memories.len(), records = removal.records, "forgot deleted memories");
        Ok(Erasure { records: removal.records, is_in_baseline: removal.is_in_baseline })
    }
}
