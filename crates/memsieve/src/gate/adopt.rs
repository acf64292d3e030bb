//! The path of entries that are already in a store, which was filled without memsieve.

use std::sync::Arc;

use jiff::Timestamp;
use memsieve_plugin::{Entry, SealStatus};

use super::Gate;
use crate::calibration::{Calibration, MIN_ENTRIES, Reference};
use crate::error::Result;
use crate::input;
use crate::pipeline::resolve::{self, Arrival, Ruling, Trust};
use crate::pipeline::{Resolved, apply};
use crate::state::EntryFacts;
use crate::verdict::Verdict;

/// The result of [`Guard::adopt`](crate::Guard::adopt).
#[derive(Debug, Clone, Default, serde::Serialize)]
#[non_exhaustive]
pub struct Adoption {
    /// `None` if the baseline was left as it was, as when there are fewer than ten memories to learn from.
    pub calibration: Option<Calibration>,
    /// For each memory, the seal to store with it, unless it keeps the one that it has. The seal of
    /// a stopped memory makes reads drop it.
    pub seals: Vec<Option<String>>,
    /// The verdicts of the stopped ones, which are now in the held queue.
    pub stopped: Vec<Verdict>,
}

impl Gate {
    pub fn adopt(&self, store: &Reference) -> Result<Adoption> {
        let calibration = self.calibrate_on_stored(store)?;
        Ok(Adoption { calibration, ..self.seal_stored(&store.memories)? })
    }

    pub fn calibrate_on_stored(&self, store: &Reference) -> Result<Option<Calibration>> {
        let memories = self.presumably_honest(&store.memories)?;
        if memories.len() < MIN_ENTRIES {
            return Ok(None);
        }
        let reference = Reference {
            memories,
            queries: store.queries.clone(),
            retrievals: store.retrievals.clone(),
            scope: store.scope.clone(),
        };
        self.calibrate(&reference).map(Some)
    }

    /// A store may already hold poison, and must not teach that it is normal.
    pub fn presumably_honest(&self, memories: &[Entry]) -> Result<Vec<Entry>> {
        let uncalibrated = self.calibrator().uncalibrated();
        self.progress.task("looking for poison", Some(memories.len() as u64), || {
            let mut honest = Vec::new();
            for memory in memories {
                self.progress.advance(1);
                let (trust, _) = self.trust_of_stored(memory)?;
                if trust.is_confirmed || memory.text.trim().is_empty() {
                    continue;
                }
                if !self.assessor().stored(&trust, &uncalibrated, None).verdict.chosen_action().stops() {
                    honest.push(Arc::unwrap_or_clone(trust.entry));
                }
            }
            Ok(honest)
        })
    }

    pub fn seal_stored(&self, memories: &[Entry]) -> Result<Adoption> {
        self.progress.task("sealing", Some(memories.len() as u64), || {
            let mut adoption = Adoption::default();
            for memory in memories {
                self.progress.advance(1);
                let stored = self.resolve_stored(memory)?;
                if keeps_its_seal(&stored) {
                    adoption.seals.push(None);
                    continue;
                }
                let assessment = self.assessor().stored(&stored.trust, &stored.calibrated, None);
                let adopted = apply::adoption(&self.state, &self.ensemble, &stored, assessment)?;
                adoption.seals.push(adopted.seal);
                adoption.stopped.extend(adopted.stopped);
            }
            Ok(adoption)
        })
    }

    pub fn resolve_stored(&self, memory: &Entry) -> Result<Resolved> {
        let (trust, facts) = self.trust_of_stored(memory)?;
        let calibrated = self.calibrated_by_id(trust.entry.scope.as_deref(), &facts.baseline_id)?;
        Ok(Resolved {
            trust,
            calibrated,
            authority: facts.authority,
            conversation: None,
            read_ahead: None,
            quota: None,
        })
    }

    /// This loads no baseline, since an adoption may be there to replace one that cannot be read.
    fn trust_of_stored(&self, memory: &Entry) -> Result<(Trust, EntryFacts)> {
        let mut entry = input::entry(&self.ensemble.policy, memory)?;
        entry.scope = resolve::scope_of_stored(&entry, &*self.state.authority()?);
        let facts = self.state.entry_facts(&entry, Timestamp::now())?;
        let arrival = Arrival::Stored { is_text_released: facts.is_released };
        Ok((resolve::resolve(entry, arrival, &self.ensemble.policy, &facts.authority), facts))
    }
}

/// Whether a stored entry is another scope's, is a reviewer's to decide, or has a seal that cannot be bettered.
pub(crate) fn keeps_its_seal(Resolved { trust, calibrated, .. }: &Resolved) -> bool {
    match trust.ruling {
        _ if trust.is_stopped() => true,
        Some(Ruling::ForeignSeal) => true,
        Some(Ruling::Revoked { .. }) => false,
        _ => trust.seal_status(&calibrated.screening_id) == SealStatus::Current,
    }
}
