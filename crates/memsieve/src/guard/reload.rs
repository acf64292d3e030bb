//! Changing the policy of a live guard.

use std::sync::Arc;

use super::Guard;
use crate::gate::{Calibration, Gate};
use crate::{Policy, Reference, Result};

impl Guard {
    /// Puts another policy in force. Calls in progress finish under the old one.
    ///
    /// On any error the old policy stays. That includes a policy that a stored baseline does not fit,
    /// as when it adds a detector: give that to [`reload_with`](Self::reload_with).
    pub fn reload(&self, policy: &Policy) -> Result<()> {
        self.reload_with(policy, &[]).map(drop)
    }

    /// Calibrates another policy on each reference while the old one keeps screening, then puts
    /// the policy and those baselines in force together.
    pub fn reload_with(&self, policy: &Policy, references: &[Reference]) -> Result<Vec<Calibration>> {
        let (registry, old) = (self.0.registry.lock(), self.gate());
        let new = Gate::open(policy, &registry, Some(&old.models), &old.progress, || Ok(old.review.clone()))?;
        let candidates = references.iter().map(|reference| new.fit(reference)).collect::<Result<Vec<_>>>()?;
        let (baselines, calibrations): (Vec<_>, _) =
            candidates.into_iter().map(|candidate| (candidate.baseline, candidate.calibration)).unzip();
        for scope in old.review.state.calibrated_scopes()? {
            if baselines.iter().all(|baseline| baseline.scope != scope) {
                new.screening(scope.as_deref())?;
            }
        }

        let mut in_force = self.0.gate.write();
        new.review.state.put_baselines(&baselines)?;
        *in_force = Arc::new(new);
        drop(in_force);
        tracing::info!("reloaded the policy");
        Ok(calibrations)
    }
}
