//! The second step: the detectors look at an entry, and the policy weighs what they find. Nothing is stored.

mod call;
mod entry;
mod head_start;
mod remembered;
mod retrieval;
mod rulings;
mod weighing;

use std::sync::Arc;

pub(crate) use self::call::{AssessedCall, ResolvedCall};
pub(crate) use self::head_start::HeadStart;
pub(crate) use self::remembered::RememberedFindings;
pub(crate) use self::retrieval::{Passage, View, joined};
pub(crate) use self::weighing::{Report, weigh, weigh_reports};
use crate::calibrated::{CalibratedDetector, CalibratedPolicy};
use crate::ensemble::{Ensemble, Outcome};
use crate::scoring::Case;
use crate::seal::DetectorSet;
use crate::state::State;
use crate::verdict::Verdict;

/// What the host makes of one entry. Its verdict has no seal yet, and no place in the held queue.
pub(crate) struct Assessment {
    pub verdict: Verdict,
    /// The detectors that looked at the text: not those that were skipped, sat out or failed.
    /// It also has those that can look at no text until they are calibrated.
    pub seen_by: DetectorSet,
    /// The position among the verdict's findings of the one that its reason is from.
    pub deciding_finding: Option<usize>,
    /// For a challenge, the positions of all the findings behind it.
    pub asked_about: Vec<usize>,
}

/// Runs an ensemble on resolved entries. It only reads the state, for a scope's history.
#[derive(Clone, Copy)]
pub(crate) struct Assessor<'a> {
    pub ensemble: &'a Ensemble,
    pub state: &'a Arc<State>,
    pub remembered: &'a RememberedFindings,
}

/// Runs some detectors on one entry, in parallel, and gives an outcome for each.
pub(crate) type Inspect<'a> = dyn FnMut(&[&CalibratedDetector]) -> Vec<Outcome> + 'a;

/// Decides which detectors run on an entry, and what follows from their outcomes.
pub(crate) trait Judge {
    fn judge(&mut self, calibrated: &CalibratedPolicy, case: Case<'_>, inspect: &mut Inspect) -> Assessment;
}

/// The judge that does just what the policy says.
pub(crate) struct ByPolicy;

impl Judge for ByPolicy {
    fn judge(&mut self, calibrated: &CalibratedPolicy, case: Case<'_>, inspect: &mut Inspect) -> Assessment {
        weigh(calibrated, case, inspect)
    }
}
