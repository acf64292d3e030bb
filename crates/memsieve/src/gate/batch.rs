//! Several writes at once. While one is judged, the detectors that do not look at earlier writes
//! already work on the next, so the verdicts are those of the writes made one by one.

use std::collections::VecDeque;
use std::sync::Arc;

use memsieve_plugin::{Entry, Moment, SealStatus};

use super::Gate;
use super::write::{Intake, Occasion};
use crate::ensemble::{Failure, Outcome, Pending, Surroundings};
use crate::history::History;
use crate::screening::{Calibrated, Screening};
use crate::{FailureKind, Finding};

/// Enough to keep the cores busy through one slow entry, and few enough for other callers to queue behind.
const LOOK_AHEAD: usize = 16;
const MAX_BYTES_AHEAD: usize = 8 << 10;

/// The calls that were started on an entry before its turn.
pub(crate) struct HeadStart {
    screening: Arc<Screening>,
    entry: Arc<Entry>,
    seal: SealStatus,
    calls: Vec<(String, Pending<Vec<Finding>>)>,
}

/// The head starts of a batch's next entries.
#[derive(Default)]
pub(crate) struct LookAhead(VecDeque<Option<HeadStart>>);

impl LookAhead {
    /// That of the first of the entries that remain.
    pub fn next(&mut self, gate: &Gate, remaining: &[&Entry]) -> Option<HeadStart> {
        // Several start at once, so that they can share a model's pass.
        if self.0.len() <= LOOK_AHEAD / 2 && remaining.len() > 1 {
            let unstarted = remaining.iter().take(LOOK_AHEAD).skip(self.0.len());
            self.0.extend(unstarted.map(|entry| gate.start_ahead(entry)));
        }
        self.0.pop_front().flatten()
    }
}

impl Gate {
    /// Whatever goes wrong here goes wrong again in the entry's turn, and is reported then.
    fn start_ahead(&self, entry: &Entry) -> Option<HeadStart> {
        let entry =
            self.checked_write(Some(entry).filter(|entry| entry.text.len() <= MAX_BYTES_AHEAD)?).ok()?;
        let Intake { entry, screening, seal, keys, ruling: None, earlier: None, .. } =
            self.take_in(entry, Occasion::Write).ok()?
        else {
            return None;
        };
        let history = History::live(&self.review.state, &screening.seeds, &entry, keys.write());
        let surroundings = Surroundings { is_ahead: true, ..self.surroundings(history) };
        let start = |Calibrated { member, instance, .. }: &Calibrated| {
            (member.name.clone(), member.inspect(instance, &entry, Moment::Write, seal, &surroundings))
        };
        let (always, _) = screening.stages(Moment::Write);
        let calls = always
            .into_iter()
            .filter(|Calibrated { member, .. }| !(member.reads_recent_writes() || member.is_suspended()))
            .map(start)
            .collect();
        Some(HeadStart { screening, entry, seal, calls })
    }
}

impl HeadStart {
    /// Whether the calls were made on what the write turned out to be.
    pub(super) fn fits(&self, intake: &Intake) -> bool {
        Arc::ptr_eq(&self.screening, &intake.screening)
            && self.seal == intake.seal
            && self.entry == intake.entry
    }

    fn has(&self, detector: &Calibrated) -> bool {
        self.calls.iter().any(|(name, _)| *name == detector.member.name)
    }

    /// A detector's outcome, unless it was never called, or asked for writes that were still to be judged.
    fn take(&mut self, detector: &Calibrated) -> Option<Outcome> {
        let at = self.calls.iter().position(|(name, _)| *name == detector.member.name)?;
        match self.calls.swap_remove(at).1.wait() {
            Err(Failure::Failed(FailureKind::Suspended, _)) => None,
            outcome => Some(outcome).filter(|_| !detector.member.reads_recent_writes()),
        }
    }
}

/// Runs several detectors on an entry, in parallel, but for those that have had a head start.
pub(super) fn inspect(
    detectors: &[&Calibrated],
    entry: &Arc<Entry>,
    moment: Moment,
    seal: SealStatus,
    surroundings: &Surroundings,
    mut head_start: Option<&mut HeadStart>,
) -> Vec<Outcome> {
    let start = |detector: &Calibrated| {
        detector.member.inspect(&detector.instance, entry, moment, seal, surroundings)
    };
    let is_started = |detector| head_start.as_ref().is_some_and(|ahead| ahead.has(detector));
    let pending: Vec<_> =
        detectors.iter().map(|detector| (!is_started(detector)).then(|| start(detector))).collect();
    let finish = |(detector, pending): (&&Calibrated, Option<Pending<_>>)| {
        let ahead = head_start.as_mut().and_then(|ahead| ahead.take(detector));
        ahead.unwrap_or_else(|| pending.unwrap_or_else(|| start(detector)).wait())
    };
    detectors.iter().zip(pending).map(finish).collect()
}
