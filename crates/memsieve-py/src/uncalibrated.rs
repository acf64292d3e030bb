//! Says once that a guard screens with no baseline.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use memsieve::{Guard, SatOut};

#[derive(Default)]
pub struct Notice {
    /// It is set once the notice was given, or the deployment was found to have a baseline.
    is_settled: AtomicBool,
    /// Each calibration or adoption in progress holds this for reading.
    calibrating: RwLock<()>,
}

impl Notice {
    /// No notice is given while the result lives, since other threads may screen during a calibration.
    pub fn hold_back(&self) -> RwLockReadGuard<'_, ()> {
        self.calibrating.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// As with the command, a policy whose detectors need no baseline is no cause for it.
    pub fn consider(&self, guard: &Guard, scope: Option<&str>, sat_out: &[SatOut]) {
        let is_any_missed = sat_out.iter().any(|detector| detector.was_wanted);
        if !is_any_missed || self.is_settled.load(Ordering::Relaxed) || self.calibrating.try_write().is_err()
        {
            return;
        }
        // The call has its verdict by now, and a failure here must not lose that.
        match guard.is_calibrated(scope) {
            Ok(false) if !self.is_settled.swap(true, Ordering::Relaxed) => tracing::warn!(
                target: "memsieve",
                "there is no baseline, so the statistical detectors sit out; call `adopt` or `calibrate` with your memories"
            ),
            Ok(true) if guard.is_calibrated(None).unwrap_or(false) => {
                self.is_settled.store(true, Ordering::Relaxed)
            }
            _ => {}
        }
    }
}
