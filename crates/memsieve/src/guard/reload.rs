//! Changing the policy of a live guard.

use std::sync::Arc;

use super::builder::screens_entries;
use super::{Guard, InForce, PolicyChoice};
use crate::calibration::{Calibration, Reference};
use crate::ensemble::Loaded;
use crate::error::Result;
use crate::gate::Gate;
use crate::policy::Policy;

impl Guard {
    /// Puts another policy in force, and has the state remember it. Calls in progress finish under the old one.
    ///
    /// A detector that is new or changed is first fitted again from each baseline's memories, while the old
    /// policy keeps screening. On any error the old policy stays.
    pub fn reload(&self, policy: &Policy) -> Result<()> {
        self.reload_with(policy, &[]).map(drop)
    }

    /// Calibrates another policy on each reference while the old one keeps screening, then puts
    /// the policy and those baselines in force together.
    pub fn reload_with(&self, policy: &Policy, references: &[Reference]) -> Result<Vec<Calibration>> {
        let registry = self.0.registry.lock();
        let old = self.gate();
        let loaded =
            Loaded::new(policy, &registry, screens_entries, Some(&old.ensemble.models), &*old.progress)?;
        let ensemble = loaded.with_key(old.ensemble.detector_key.clone())?;
        let new = Gate::new(Arc::new(ensemble), Arc::clone(&old.state), Arc::clone(&old.progress));

        let mut baselines = Vec::new();
        let mut calibrations = Vec::new();
        for reference in references {
            let candidate = new.calibrator().fit(reference)?;
            baselines.push(candidate.stored);
            calibrations.push(candidate.report);
        }
        for scope in new.state.calibrated_scopes()? {
            if baselines.iter().all(|baseline| baseline.scope != scope) {
                new.calibrated(scope.as_deref())?;
            }
        }

        let mut in_force = self.0.in_force.write();
        let reloaded = InForce { gate: Arc::new(new), policy: policy.clone(), choice: PolicyChoice::Given };
        reloaded.deploy(&baselines)?;
        *in_force = reloaded;
        drop(in_force);
        tracing::info!("reloaded the policy");
        Ok(calibrations)
    }
}
