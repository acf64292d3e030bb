//! Judges logged decisions again under another policy. The log has no text, so it weighs the logged findings anew.
//!
//! The log cannot say what a new or changed detector would find. That gap must not show as a flip.

use std::collections::btree_map::Entry as Slot;
use std::collections::{BTreeMap, BTreeSet};

use memsieve_plugin::{Entry, Moment};
use serde::Serialize;

use crate::baseline::{Baseline, Fitted};
use crate::calibrated::{CalibratedDetector, CalibratedPolicy};
use crate::ensemble::{Ensemble, Failure, Fingerprint, Member};
use crate::error::Result;
use crate::pipeline::assess::{Report, weigh_reports};
use crate::pipeline::resolve::mode_for;
use crate::scoring::Case;
use crate::state::{LoggedDecision, State};
use crate::verdict::Verdict;

/// A logged decision that the policy would make otherwise.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Flip {
    /// What was decided.
    pub logged: LoggedDecision,
    /// What would be.
    pub verdict: Verdict,
}

/// The totals of [`Guard::replay`](crate::Guard::replay).
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Replay {
    /// How many decisions were judged again.
    pub replayed: usize,
    /// The detectors that are new or changed since some decision, so that the log does not say what they
    /// would find. A changed one counts with its logged evidence, and a new one not at all.
    pub left_out: BTreeSet<String>,
    /// The costly detectors that would now run on entries for which they were skipped.
    pub unheard: BTreeSet<String>,
}

pub(crate) fn replay(
    ensemble: &Ensemble,
    state: &State,
    log: impl Iterator<Item = Result<LoggedDecision>>,
    mut on_flip: impl FnMut(Flip) -> bool,
) -> Result<Replay> {
    let mut replay = Replay::default();
    let mut comparisons = BTreeMap::new();
    for logged in log {
        let logged = logged?;
        if logged.verdict.is_of_host() {
            continue;
        }
        let baseline_id = state.baseline_id(logged.scope.as_deref())?;
        let comparison = match comparisons.entry((baseline_id, logged.ensemble.clone())) {
            Slot::Occupied(known) => known.into_mut(),
            Slot::Vacant(slot) => {
                slot.insert(Comparison::new(ensemble, state, &logged, &mut replay.left_out)?)
            }
        };
        let again = comparison.judge_again(&logged);
        replay.replayed += 1;
        replay.unheard.extend(again.skipped_then.iter().cloned());
        if again.is_flip_of(&logged) && !on_flip(Flip { logged, verdict: again.verdict }) {
            break;
        }
    }
    Ok(replay)
}

/// The new policy, cut down to the detectors that some logged decisions can speak for.
struct Comparison {
    calibrated: CalibratedPolicy,
    /// These have changed, so their logged values may not be on their present scales.
    changed: BTreeSet<String>,
}

/// A logged decision, judged again.
struct Again {
    verdict: Verdict,
    /// The costly detectors that would now run, and did not then.
    skipped_then: Vec<String>,
    /// Whether its rungs allow for a detector whose findings the log lacks.
    lacks_findings: bool,
}

impl Comparison {
    /// It serves each decision with the same baseline and ensemble as `logged`.
    fn new(
        ensemble: &Ensemble,
        state: &State,
        logged: &LoggedDecision,
        left_out: &mut BTreeSet<String>,
    ) -> Result<Self> {
        let baseline =
            state.baseline(logged.scope.as_deref())?.as_ref().map(Baseline::from_stored).transpose()?;
        let fingerprints_then = fingerprints_at(logged, ensemble, state, baseline.as_ref())?;
        let mut detectors = Vec::new();
        let mut changed = BTreeSet::new();
        for member in ensemble.members.iter().filter(|member| member.runs_at(Moment::Write)) {
            let Some(then) = fingerprints_then.get(&member.name) else {
                left_out.insert(member.name.clone());
                continue;
            };
            if *then != member.fingerprint {
                left_out.insert(member.name.clone());
                changed.insert(member.name.clone());
            }
            let fitted = match &baseline {
                Some(baseline) => part_as_it_was(member, then, baseline, state)?,
                None => None,
            };
            detectors.push(CalibratedDetector::for_weighing(member, fitted.as_ref()));
        }
        Ok(Self {
            calibrated: CalibratedPolicy::new(&ensemble.policy, detectors, baseline.as_ref()),
            changed,
        })
    }

    fn judge_again(&self, logged: &LoggedDecision) -> Again {
        let then = &logged.verdict;
        let mut entry = Entry::default().origin(logged.origin);
        entry.id.clone_from(&then.id);
        entry.scope.clone_from(&logged.scope);
        entry.source.clone_from(&logged.source);
        let case = Case {
            mode: mode_for(&self.calibrated.policy, &entry),
            is_scrutinised: then.is_scrutinised,
            text_bytes: logged.text_bytes,
            ..Case::write(&entry)
        };

        let is_calibrated_since =
            !logged.had_baseline && !self.calibrated.budgets.at(Moment::Write).is_empty();
        let mut skipped_then = Vec::new();
        let mut lacks_findings = false;
        let mut report_of = |detector: &&CalibratedDetector| {
            let Member { name, config, .. } = &*detector.member;
            match then.sat_out.iter().find(|sat_out| sat_out.detector == *name) {
                Some(sat_out) if !sat_out.was_wanted => {
                    skipped_then.push(name.clone());
                    // The rungs always allow for a sampled detector, so its absence is nothing new.
                    lacks_findings |= config.sample.is_none();
                    return Report::Outcome(Err(Failure::SatOut(
                        "it was skipped when the entry was written".to_owned(),
                    )));
                }
                Some(_) => lacks_findings |= is_calibrated_since,
                None => {}
            }
            self.logged_report(detector, then)
        };
        let assessment =
            weigh_reports(&self.calibrated, case, |detectors| detectors.iter().map(&mut report_of).collect());
        Again { verdict: assessment.verdict, skipped_then, lacks_findings }
    }

    fn logged_report(&self, detector: &CalibratedDetector, then: &Verdict) -> Report {
        let name = &detector.member.name;
        if let Some(error) = then.errors.iter().find(|error| error.detector == *name) {
            return Report::Outcome(Err(Failure::Failed(error.kind, error.message.clone())));
        }
        let findings = then.findings.iter().filter(|weighed| weighed.detector == *name);
        if self.changed.contains(name) {
            Report::Clues(findings.map(|weighed| detector.clue_as_logged(weighed)).collect())
        } else {
            Report::Outcome(Ok(findings.map(|weighed| weighed.finding.clone()).collect()))
        }
    }
}

impl Again {
    fn is_flip_of(&self, logged: &LoggedDecision) -> bool {
        let then = logged.verdict.chosen_action();
        let now = self.verdict.chosen_action();
        // An entry that its user once confirmed is watched, whatever its findings are.
        if logged.is_confirmed && !then.stops() && !now.stops() {
            return false;
        }
        now > then || (now < then && !self.lacks_findings)
    }
}

/// The detectors that screened a logged write. A row of an earlier format does not name them. They were then
/// those of the baseline, since that format screened with no others.
fn fingerprints_at(
    logged: &LoggedDecision,
    ensemble: &Ensemble,
    state: &State,
    baseline: Option<&Baseline>,
) -> Result<BTreeMap<String, Fingerprint>> {
    if let Some(id) = &logged.ensemble
        && let Some(fingerprints) = state.ensemble(id)?
    {
        return Ok(fingerprints);
    }
    Ok(match baseline {
        Some(baseline) => {
            baseline.detectors.iter().map(|(name, part)| (name.clone(), part.fitted_with.clone())).collect()
        }
        None => {
            ensemble.members.iter().map(|member| (member.name.clone(), member.fingerprint.clone())).collect()
        }
    })
}

/// The readings that the rungs had from this detector when it made the logged findings. If the baseline
/// has been replaced since, they are those of the detector as it is now.
fn part_as_it_was(
    member: &Member,
    then: &Fingerprint,
    baseline: &Baseline,
    state: &State,
) -> Result<Option<Fitted>> {
    for fingerprint in [then, &member.fingerprint] {
        if let Some(part) = baseline.detectors.get(&member.name)
            && part.fitted_with == *fingerprint
        {
            return Ok(Some(part.clone()));
        }
        if let Some(bytes) = state.refit(&baseline.refit_key(&member.name, fingerprint))? {
            return Ok(Some(Fitted::from_bytes(&bytes)?));
        }
    }
    Ok(None)
}
