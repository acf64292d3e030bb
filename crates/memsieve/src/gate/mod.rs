//! One loaded policy on one state. It fetches what the pipeline needs, and leads each kind of call through it.
//!
//! A [`Guard`](crate::Guard) has one gate in force, and replaces it whole on a reload.

mod act;
mod adopt;
mod batch;
mod conversation;
mod kept;
mod observe;
mod read;
mod rescreen;
mod write;

use std::sync::Arc;

use memsieve_onnx::Progress;
use parking_lot::{FairMutex, FairMutexGuard};
use quick_cache::sync::Cache;

pub use self::adopt::Adoption;
pub(crate) use self::adopt::keeps_its_seal;
pub(crate) use self::batch::LookAhead;
pub use self::kept::Sealing;
use crate::calibrated::CalibratedPolicy;
use crate::calibration::{Calibration, Calibrator, Reference};
use crate::ensemble::Ensemble;
use crate::error::Result;
use crate::lineage::Reader;
use crate::pipeline::assess::{Assessor, RememberedFindings};
use crate::state::{Scope, State, StoredBaseline};

/// The number of baselines that are kept ready.
const CACHED_BASELINES: usize = 256;

/// A call with more text than this may take a second or more.
const LONG_BYTES: usize = 64 << 10;

pub(crate) struct Gate {
    pub ensemble: Arc<Ensemble>,
    pub state: Arc<State>,
    pub progress: Arc<dyn Progress>,
    reader: Reader,
    /// The key is a baseline's id, so that one that another process has made is noticed.
    calibrated: Cache<Option<String>, Arc<CalibratedPolicy>>,
    remembered: RememberedFindings,
    long_call: FairMutex<()>,
}

impl Gate {
    pub fn new(ensemble: Arc<Ensemble>, state: Arc<State>, progress: Arc<dyn Progress>) -> Self {
        Self {
            reader: Reader::new(Arc::clone(&ensemble.models), ensemble.policy.conversations.max_bytes),
            ensemble,
            state,
            progress,
            calibrated: Cache::new(CACHED_BASELINES),
            remembered: RememberedFindings::default(),
            long_call: FairMutex::default(),
        }
    }

    pub fn assessor(&self) -> Assessor<'_> {
        Assessor { ensemble: &self.ensemble, state: &self.state, remembered: &self.remembered }
    }

    pub fn calibrator(&self) -> Calibrator<'_> {
        Calibrator { ensemble: &self.ensemble, state: &self.state, progress: &*self.progress }
    }

    pub fn calibrate(&self, reference: &Reference) -> Result<Calibration> {
        let candidate = self.calibrator().fit(reference)?;
        self.put_in_force(&candidate.stored, Arc::new(candidate.calibrated))?;
        Ok(candidate.report)
    }

    /// Stores a baseline. `calibrated` is this gate's policy, joined with it.
    pub fn put_in_force(&self, baseline: &StoredBaseline, calibrated: Arc<CalibratedPolicy>) -> Result<()> {
        self.calibrated.insert(Some(baseline.id.clone()), calibrated);
        self.state.put_baseline(baseline)
    }

    /// The policy, joined with the scope's own baseline or else with the deployment's.
    pub fn calibrated(&self, scope: Scope) -> Result<Arc<CalibratedPolicy>> {
        self.calibrated_by_id(scope, &self.state.baseline_id(scope)?)
    }

    fn calibrated_by_id(&self, scope: Scope, baseline_id: &Option<String>) -> Result<Arc<CalibratedPolicy>> {
        if let Some(calibrated) = self.calibrated.get(baseline_id) {
            return Ok(calibrated);
        }
        // The baseline may have been replaced since its id was read.
        let stored = self.state.baseline(scope)?;
        let baseline_id = stored.as_ref().map(|stored| stored.id.clone());
        self.calibrated.get_or_insert_with(&baseline_id, || match &stored {
            Some(stored) => self.calibrator().join(stored).map(Arc::new),
            None => Ok(Arc::new(self.calibrator().uncalibrated())),
        })
    }

    /// Long texts take turns, so that however many arrive they hold one thread of each detector.
    fn turn_if_long(&self, bytes: usize) -> Option<FairMutexGuard<'_, ()>> {
        if bytes > LONG_BYTES { Some(self.long_call.lock()) } else { None }
    }
}
