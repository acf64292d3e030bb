//! Judges logged decisions again under another policy. The log has no text, so it weighs the logged findings anew.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use memsieve_plugin::{Entry, Moment};
use serde::Serialize;

use super::Gate;
use super::write::CONFIRMED_BEFORE;
use crate::calibration::Baseline;
use crate::engine::Case;
use crate::ensemble::{Failure, Outcome};
use crate::screening::{Calibrated, Screening, fitted_part};
use crate::state::{LoggedDecision, Scope, Selection};
use crate::{Result, Verdict};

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
    /// The detectors that were left out, because they are new or changed since calibration, and so
    /// the log does not say what they would find.
    pub left_out: BTreeSet<String>,
    /// The costly detectors that would now run on entries for which they were skipped.
    pub unheard: BTreeSet<String>,
}

impl Gate {
    pub fn replay(&self, selection: Selection, mut on_flip: impl FnMut(Flip) -> bool) -> Result<Replay> {
        let (mut replay, mut screenings) = (Replay::default(), BTreeMap::new());
        for logged in self.review.log(selection, None) {
            let logged = logged?;
            if logged.verdict.is_of_host() {
                continue;
            }
            let scope = logged.scope.as_deref();
            let screening = match screenings.entry(self.review.state.baseline_id(scope)?) {
                std::collections::btree_map::Entry::Occupied(known) => known.into_mut(),
                std::collections::btree_map::Entry::Vacant(new) => {
                    new.insert(self.comparable(scope, &mut replay.left_out)?)
                }
            };
            let verdict = judge_again(screening, &logged);
            let unheard = verdict.sat_out.iter().filter(|sat_out| sat_out.reason == UNHEARD);
            replay.unheard.extend(unheard.map(|sat_out| sat_out.detector.clone()));
            replay.replayed += 1;
            let is_same = verdict.chosen_action() == logged.verdict.chosen_action()
                || (logged.verdict.decided_by == CONFIRMED_BEFORE && !verdict.chosen_action().stops());
            if !is_same && !on_flip(Flip { logged, verdict }) {
                break;
            }
        }
        Ok(replay)
    }

    /// The screening without the detectors that the scope's baseline does not fit.
    fn comparable(&self, scope: Scope, left_out: &mut BTreeSet<String>) -> Result<Screening> {
        let (id, bytes) = self.review.state.baseline(scope)?.unzip();
        let baseline = bytes.as_deref().map(Baseline::from_bytes).transpose()?;
        let (mut members, mut fingerprints) = (Vec::new(), Vec::new());
        for (member, fingerprint) in self.members.iter().zip(&self.fingerprints) {
            if baseline
                .as_ref()
                .is_none_or(|baseline| fitted_part(baseline, &member.name, fingerprint).is_ok())
            {
                members.push(Arc::clone(member));
                fingerprints.push(fingerprint.clone());
            } else if member.config.moments.contains(&Moment::Write) {
                left_out.insert(member.name.clone());
            }
        }
        Screening::new(&self.policy, &members, &fingerprints, id.as_deref().zip(baseline.as_ref()))
    }
}

const UNHEARD: &str = "it was skipped when the entry was written";

fn judge_again(screening: &Screening, logged: &LoggedDecision) -> Verdict {
    let (then, mut entry) = (&logged.verdict, Entry::default().origin(logged.origin));
    (entry.id, entry.scope, entry.source) = (then.id.clone(), logged.scope.clone(), logged.source.clone());
    let outcome = |detector: &&Calibrated| -> Outcome {
        let name = &detector.member.name;
        if let Some(error) = then.errors.iter().find(|error| error.detector == *name) {
            return Err(Failure::Failed(error.kind, error.message.clone()));
        }
        if then.sat_out.iter().any(|sat_out| sat_out.detector == *name && !sat_out.was_wanted) {
            return Err(Failure::SatOut(UNHEARD.to_owned()));
        }
        let own = then.findings.iter().filter(|weighed| weighed.detector == *name);
        Ok(own.map(|weighed| weighed.finding.clone()).collect())
    };
    let case =
        Case { is_scrutinised: then.is_scrutinised, text_bytes: logged.text_bytes, ..Case::write(&entry) };
    screening.judge_with(case, |detectors| detectors.iter().map(outcome).collect())
}
