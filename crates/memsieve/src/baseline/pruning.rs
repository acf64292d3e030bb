//! Takes deleted memories out of those that a baseline keeps for refitting.
//!
//! All of a baseline's readings are in the order of the reference that it was made from. So it notes where each
//! remaining memory stood, and a detector that is fitted again puts its readings there.

use std::collections::{BTreeSet, HashMap};

use memsieve_plugin::{Entry, Retrieval, Vouched, text};
use serde::{Deserialize, Serialize};

use super::{Baseline, Fitted, counted_passages};
use crate::digest;
use crate::error::{Error, Result};
use crate::state::{ReferenceFormat, ReferenceMemories, StoredBaseline};
use crate::statistics::Readings;

/// For each kept entry and each counted passage, its position among the baseline's readings.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Positions {
    of_writes: Vec<usize>,
    of_reads: Vec<usize>,
}

pub(crate) struct KeptReference;

impl ReferenceFormat for KeptReference {
    fn memories(&self, stored: &StoredBaseline) -> Option<ReferenceMemories> {
        // A baseline that cannot be read must not keep a memory from being forgotten elsewhere.
        let baseline = Baseline::from_stored(stored).ok()?;
        let Vouched { entries, retrievals } = baseline.kept_reference().ok()??;
        let mut memories = ReferenceMemories::new();
        for entry in entries.iter().chain(retrievals.iter().flat_map(|retrieval| &retrieval.passages)) {
            // These stay in memory, so each has only what a deletion compares.
            let mut memory = Entry::new(text::excerpt(&entry.text)).origin(entry.origin);
            memory.id.clone_from(&entry.id);
            memory.scope.clone_from(&entry.scope);
            memory.destination.clone_from(&entry.destination);
            memories.entry(baseline.digest_of(entry)).or_default().push(memory);
        }
        Some(memories)
    }

    fn without(&self, stored: &StoredBaseline, digests: &BTreeSet<String>) -> Result<Vec<u8>> {
        let mut baseline = Baseline::from_stored(stored)?;
        if let Some(reference) = baseline.kept_reference()? {
            baseline.prune(&reference, digests)?;
        }
        rmp_serde::to_vec_named(&baseline).map_err(Error::state)
    }
}

impl Baseline {
    /// A detector that was fitted on the kept memories, with each reading in its place among the others'.
    pub fn aligned(&self, mut fitted: Fitted) -> Fitted {
        if let Some(positions) = &self.kept_positions {
            fitted.on_writes = spread(fitted.on_writes, &positions.of_writes, self.folds.of_writes.len());
            fitted.on_reads = spread(fitted.on_reads, &positions.of_reads, self.folds.of_reads.len());
        }
        fitted
    }

    fn digest_of(&self, entry: &Entry) -> String {
        digest::of_text(entry.scope.as_deref().or(self.scope.as_deref()).unwrap_or_default(), &entry.text)
    }

    fn prune(&mut self, reference: &Vouched, digests: &BTreeSet<String>) -> Result<()> {
        let before = self.kept_positions.take().unwrap_or_else(|| Positions {
            of_writes: (0..self.folds.of_writes.len()).collect(),
            of_reads: (0..self.folds.of_reads.len()).collect(),
        });
        let is_kept = |entry: &Entry| !digests.contains(&self.digest_of(entry));
        let placed = reference.entries.iter().zip(before.of_writes).filter(|(entry, _)| is_kept(entry));
        let (entries, of_writes) = placed.map(|(entry, position)| (entry.clone(), position)).unzip();
        let retrievals = reference.retrievals.iter().filter_map(|retrieval| kept_part(retrieval, is_kept));
        let pruned = Vouched { entries, retrievals: retrievals.collect() };

        // Most reference scores would lack a detector that is fitted on less, and the rungs would come out too low.
        if pruned.entries.len() * 2 < self.folds.of_writes.len() {
            self.reference = None;
            return Ok(());
        }
        let texts_before = counted_passages(reference).map(|(_, passage)| passage.text.as_str());
        let position_of: HashMap<&str, usize> = texts_before.zip(before.of_reads).collect();
        let of_reads =
            counted_passages(&pruned).filter_map(|(_, passage)| position_of.get(passage.text.as_str()));
        self.kept_positions = Some(Positions { of_writes, of_reads: of_reads.copied().collect() });
        self.keep_reference(&pruned)
    }
}

fn kept_part(retrieval: &Retrieval, is_kept: impl Fn(&Entry) -> bool) -> Option<Retrieval> {
    let positions =
        Vec::from_iter((0..retrieval.passages.len()).filter(|&at| is_kept(&retrieval.passages[at])));
    if positions.is_empty() { None } else { Some(retrieval.select(&positions)) }
}

/// The detector counts as having sat out on each deleted memory.
fn spread(readings: Vec<Option<Readings>>, positions: &[usize], count: usize) -> Vec<Option<Readings>> {
    let mut placed: HashMap<usize, Option<Readings>> = positions.iter().copied().zip(readings).collect();
    (0..count).map(|position| placed.remove(&position).flatten()).collect()
}
