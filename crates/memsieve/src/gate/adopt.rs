//! Taking over a store that was filled without memsieve.

use std::sync::Arc;

use memsieve_plugin::{Entry, Finding, Moment, SealStatus};

use super::calibrate::MIN_ENTRIES;
use super::write::{Keys, Occasion, admit};
use super::{Calibration, Gate, Reference};
use crate::engine::Case;
use crate::history::History;
use crate::screening::{Calibrated, Screening};
use crate::seal::Keyring;
use crate::{Action, Result, Verdict};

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
    pub fn adopt(&self, reference: &Reference) -> Result<Adoption> {
        // A store may already hold poison, and must not teach that it is normal.
        let (uncalibrated, keyring) = (self.screening_with(None)?, self.review.keyring()?);
        let mut memories = Vec::new();
        self.progress.task("looking for poison", Some(reference.memories.len() as u64), || {
            reference.memories.iter().try_for_each(|memory| {
                self.progress.advance(1);
                let stored = self.as_stored(memory, &keyring)?;
                let is_clean = !stored.is_settled_against()
                    && !self.judge_stored(&stored, &uncalibrated).chosen_action().stops();
                memories.extend((is_clean && !stored.is_confirmed).then(|| Entry::clone(&stored.entry)));
                Ok::<_, crate::Error>(())
            })
        })?;
        memories.retain(|memory| !memory.text.trim().is_empty());
        let is_enough = memories.len() >= MIN_ENTRIES;
        let Reference { queries, retrievals, scope, .. } = reference;
        let clean = Reference {
            memories,
            queries: queries.clone(),
            retrievals: retrievals.clone(),
            scope: scope.clone(),
        };
        let calibration = is_enough.then(|| self.calibrate(&clean)).transpose()?;
        Ok(Adoption { calibration, ..self.seal_stored(&reference.memories)? })
    }

    pub fn seal_stored(&self, memories: &[Entry]) -> Result<Adoption> {
        let (keyring, mut adoption) = (self.review.keyring()?, Adoption::default());
        self.progress.task("sealing", Some(memories.len() as u64), || {
            memories.iter().try_for_each(|memory| {
                self.progress.advance(1);
                let seal =
                    self.seal_one(&self.as_stored(memory, &keyring)?, &keyring, &mut adoption.stopped)?;
                adoption.seals.push(seal);
                Ok::<_, crate::Error>(())
            })
        })?;
        Ok(adoption)
    }

    fn seal_one(
        &self,
        stored: &Stored,
        keyring: &Keyring,
        stopped: &mut Vec<Verdict>,
    ) -> Result<Option<String>> {
        if stored.is_settled_against() || stored.seal == SealStatus::Current {
            return Ok(None);
        }
        let (entry, screening) = (&stored.entry, self.screening(stored.entry.scope.as_deref())?);
        let mut verdict = self.judge_stored(stored, &screening);
        let Some(hold) = self.hold_for(&verdict, entry, Occasion::Adoption) else {
            admit(&mut verdict, entry, stored.is_confirmed, &screening, keyring);
            return Ok(verdict.seal);
        };
        let keys = Keys::of(entry, &screening, Occasion::Adoption);
        let seal = keyring.seal(entry, verdict.action, &screening.id);
        stopped.push(self.record(entry, verdict, Some(hold), None, &keys)?);
        Ok(Some(seal))
    }

    fn as_stored(&self, memory: &Entry, keyring: &Keyring) -> Result<Stored> {
        let mut entry = self.checked_write(memory)?;
        let (seal, is_confirmed, is_stopped) = match keyring.verify(&entry) {
            Ok(claims) => {
                // A stale baseline is what an adoption may be there to replace.
                let screening = self.screening(entry.scope.as_deref()).ok();
                let status =
                    claims.status(screening.as_ref().map_or("", |screening| &screening.id), &entry.scope);
                (entry.origin, entry.source) = (claims.origin, claims.source);
                (status, claims.is_confirmed, claims.is_stopped)
            }
            Err(status) => (status, false, false),
        };
        Ok(Stored { entry: Arc::new(entry), seal, is_confirmed, is_stopped })
    }

    fn judge_stored(&self, Stored { entry, seal, .. }: &Stored, screening: &Screening) -> Verdict {
        if *seal == SealStatus::Broken {
            let finding =
                Finding::new("broken-seal", 1.0, "its text or seal was changed after it was sealed");
            return self.refusal(entry, Action::Quarantine, "its seal", finding);
        }
        self.refuse_oversize(entry).unwrap_or_else(|| {
            let surroundings = self.surroundings(History::seeded(&screening.seeds, entry));
            // The operator's word stands in for an earlier seal, so that having none is no finding.
            screening.judge_with(Case { entry, moment: Moment::Audit, has_passed: false }, |detectors| {
                Calibrated::inspect_all(detectors, entry, Moment::Audit, SealStatus::Earlier, &surroundings)
            })
        })
    }
}

/// A memory, with the origin and source of its seal if it has a good one.
struct Stored {
    entry: Arc<Entry>,
    seal: SealStatus,
    is_confirmed: bool,
    is_stopped: bool,
}

impl Stored {
    /// Whether it is another scope's, or is a reviewer's to decide. Adoption leaves those alone.
    fn is_settled_against(&self) -> bool {
        self.is_stopped || self.seal == SealStatus::OtherScope
    }
}
