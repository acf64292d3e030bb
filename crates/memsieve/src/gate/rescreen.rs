//! The path of an entry that was held because a detector failed, once the detectors work again.

use jiff::Timestamp;
use memsieve_plugin::{Lineage, Moment};

use super::Gate;
use super::write::span_of;
use crate::error::Result;
use crate::held::HeldEntry;
use crate::lineage::Traced;
use crate::pipeline::assess::ByPolicy;
use crate::pipeline::{WriteNames, apply};
use crate::verdict::Verdict;

/// A backlog drains by this many with each write, so that no one caller waits for all of it.
const RESCREENINGS_PER_WRITE: usize = 4;

impl Gate {
    pub(super) fn rescreen_waiting(&self) -> Result<()> {
        for _ in 0..RESCREENINGS_PER_WRITE {
            let can_screen = |verdict: &Verdict| self.moment_to_repeat(verdict).is_some();
            let Some(held) = self.state.claim_waiting(Timestamp::now(), can_screen)? else { break };
            if self.rescreen(&held)?.has_counted_errors() {
                break;
            }
        }
        Ok(())
    }

    /// The moment at which this policy runs every detector that the entry waits for.
    ///
    /// Another process's policy may lack such a detector, and then cannot clear the entry.
    fn moment_to_repeat(&self, verdict: &Verdict) -> Option<Moment> {
        let runs_all_at = |&moment: &Moment| {
            let runs = |name: &str| self.ensemble.member(name).is_some_and(|member| member.runs_at(moment));
            verdict.counted_errors().all(|error| runs(&error.detector))
        };
        [Moment::Write, Moment::Audit].into_iter().find(runs_all_at)
    }

    fn rescreen(&self, held: &HeldEntry) -> Result<Verdict> {
        // The entry has its attributed origin by now, and its conversation may have moved on.
        let lineage = Lineage { attribution: held.verdict.attribution.clone(), displaced: None };
        let known = Traced { lineage, ancestors: held.grounds.ancestors.clone() };
        let mut write = self.resolve_write_as(&held.entry, Some(known))?;
        write.names = WriteNames::of_held(&held.id, &held.entry);
        let _span = span_of(&held.entry).entered();
        let assessment = match self.moment_to_repeat(&held.verdict) {
            Some(Moment::Audit) => {
                self.assessor().stored(&write.resolved.trust, &write.resolved.calibrated, None)
            }
            _ => self.assess_write(&write, None, &mut ByPolicy)?,
        };
        apply::rescreening(&self.state, &self.ensemble, &write.resolved, &write.names, assessment)
    }
}
