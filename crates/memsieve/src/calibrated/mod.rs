//! A policy joined with a baseline: the scales and rungs that an entry is judged by.

mod change;
mod detector;
mod honest_scores;

use std::collections::BTreeMap;
use std::sync::Arc;

use memsieve_plugin::Moment;

pub use self::change::ChangedDetector;
pub(crate) use self::detector::CalibratedDetector;
use crate::baseline::Baseline;
use crate::digest;
use crate::history::Seeds;
use crate::policy::schema::{Isolation, Schema};
use crate::statistics::{Budgets, ByMoment};

pub(crate) struct CalibratedPolicy {
    /// This id names the policy, the detectors, their models and the baseline together. Seals carry it.
    pub screening_id: String,
    pub policy: Arc<Schema>,
    pub seeds: Seeds,
    pub budgets: ByMoment<Budgets>,
    /// A seal names these by their positions here.
    pub detectors: Vec<CalibratedDetector>,
    /// The detectors that the baseline was not made with.
    pub changes: Vec<ChangedDetector>,
}

impl CalibratedPolicy {
    pub fn new(
        policy: &Arc<Schema>,
        mut detectors: Vec<CalibratedDetector>,
        baseline: Option<&Baseline>,
    ) -> Self {
        for (position, detector) in detectors.iter_mut().enumerate() {
            detector.position = position;
        }
        let seed_queries = baseline.map_or(&[][..], |baseline| &baseline.queries);
        let mut calibrated = Self {
            screening_id: screening_id(policy, &detectors, baseline),
            policy: Arc::clone(policy),
            seeds: Seeds { queries: seed_queries.into(), limits: policy.history },
            budgets: ByMoment::new(|_| Budgets::new(Vec::new())),
            detectors,
            changes: Vec::new(),
        };
        if let Some(baseline) = baseline {
            calibrated.budgets =
                ByMoment::new(|moment| honest_scores::budgets(&calibrated, &baseline.folds, moment));
        }
        calibrated
    }

    /// Whether a write's score is above those of nine in ten reference entries, if there are any.
    pub fn is_unusual(&self, score: f64) -> Option<bool> {
        let budgets = self.budgets.at(Moment::Write);
        if budgets.is_empty() { None } else { Some(score > budgets.score_for(0.1)) }
    }

    pub fn stages(&self, moment: Moment) -> Stages<'_> {
        let running = self.detectors.iter().filter(|detector| detector.member.runs_at(moment));
        let (mut costly, cheap): (Vec<_>, _) =
            running.partition(|detector| detector.member.config.is_costly());
        costly.sort_by(|a, b| a.threshold().total_cmp(&b.threshold()));
        let costly = costly.chunk_by(|a, b| a.threshold() == b.threshold()).map(Vec::from).collect();
        Stages { cheap, costly }
    }
}

/// The detectors of one moment.
pub(crate) struct Stages<'a> {
    /// These run on every entry.
    pub cheap: Vec<&'a CalibratedDetector>,
    /// These run only on an open verdict, or on a sample. Those with one `run_above` form a group. The
    /// lower groups come first, and what they find counts towards the score that wakes the later ones.
    pub costly: Vec<Vec<&'a CalibratedDetector>>,
}

fn screening_id(policy: &Schema, detectors: &[CalibratedDetector], baseline: Option<&Baseline>) -> String {
    // What is logged, and where models and detectors run, does not change what an entry has passed.
    let mut deciding = policy.clone();
    deciding.log = Default::default();
    deciding.challenge = Default::default();
    deciding.conversations = Default::default();
    deciding.mcp = Default::default();
    deciding.models = Default::default();
    for config in deciding.detectors.values_mut() {
        config.path = None;
        config.isolation = Isolation::Thread;
        config.memory_mb = None;
    }
    // An audit must arrive at a guard's id, though it runs more detectors and may change their settings.
    let mut sealing = BTreeMap::new();
    for CalibratedDetector { member, fitted, .. } in detectors {
        if !member.needs_more_than_an_entry() {
            sealing.insert(&member.name, (&member.fingerprint, fitted.is_some()));
        }
    }
    deciding.detectors.retain(|name, _| sealing.contains_key(name));
    let baseline_id = baseline.map(|baseline| &baseline.id);
    digest::of_value(&(deciding, sealing, baseline_id))[..24].to_owned()
}
