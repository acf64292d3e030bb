//! What calibration tells the operator.

use std::collections::BTreeMap;
use std::sync::Arc;

use memsieve_plugin::{Figure, Moment};
use schemars::JsonSchema;
use serde::Serialize;

use super::cross_fit::{CrossFit, Run};
use crate::engine::{Case, Profile};
use crate::ensemble::{self, Failure};
use crate::screening::{Calibrated, Screening};
use crate::{Action, Result};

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
    /// The ids, or else the positions from 1, of the memories that the whole policy would stop as new
    /// writes. If they are poison, remove them and calibrate again.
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
    /// entries, and the score then comes from a fitted tail.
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
    pub(super) fn report(&self, screening: &Screening, fitted: &[CrossFit]) -> Result<Calibration> {
        let entries = &self.vouched.entries;
        let by_name: BTreeMap<&str, &CrossFit> =
            self.gate.members.iter().map(|member| member.name.as_str()).zip(fitted).collect();
        let is_stopped = |&at: &usize| {
            let outcome = |detector: &&Calibrated| by_name[detector.member.name.as_str()].writes[at].clone();
            screening
                .judge_with(Case::write(&entries[at]), |detectors| detectors.iter().map(outcome).collect())
                .chosen_action()
                .stops()
        };
        let detectors =
            screening.detectors.iter().zip(fitted).map(|(detector, fit)| self.describe(detector, fit));
        Ok(Calibration {
            entries: entries.len(),
            queries: self.seeds.queries.len(),
            retrievals: self.vouched.retrievals.len(),
            rungs: self.rungs(screening, Moment::Write),
            drop: self.rungs(screening, Moment::Read).pop(),
            would_stop: (0..entries.len())
                .filter(is_stopped)
                .filter_map(|at| entries[at].id.clone())
                .collect(),
            detectors: detectors.collect::<Result<_>>()?,
        })
    }

    fn rungs(&self, screening: &Screening, moment: Moment) -> Vec<RungReport> {
        let (profile, budgets) = (Profile::base(&self.gate.policy, moment), screening.budgets.at(moment));
        let rung = |(action, score): (Action, f64)| {
            let budget = profile.ladder[&action].budget;
            RungReport { action, score, budget, promise: budget.map(|budget| budgets.promise_for(budget)) }
        };
        profile.thresholds(budgets).into_iter().map(rung).collect()
    }

    fn describe(
        &self,
        Calibrated { member, instance, .. }: &Calibrated,
        fit: &CrossFit,
    ) -> Result<DetectorReport> {
        let name = member.name.clone();
        let outcomes = || fit.writes.iter().chain(&fit.reads);
        let has_findings = outcomes().flatten().any(|findings| !findings.is_empty());
        if let Some(reason) = outcomes().find_map(|outcome| outcome.as_ref().err()).filter(|_| !has_findings)
        {
            return Ok(DetectorReport { name, sat_out: Some(reason.to_string()), figures: Vec::new() });
        }
        let at = fit.writes.iter().position(Result::is_ok).unwrap_or_default();
        let (instance, work_bytes) = (Arc::clone(instance), self.vouched.entries.len() << 10);
        let figures = match member
            .start(work_bytes, &self.surroundings_of_entry(at), move |host| instance.report(host))
            .wait()
        {
            Err(Failure::SatOut(_)) => Vec::new(),
            figures => figures.map_err(|failure| ensemble::failed(&name, failure))?,
        };
        Ok(DetectorReport { name, sat_out: None, figures })
    }
}
