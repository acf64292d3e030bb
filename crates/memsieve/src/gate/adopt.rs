//! Taking over a store that was filled without memsieve.

use std::sync::Arc;

use memsieve_plugin::{Entry, Finding, Moment, SealStatus};

use super::calibrate::MIN_ENTRIES;
use super::write::{Keys, Occasion, admit};
use super::{Calibration, Gate, Reference};
use crate::engine::Case;
use crate::history::History;
use crate::screening::Screening;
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
        let memories = self.presumably_honest(&reference.memories)?;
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

    /// A store may already hold poison, and must not teach that it is normal.
    pub(super) fn presumably_honest(&self, memories: &[Entry]) -> Result<Vec<Entry>> {
        let (uncalibrated, keyring, mut honest) =
            (self.screening_with(None)?, self.review.keyring()?, Vec::new());
        self.progress.task("looking for poison", Some(memories.len() as u64), || {
            memories.iter().try_for_each(|memory| {
                self.progress.advance(1);
                let stored = self.as_stored(memory, &keyring)?;
                let is_fit =
                    !(stored.is_settled_against() || stored.is_confirmed || memory.text.trim().is_empty());
                if is_fit && !self.judge_stored(&stored, &uncalibrated).chosen_action().stops() {
                    honest.push(Entry::clone(&stored.entry));
                }
                Ok::<_, crate::Error>(())
            })
        })?;
        Ok(honest)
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
        stopped.push(self.record(entry, verdict, Some(hold), None, &keys, &screening)?);
        Ok(Some(seal))
    }

    pub(super) fn as_stored(&self, memory: &Entry, keyring: &Keyring) -> Result<Stored> {
        let mut entry = self.checked_write(memory)?;
        let claims = keyring.verify(&entry);
        let revocations = self.review.revocations()?;
        let is_revoked = match &claims {
            Ok(claims) => claims.is_revoked(&revocations),
            Err(_) => {
                revocations.iter().any(|revocation| revocation.covers(&entry.scope, &entry.source, None))
            }
        };
        let ruling = self.ruling(&entry, is_revoked, self.review.state.is_vouched(&entry)?);
        let (seal, is_confirmed, is_stopped) = match claims {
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
        Ok(Stored { entry: Arc::new(entry), seal, is_confirmed, is_stopped, ruling })
    }

    pub(super) fn judge_stored(
        &self,
        Stored { entry, seal, ruling, .. }: &Stored,
        screening: &Screening,
    ) -> Verdict {
        if *seal == SealStatus::Broken {
            let finding = Finding::new("broken-seal", 1.0, crate::seal::BROKEN);
            return self.rule(entry, Action::Quarantine, "its seal", finding);
        }
        ruling.clone().unwrap_or_else(|| {
            let surroundings = self.surroundings(History::seeded(&screening.seeds, entry));
            // The operator's word stands in for an earlier seal, so that having none is no finding.
            screening.judge_with(Case::at(Moment::Audit, entry), |detectors| {
                super::batch::inspect(
                    detectors,
                    entry,
                    Moment::Audit,
                    SealStatus::Earlier,
                    &surroundings,
                    None,
                )
            })
        })
    }
}

/// A memory, with the origin and source of its seal if it has a good one.
pub(super) struct Stored {
    pub entry: Arc<Entry>,
    pub seal: SealStatus,
    pub is_confirmed: bool,
    pub is_stopped: bool,
    ruling: Option<Verdict>,
}

impl Stored {
    /// Whether it is another scope's, or is a reviewer's to decide. Adoption leaves those alone.
    fn is_settled_against(&self) -> bool {
        self.is_stopped || self.seal == SealStatus::OtherScope
    }
}
