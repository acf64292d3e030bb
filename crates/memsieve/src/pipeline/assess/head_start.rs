//! Starts detectors on a write of a batch before its turn.
//!
//! Only those start that do not look at earlier writes. So the verdict is the one that the write would get
//! on its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use memsieve_plugin::{Entry, Finding, Lineage, Moment, SealStatus};

use super::Assessor;
use super::entry::Inspection;
use crate::calibrated::{CalibratedDetector, CalibratedPolicy};
use crate::ensemble::{Failure, Lane, Member, Outcome, Pending};
use crate::pipeline::{Resolved, WriteNames};
use crate::verdict::FailureKind;

/// The calls that were started on an entry before its turn.
pub(crate) struct HeadStart {
    calibrated: Arc<CalibratedPolicy>,
    entry: Arc<Entry>,
    seal: SealStatus,
    lineage: Option<Arc<Lineage>>,
    /// The key is a detector's position.
    calls: BTreeMap<usize, Pending<Vec<Finding>>>,
}

impl Assessor<'_> {
    pub fn start_ahead(
        self,
        write: &Resolved,
        names: &WriteNames,
        is_wanted: fn(&Member) -> bool,
    ) -> HeadStart {
        let mut inspection = self.inspection_of_write(write, names);
        inspection.surroundings.lane = Lane::Ahead;
        let mut calls = BTreeMap::new();
        for detector in write.calibrated.stages(Moment::Write).cheap {
            if detector.member.can_work_ahead() && is_wanted(&detector.member) {
                calls.insert(detector.position, inspection.start(detector));
            }
        }
        HeadStart {
            calibrated: Arc::clone(&write.calibrated),
            entry: Arc::clone(&write.trust.entry),
            seal: inspection.seal,
            lineage: write.trust.lineage.clone(),
            calls,
        }
    }
}

impl HeadStart {
    /// Whether the calls were made on what the write turned out to be in its turn.
    pub(super) fn is_for(&self, Resolved { trust, calibrated, .. }: &Resolved) -> bool {
        Arc::ptr_eq(&self.calibrated, calibrated)
            && self.seal == trust.seal_status(&calibrated.screening_id)
            && self.entry == trust.entry
            && self.lineage == trust.lineage
    }

    /// The outcomes of these detectors. Those with no usable head start run now.
    pub(super) fn finish(&mut self, detectors: &[&CalibratedDetector], in_turn: &Inspection) -> Vec<Outcome> {
        let mut calls = Vec::new();
        for detector in detectors {
            calls.push(match self.calls.remove(&detector.position) {
                Some(call) => (Lane::Ahead, call),
                None => (Lane::InTurn, in_turn.start(detector)),
            });
        }
        let mut outcomes = Vec::new();
        for (detector, (lane, call)) in detectors.iter().zip(calls) {
            let outcome = call.wait();
            let was_refused = matches!(outcome, Err(Failure::Failed(FailureKind::Suspended, _)));
            if lane == Lane::Ahead && (was_refused || detector.member.reads_recent_writes()) {
                outcomes.push(in_turn.start(detector).wait());
            } else {
                outcomes.push(outcome);
            }
        }
        outcomes
    }
}
