//! Joins an ensemble with a stored baseline, which other detectors may have made.
//!
//! A change never stops the screening. A detector that is new or changed is fitted again from what the
//! baseline was made from. If that cannot be done, it runs uncalibrated.

use std::sync::Arc;

use memsieve_plugin::{Need, Vouched};

use super::Calibrator;
use super::cross_fit::Run;
use crate::baseline::{Baseline, Fitted};
use crate::calibrated::{CalibratedDetector, CalibratedPolicy, ChangedDetector};
use crate::ensemble::Member;
use crate::error::{Error, Result};
use crate::history::Seeds;
use crate::state::StoredBaseline;

impl Calibrator<'_> {
    pub fn join(self, stored: &StoredBaseline) -> Result<CalibratedPolicy> {
        let mut baseline = Baseline::from_stored(stored)?;
        let mut detectors = Vec::new();
        let mut changes = Vec::new();
        for member in &self.ensemble.members {
            let cause = match as_calibrated(member, baseline.detectors.remove(&member.name)) {
                Ok(detector) => {
                    detectors.push(detector);
                    continue;
                }
                Err(cause) => cause,
            };
            let (detector, why_uncalibrated) = match self.refit(member, &baseline)? {
                Ok(detector) => (detector, None),
                Err(why) => (CalibratedDetector::uncalibrated(member), Some(why)),
            };
            let change = ChangedDetector { detector: member.name.clone(), cause, why_uncalibrated };
            if change.why_uncalibrated.is_some() {
                tracing::warn!(scope = baseline.scope, "{change}");
            }
            detectors.push(detector);
            changes.push(change);
        }
        let mut calibrated = CalibratedPolicy::new(&self.ensemble.policy, detectors, Some(&baseline));
        calibrated.changes = changes;
        Ok(calibrated)
    }

    /// The inner error says why the detector cannot be fitted again. The outer one is the state's.
    fn refit(self, member: &Arc<Member>, baseline: &Baseline) -> Result<Result<CalibratedDetector, String>> {
        let key = baseline.refit_key(&member.name, &member.fingerprint);
        let fitted = match self.state.refit(&key)? {
            Some(bytes) => Fitted::from_bytes(&bytes)?,
            None => match self.fit_again(member, baseline) {
                Ok(fitted) => {
                    self.state.put_refit(&baseline.id, &key, &fitted.to_bytes()?)?;
                    tracing::warn!(
                        scope = baseline.scope,
                        "`{}` is new or changed, and was fitted again from the baseline's memories",
                        member.name
                    );
                    fitted
                }
                Err(error) => return Ok(Err(error.to_string())),
            },
        };
        Ok(CalibratedDetector::fitted(member, fitted).map_err(|error| error.to_string()))
    }

    fn fit_again(self, member: &Member, baseline: &Baseline) -> Result<Fitted> {
        let Some(reference) = baseline.kept_reference()? else {
            return Err(Error::Input("the baseline does not hold the memories that it was made from".into()));
        };
        if member.bare.needs.contains(&Need::Retriever) && !self.has_vectors_in_space(&reference) {
            return Err(Error::Input("the baseline's memories have no vectors from this retriever".into()));
        }
        let seeds = Seeds { queries: baseline.queries[..].into(), limits: self.ensemble.policy.history };
        let _room = self.ensemble.models.make_room();
        let run = Run::new(self, reference, seeds);
        let task = format!("fitting {} again", member.name);
        let fit = self.progress.task(&task, Some(run.steps_per_detector()), || run.cross_fit(member))?;
        Ok(baseline.aligned(run.part_of(member, &fit)))
    }

    fn has_vectors_in_space(self, reference: &Vouched) -> bool {
        let is_in_space = |vector| self.ensemble.caller_vectors.is_in_space(vector);
        reference.entries.iter().all(|entry| entry.vector.as_ref().is_some_and(is_in_space))
    }
}

/// The detector with its own part of the baseline, or else why that part does not fit it.
fn as_calibrated(member: &Arc<Member>, part: Option<Fitted>) -> Result<CalibratedDetector, String> {
    if member.needs_more_than_an_entry() {
        return Ok(CalibratedDetector::uncalibrated(member));
    }
    let Some(part) = part else { return Err("it is new".to_owned()) };
    if let Some(changed) = member.fingerprint.change_from(&part.fitted_with) {
        return Err(format!("its {changed} changed"));
    }
    CalibratedDetector::fitted(member, part).map_err(|_| "it cannot read what it learned".to_owned())
}
