//! Calibration: fits each detector to what the operator vouches for, and scores each entry and
//! retrieval with a model that has not seen it.

mod cross_fit;
mod order;
mod reference;
mod refit;
mod report;
mod retrievals;
mod set_aside;

use memsieve_onnx::Progress;

use self::cross_fit::Run;
pub(crate) use self::reference::MIN_ENTRIES;
pub use self::reference::Reference;
use self::reference::Usable;
pub use self::report::{Calibration, DetectorReport, RungReport};
pub use self::set_aside::SetAside;
use crate::calibrated::{CalibratedDetector, CalibratedPolicy};
use crate::ensemble::Ensemble;
use crate::error::{Error, Result};
use crate::state::{State, StoredBaseline};

/// Makes baselines for an ensemble, and joins the ensemble with stored ones.
#[derive(Clone, Copy)]
pub(crate) struct Calibrator<'a> {
    pub ensemble: &'a Ensemble,
    pub state: &'a State,
    pub progress: &'a dyn Progress,
}

/// A baseline that is not yet in force.
pub(crate) struct Candidate {
    pub stored: StoredBaseline,
    pub calibrated: CalibratedPolicy,
    pub report: Calibration,
}

impl Calibrator<'_> {
    /// It stores nothing.
    pub fn fit(self, reference: &Reference) -> Result<Candidate> {
        let _span = tracing::info_span!("calibrate", scope = reference.scope).entered();
        let scope = reference.scope.as_deref().filter(|scope| !scope.is_empty());
        let _room = self.ensemble.models.make_room();
        let Usable { vouched, seeds, set_aside } = self.usable_part(reference, scope)?;
        let run = Run::new(self, vouched, seeds);

        let passages = run.counted_passages().count();
        if !reference.retrievals.is_empty() && passages < MIN_ENTRIES {
            return Err(Error::Input(format!(
                "the retrievals need {MIN_ENTRIES} passages or more, and have {passages}; add some, or leave them out"
            )));
        }

        let fits = run.cross_fit_all()?;
        let mut baseline = run.baseline(&fits, scope)?;
        let stored = baseline.finish()?;
        let mut detectors = Vec::new();
        for member in &self.ensemble.members {
            detectors.push(match baseline.detectors.remove(&member.name) {
                Some(fitted) => CalibratedDetector::fitted(member, fitted)?,
                None => CalibratedDetector::uncalibrated(member),
            });
        }
        let calibrated = CalibratedPolicy::new(&self.ensemble.policy, detectors, Some(&baseline));
        let report = run.report(&calibrated, &fits, set_aside)?;
        Ok(Candidate { stored, calibrated, report })
    }

    pub fn uncalibrated(self) -> CalibratedPolicy {
        let detectors = self.ensemble.members.iter().map(CalibratedDetector::uncalibrated).collect();
        CalibratedPolicy::new(&self.ensemble.policy, detectors, None)
    }
}
