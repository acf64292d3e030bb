//! Keeps what the detectors saw, so that it can be judged again under other weights with no model.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use memsieve_plugin::{Entry, Moment};
use parking_lot::Mutex;

use super::Gate;
use crate::calibration::Baseline;
use crate::engine::Case;
use crate::ensemble::{self, Failure, Member, Outcome};
use crate::policy::schema::Schema;
use crate::screening::{Calibrated, Screening};
use crate::{Error, Result, Verdict};

/// What a guard's verdicts are for.
pub(super) enum Purpose {
    Live,
    /// As live, and all findings are kept here until they are taken.
    Recorded(Mutex<Vec<Recording>>),
    /// Nothing is stored, so later verdicts are as if this one had not been asked for.
    Preview,
}

/// What every detector saw of one entry or passage, even the costly ones that its verdict did not need.
#[derive(Debug, Clone)]
pub struct Recording {
    pub(super) entry: Entry,
    moment: Moment,
    has_passed: bool,
    is_scrutinised: bool,
    lot: f64,
    outcomes: BTreeMap<String, Outcome>,
}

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
pub struct Rejudge(Screening);

impl Rejudge {
    /// The verdict that the changed ensemble gives on the same findings.
    pub fn judge(&self, recording: &Recording) -> Verdict {
        let Recording { entry, moment, has_passed, is_scrutinised, lot, outcomes } = recording;
        let recorded = |detector: &&Calibrated| {
            let absent = || Err(Failure::SatOut("it was not recorded".to_owned()));
            outcomes.get(&detector.member.name).cloned().unwrap_or_else(absent)
        };
        let case = Case {
            has_passed: *has_passed,
            is_scrutinised: *is_scrutinised,
            lot: *lot,
            ..Case::at(*moment, entry)
        };
        self.0.judge_with(case, |detectors| detectors.iter().map(recorded).collect())
    }
}

impl Recording {
    /// A failure is an error here, whatever `on_error` says: an entry held for one was not caught.
    pub(super) fn complete(self) -> Result<Self> {
        for (detector, outcome) in &self.outcomes {
            if let Err(Failure::Failed(_, message)) = outcome {
                let name = self.entry.id.as_deref().unwrap_or("an entry with no id");
                return Err(ensemble::failed(detector, format!("on `{name}`: {message}")));
            }
        }
        Ok(self)
    }
}

impl Gate {
    pub(super) fn is_preview(&self) -> bool {
        matches!(self.purpose, Purpose::Preview)
    }

    /// [`Screening::judge_with`], keeping a recording if this guard is for that.
    pub(super) fn judge_with(
        &self,
        screening: &Screening,
        case: Case<'_>,
        mut inspect: impl FnMut(&[&Calibrated]) -> Vec<Outcome>,
    ) -> Verdict {
        let Purpose::Recorded(recordings) = &self.purpose else { return screening.judge_with(case, inspect) };
        let heard = RefCell::new(BTreeMap::new());
        let mut listen = |detectors: &[&Calibrated]| {
            let outcomes = inspect(detectors);
            let names = detectors.iter().map(|detector| detector.member.name.clone());
            heard.borrow_mut().extend(names.zip(outcomes.iter().cloned()));
            outcomes
        };
        let verdict = screening.judge_with(case, &mut listen);
        // Under other weights, the verdict may be open where it is now settled.
        let is_skipped = |Calibrated { member, .. }: &&Calibrated| {
            member.config.moments.contains(&case.moment) && !heard.borrow().contains_key(&member.name)
        };
        listen(&screening.detectors.iter().filter(is_skipped).collect::<Vec<_>>());

        let Case { entry, moment, has_passed, is_scrutinised, lot, .. } = case;
        recordings.lock().push(Recording {
            entry: entry.clone(),
            moment,
            has_passed,
            is_scrutinised,
            lot,
            outcomes: heard.take(),
        });
        verdict
    }

    pub(super) fn take_recordings(&self) -> Vec<Recording> {
        match &self.purpose {
            Purpose::Recorded(recordings) => std::mem::take(&mut recordings.lock()),
            Purpose::Live | Purpose::Preview => Vec::new(),
        }
    }

    pub(super) fn reweighed(
        &self,
        change: &Reweighing,
        baseline: Option<(&str, &Baseline)>,
    ) -> Result<Rejudge> {
        let (mut members, mut fingerprints) = (Vec::new(), Vec::new());
        for (member, fingerprint) in self.members.iter().zip(&self.fingerprints) {
            if let Some(member) = change.applied_to(member)? {
                members.push(member);
                fingerprints.push(fingerprint.clone());
            }
        }
        let policy = Arc::new(change.policy_from(&self.policy)?);
        Screening::new(&policy, &members, &fingerprints, baseline).map(Rejudge)
    }
}

impl Reweighing {
    fn applied_to(&self, member: &Arc<Member>) -> Result<Option<Arc<Member>>> {
        match self {
            Self::Without(name) if *name == member.name => Ok(None),
            Self::Only(name) => (*name == member.name).then(|| member.ungated()).transpose(),
            Self::Weights(_) | Self::Without(_) => Ok(Some(Arc::clone(member))),
        }
    }

    fn policy_from(&self, current: &Schema) -> Result<Schema> {
        let mut policy = current.clone();
        let unknown = |name| Error::Input(format!("the policy runs no detector `{name}`"));
        match self {
            Self::Weights(weights) => {
                for (name, &weight) in weights {
                    policy.detectors.get_mut(name).ok_or_else(|| unknown(name))?.weight = weight;
                }
            }
            Self::Without(name) => {
                policy.detectors.get_mut(name).ok_or_else(|| unknown(name))?.enabled = false
            }
            Self::Only(name) => policy.detectors.get_mut(name).ok_or_else(|| unknown(name))?.shadow = false,
        }
        Ok(policy)
    }
}
