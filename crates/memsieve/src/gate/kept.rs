//! The path of a read from a store whose seals the state keeps. It adopts what has no current seal, so
//! that each text is screened once.

use memsieve_plugin::{Retrieval, SealStatus};

use super::Gate;
use crate::error::Result;
use crate::filtered::PassageVerdict;
use crate::pipeline::apply;
use crate::pipeline::assess::{ByPolicy, View};
use crate::state::StoreKey;

/// Which memories get a seal when they are read without a current one, and pass an adoption's screening.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sealing {
    /// Those that the read lets through. A policy that drops whatever has no seal goes on dropping it.
    IfKept,
    /// All of them, so that such a policy can take over a store that already holds memories.
    Always,
}

impl Gate {
    /// The passages must come with their kept seals.
    pub fn filter_kept(
        &self,
        key: StoreKey,
        retrieval: &Retrieval,
        sealing: Sealing,
    ) -> Result<Vec<PassageVerdict>> {
        let read = self.resolve_read(retrieval, View::OneByOne)?;
        let filtered = self.assess_read(&read, &mut ByPolicy);
        // While a detector fails, an adoption would put the whole store into the held queue.
        let can_adopt = filtered.errors.iter().all(|error| error.is_ignored);

        let mut renewed = retrieval.clone();
        let mut new_seals = Vec::new();
        for (position, verdict) in filtered.passages.iter().enumerate() {
            // A revoked memory keeps its seal, so that undoing the revocation brings it back.
            let is_ruled_on = read.passages[position].trust.ruling.is_some();
            if !can_adopt || is_ruled_on || verdict.seal == SealStatus::Current {
                continue;
            }
            let stored = self.resolve_stored(&retrieval.passages[position])?;
            let assessment = self.assessor().stored(&stored.trust, &stored.calibrated, None);
            let adopted = apply::adoption(&self.state, &self.ensemble, &stored, assessment)?;
            let is_wanted = verdict.kept || adopted.stopped.is_some() || sealing == Sealing::Always;
            if is_wanted && let Some(seal) = adopted.seal {
                renewed.passages[position].seal = Some(seal.clone());
                new_seals.push((retrieval.passages[position].text.as_str(), seal));
            }
        }
        if new_seals.is_empty() {
            self.apply_read(&read, &filtered)?;
            return Ok(filtered.passages);
        }
        let sealed = Vec::from_iter(new_seals.iter().map(|(text, seal)| (*text, seal.as_str())));
        self.state.keep_seals(key, &sealed)?;
        // Reading again under the new seals gives the answer that every later read will give.
        Ok(self.filter(&renewed, View::OneByOne)?.passages)
    }
}
