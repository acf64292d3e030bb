//! Changes to an ensemble that can be tried on recordings.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Recording;
use crate::baseline::Baseline;
use crate::calibrated::{CalibratedDetector, CalibratedPolicy};
use crate::ensemble::{Ensemble, Member};
use crate::error::{Error, Result};
use crate::policy::schema::{self, Schema};
use crate::verdict::Verdict;

/// A change to the ensemble that needs no detector to run again.
#[derive(Debug, Clone, PartialEq)]
pub enum Reweighing {
    /// These detectors get these weights.
    Weights(BTreeMap<String, f64>),
    /// This detector is left out.
    Without(String),
    /// This detector alone runs, and counts even if it is costly or in shadow mode.
    Only(String),
}

/// A changed ensemble, with its false-alarm budgets turned into scores afresh.
pub struct Rejudge(CalibratedPolicy);

impl Rejudge {
    pub(super) fn new(ensemble: &Ensemble, change: &Reweighing, baseline: Option<&Baseline>) -> Result<Self> {
        let policy = Arc::new(change.policy_from(&ensemble.policy)?);
        let mut detectors = Vec::new();
        for member in ensemble.members.iter().filter_map(|member| change.applied_to(member)) {
            let fitted = baseline.and_then(|baseline| baseline.detectors.get(&member.name));
            detectors.push(CalibratedDetector::for_weighing(&member, fitted));
        }
        Ok(Self(CalibratedPolicy::new(&policy, detectors, baseline)))
    }

    /// The verdict that the changed ensemble gives on the same findings.
    pub fn judge(&self, recording: &Recording) -> Verdict {
        recording.judge(&self.0)
    }
}

impl Reweighing {
    fn applied_to(&self, member: &Arc<Member>) -> Option<Arc<Member>> {
        match self {
            Self::Without(name) if *name == member.name => None,
            Self::Only(name) if *name == member.name => Some(Arc::new(on_every_entry(member))),
            Self::Only(_) => None,
            Self::Weights(_) | Self::Without(_) => Some(Arc::clone(member)),
        }
    }

    fn policy_from(&self, current: &Schema) -> Result<Schema> {
        let mut policy = current.clone();
        match self {
            Self::Weights(weights) => {
                for (name, &weight) in weights {
                    config_of(&mut policy, name)?.weight = weight;
                }
            }
            Self::Without(name) => config_of(&mut policy, name)?.enabled = false,
            Self::Only(name) => config_of(&mut policy, name)?.shadow = false,
        }
        Ok(policy)
    }
}

fn config_of<'a>(policy: &'a mut Schema, name: &str) -> Result<&'a mut schema::Detector> {
    policy
        .detectors
        .get_mut(name)
        .ok_or_else(|| Error::Input(format!("the policy runs no detector `{name}`")))
}

/// With no other detector beside it, a costly one could never reach its `run_above`.
fn on_every_entry(member: &Member) -> Member {
    let mut member = member.clone();
    member.config.run_above = None;
    member.config.sample = None;
    member
}
