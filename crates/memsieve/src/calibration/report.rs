//! What calibration tells the operator.

use std::sync::Arc;

use memsieve_plugin::{Figure, Moment};
use schemars::JsonSchema;
use serde::Serialize;

use super::SetAside;
use super::cross_fit::{CrossFit, CrossFits, Run};
use crate::action::Action;
use crate::calibrated::{CalibratedDetector, CalibratedPolicy};
use crate::ensemble::Failure;
use crate::error::{Error, Result};
use crate::pipeline::assess::weigh;
use crate::scoring::{Case, Profile};

/// What calibration learned.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Calibration {
    /// How many of the memories were used.
    pub entries: usize,
    /// How many of the queries were kept.
    pub queries: usize,
    /// How many clean retrievals were used, whether given or made.
    pub retrievals: usize,
    /// The policy's ladder, as scores.
    pub rungs: Vec<RungReport>,
    /// The score above which a retrieved passage is dropped.
    pub drop: Option<RungReport>,
    /// The memories and passages that were not used, since they look harmful.
    pub set_aside: Vec<SetAside>,
    /// The ids, or else the positions from 1, of the memories that were used, and that the whole policy would
    /// stop as new writes. If they are poison, remove them and calibrate again.
    pub would_stop: Vec<String>,
    /// What each detector has to say.
    pub detectors: Vec<DetectorReport>,
}

/// One rung of the ladder.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct RungReport {
    /// Its action.
    pub action: Action,
    /// The score above which it applies.
    pub score: f64,
    /// The share of honest entries that the policy allows to reach it.
    pub budget: Option<f64>,
    /// The share that holds without any assumption. It is above the budget when there are too few
    /// entries, and the score then rests on the detectors' stated scales.
    pub promise: Option<f64>,
}

/// One detector's part in a calibration.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct DetectorReport {
    /// Its name in the policy.
    pub name: String,
    /// Why it took no part, if it did not.
    pub sat_out: Option<String>,
    /// Its own figures.
    pub figures: Vec<Figure>,
}

impl Run<'_> {
    pub(super) fn report(
        &self,
        calibrated: &CalibratedPolicy,
        fits: &CrossFits,
        set_aside: Vec<SetAside>,
    ) -> Result<Calibration> {
        let mut detectors = Vec::new();
        for detector in &calibrated.detectors {
            if let Some(fit) = fits.get(&detector.member.name) {
                detectors.push(self.describe(detector, fit)?);
            }
        }
        Ok(Calibration {
            entries: self.reference.entries.len(),
            queries: self.seeds.queries.len(),
            retrievals: self.reference.retrievals.len(),
            rungs: rungs(calibrated, Moment::Write),
            drop: rungs(calibrated, Moment::Read).pop(),
            set_aside,
            would_stop: self.would_stop(calibrated, fits),
            detectors,
        })
    }

    fn would_stop(&self, calibrated: &CalibratedPolicy, fits: &CrossFits) -> Vec<String> {
        let mut ids = Vec::new();
        for (position, entry) in self.reference.entries.iter().enumerate() {
            let held_out = |detector: &&CalibratedDetector| match fits.get(&detector.member.name) {
                Some(fit) => fit.writes[position].clone(),
                // It needs more than an entry, so it finds nothing here.
                None => Ok(Vec::new()),
            };
            let assessment =
                weigh(calibrated, Case::write(entry), |detectors| detectors.iter().map(held_out).collect());
            if assessment.verdict.action.stops() {
                ids.extend(entry.id.clone());
            }
        }
        ids
    }

    fn describe(&self, detector: &CalibratedDetector, fit: &CrossFit) -> Result<DetectorReport> {
        let name = detector.member.name.clone();
        let outcomes = || fit.writes.iter().chain(&fit.reads);
        let has_findings = outcomes().flatten().any(|findings| !findings.is_empty());
        if !has_findings && let Some(reason) = outcomes().find_map(|outcome| outcome.as_ref().err()) {
            return Ok(DetectorReport { name, sat_out: Some(reason.to_string()), figures: Vec::new() });
        }
        let first_seen = fit.writes.iter().position(Result::is_ok).unwrap_or_default();
        let surroundings = self.surroundings_of_entry(first_seen);
        // It gets the time for a kibibyte of text for each entry.
        let work_bytes = self.reference.entries.len() << 10;
        let instance = Arc::clone(&detector.instance);
        let figures =
            match detector.member.start(work_bytes, surroundings, move |host| instance.report(host)).wait() {
                Ok(figures) => figures,
                Err(Failure::SatOut(_) | Failure::NotCalibrated) => Vec::new(),
                Err(failure) => return Err(Error::detector(&name, failure)),
            };
        Ok(DetectorReport { name, sat_out: None, figures })
    }
}

fn rungs(calibrated: &CalibratedPolicy, moment: Moment) -> Vec<RungReport> {
    let profile = Profile::base(&calibrated.policy, moment);
    let budgets = calibrated.budgets.at(moment);
    let rung = |(action, score): (Action, f64)| {
        let budget = profile.ladder[&action].budget;
        RungReport { action, score, budget, promise: budget.map(|budget| budgets.promise_for(budget)) }
    };
    profile.thresholds(budgets).into_iter().map(rung).collect()
}
