//! What follows from an entry's seal and labels: its ruling, its mode, and which detectors it is spared.

use memsieve_plugin::{Attribution, Entry, Moment, Origin, SealStatus};

use super::{Arrival, Ruling, Seal, Trust, claimed, may_see, mode_for};
use crate::calibrated::CalibratedDetector;
use crate::policy::schema::{Mode, Schema};
use crate::seal::{Clearance, Verification};

impl Trust {
    pub(super) fn find_ruling(
        &self,
        arrival: Arrival,
        verification: &Verification,
        revocation: Option<String>,
        policy: &Schema,
    ) -> Option<Ruling> {
        // A write is screened as a new entry, and the policy weighs a bad seal on it like any other finding.
        let is_write = matches!(arrival, Arrival::Write { .. });
        let has_released_seal = matches!(self.seal, Seal::Good(Clearance::Released));
        match self.seal {
            Seal::Void(SealStatus::Broken) if !is_write => return Some(Ruling::BrokenSeal),
            Seal::Void(SealStatus::OtherScope) if !is_write => return Some(Ruling::ForeignSeal),
            _ => {}
        }
        if let Arrival::Read(retrieval) = arrival
            && !may_see(retrieval, self.entry.scope.as_deref())
        {
            return Some(Ruling::OutOfScope);
        }
        if let Some(revocation) = revocation {
            return Some(Ruling::Revoked { revocation });
        }
        let is_stopped = match arrival {
            Arrival::Write { .. } => false,
            Arrival::Read(_) => {
                claimed(verification).is_some_and(|claims| claims.clearance == Clearance::Stopped)
            }
            // Under an unknown key there may be no held entry to release, so an adoption judges it afresh.
            Arrival::Stored { .. } => self.is_stopped(),
        };
        if is_stopped {
            return Some(Ruling::Stopped);
        }
        match arrival {
            Arrival::Write { is_text_released: true, .. } => return Some(Ruling::Released),
            Arrival::Stored { is_text_released } if is_text_released || has_released_seal => {
                return Some(Ruling::Released);
            }
            // A released passage may be of any size. It still goes to the detectors that only reads have.
            Arrival::Read(_) if has_released_seal => return None,
            _ => {}
        }
        let bytes = self.entry.text.len();
        let limit = policy.limits.max_entry_bytes;
        if bytes > limit { Some(Ruling::TooLarge { bytes, limit }) } else { None }
    }

    /// A read's mode is that of the scope that reads, wherever its passages are from.
    pub(super) fn find_mode(&self, arrival: Arrival, policy: &Schema) -> Mode {
        let Arrival::Read(retrieval) = arrival else { return mode_for(policy, &self.entry) };
        let mut labels = Entry::default();
        labels.scope.clone_from(&retrieval.query.scope);
        // A refused passage's word on its own origin and source can make the mode stricter, and no milder.
        if self.ruling.is_some() && mode_for(policy, &labels) == Mode::Enforce {
            return Mode::Enforce;
        }
        labels.origin = self.entry.origin;
        labels.source.clone_from(&self.entry.source);
        mode_for(policy, &labels)
    }

    pub fn attribution(&self) -> Option<&Attribution> {
        self.lineage.as_ref()?.attribution.as_ref()
    }

    /// The origin of a memory from a store. Nothing protects a store's labels, so only a seal makes it more than outside.
    pub fn origin_of_memory(&self) -> Origin {
        match self.seal {
            Seal::Void(_) if !self.entry.origin.is_outside() => Origin::Document,
            _ => self.entry.origin,
        }
    }

    /// Whether an adoption has stopped it, whatever else is wrong with it.
    pub fn is_stopped(&self) -> bool {
        matches!(self.seal, Seal::Good(Clearance::Stopped))
    }

    /// Whether it once passed a screening, so that a detector's failure on a read need not withhold it.
    pub fn has_passed(&self) -> bool {
        matches!(self.seal, Seal::Good(Clearance::Passed { .. } | Clearance::Released))
    }

    /// What its seal shows, where this is the screening in force for its scope.
    pub fn seal_status(&self, screening_id: &str) -> SealStatus {
        match &self.seal {
            Seal::Void(status) => *status,
            Seal::Good(Clearance::Released) => SealStatus::Current,
            Seal::Good(Clearance::Passed { screening, .. }) if screening == screening_id => {
                SealStatus::Current
            }
            Seal::Good(_) => SealStatus::Earlier,
        }
    }

    /// Whether its seal speaks for a detector, so that a read need not run that on its text again.
    pub fn is_spared(&self, detector: &CalibratedDetector, screening_id: &str) -> bool {
        match &self.seal {
            Seal::Good(Clearance::Passed { screening, seen_by }) => {
                screening == screening_id && seen_by.contains(detector.position)
            }
            // The reviewer has overruled whatever could have stopped the entry.
            Seal::Good(Clearance::Released) => {
                detector.member.runs_at(Moment::Write) || detector.member.runs_at(Moment::Audit)
            }
            _ => false,
        }
    }
}
