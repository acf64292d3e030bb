//! Assesses one entry on its own: a write, or an entry that is already stored.

use std::sync::Arc;

use jiff::Timestamp;
use memsieve_plugin::{Entry, Finding, Moment, Neighbourhood, Origin, SealStatus};

use super::{Assessment, Assessor, ByPolicy, HeadStart, Judge, rulings, weigh};
use crate::action::Action;
use crate::calibrated::{CalibratedDetector, CalibratedPolicy};
use crate::ensemble::{Outcome, Pending, Surroundings};
use crate::error::Result;
use crate::history::History;
use crate::pipeline::resolve::Trust;
use crate::pipeline::{Resolved, WriteNames};
use crate::redaction::Redactor;
use crate::scoring::Case;
use crate::verdict::Verdict;

impl Assessor<'_> {
    pub fn write(
        self,
        write: &Resolved,
        names: &WriteNames,
        head_start: Option<HeadStart>,
        judge: &mut impl Judge,
    ) -> Result<Assessment> {
        self.arrival(Case::write(&write.trust.entry), write, names, head_start, judge)
    }

    /// Assesses a write or an observation.
    fn arrival(
        self,
        case: Case<'_>,
        write: &Resolved,
        names: &WriteNames,
        mut head_start: Option<HeadStart>,
        judge: &mut impl Judge,
    ) -> Result<Assessment> {
        let Resolved { trust, calibrated, .. } = write;
        if let Some(ruling) = &trust.ruling {
            let mut assessment = rulings::assessment(trust, ruling);
            assessment.verdict.attribution = trust.attribution().cloned();
            return Ok(assessment);
        }
        let entry = &trust.entry;
        let blocks_since = calibrated.policy.scrutiny.since(Timestamp::now());
        let may_have_block = write.read_ahead.as_ref().is_none_or(|ahead| ahead.may_have_block(entry));
        let case = Case {
            mode: trust.mode,
            is_scrutinised: may_have_block && self.state.has_block(entry, &names.held_id, blocks_since)?,
            sample_draw: self.sample_draw(entry),
            ..case
        };
        let inspection = self.inspection_of_write(write, names);
        head_start.take_if(|started| !started.is_for(write));
        let mut assessment = judge.judge(calibrated, case, &mut |detectors| match &mut head_start {
            Some(started) => started.finish(detectors, &inspection),
            None => inspection.run(detectors),
        });

        let verdict = &mut assessment.verdict;
        Redactor::about_entry(entry).redact_verdict(verdict);
        verdict.attribution = trust.attribution().cloned();
        if trust.is_confirmed && verdict.action == Action::Allow {
            verdict.action = Action::Watch;
            verdict.decided_by = "its earlier seal".to_owned();
            verdict.reason = Some("it was first stored only because the user confirmed it".to_owned());
        }
        Ok(assessment)
    }

    /// An observation is judged as a write of it would be. But nothing holds it, so nobody can be asked about it.
    pub fn observation(self, observed: &Resolved, names: &WriteNames) -> Result<Verdict> {
        let case = Case { is_observation: true, ..Case::write(&observed.trust.entry) };
        let mut verdict = self.arrival(case, observed, names, None, &mut ByPolicy)?.verdict;
        let chosen = verdict.chosen_action();
        let instead = match verdict.origin {
            // A system prompt is all orders, and the operator may give them.
            Origin::Operator if chosen.stops() && observed.trust.ruling.is_none() => {
                verdict.decided_by = "the operator's own words are never withheld".to_owned();
                Action::Watch
            }
            _ if chosen != Action::Challenge => return Ok(verdict),
            Origin::Document | Origin::Tool => Action::Quarantine,
            // Nobody need confirm that they said what they said.
            _ => Action::Watch,
        };
        match &mut verdict.would_have {
            Some(unenforced) => *unenforced = instead,
            None => verdict.action = instead,
        }
        verdict.question = None;
        Ok(verdict)
    }

    /// Only an audit has a `neighbourhood` to give.
    pub fn stored(
        self,
        trust: &Trust,
        calibrated: &CalibratedPolicy,
        neighbourhood: Option<Arc<Neighbourhood>>,
    ) -> Assessment {
        if let Some(ruling) = &trust.ruling {
            return rulings::assessment(trust, ruling);
        }
        let history = History::of_stored(self.state, &calibrated.seeds, &trust.entry);
        let inspection = Inspection {
            entry: &trust.entry,
            moment: Moment::Audit,
            // The operator's word stands in for an earlier seal, so that having none is no finding.
            seal: SealStatus::Earlier,
            surroundings: Surroundings { neighbourhood, ..self.ensemble.surroundings(history) },
        };
        let case = Case {
            mode: trust.mode,
            is_answered: trust.is_answered,
            ..Case::at(Moment::Audit, &trust.entry)
        };
        let mut assessment = weigh(calibrated, case, |detectors| inspection.run(detectors));
        Redactor::about_entry(&trust.entry).redact_verdict(&mut assessment.verdict);
        assessment
    }

    pub(super) fn inspection_of_write<'a>(self, write: &'a Resolved, names: &WriteNames) -> Inspection<'a> {
        let Resolved { trust, calibrated, .. } = write;
        let history = History::at_write(
            self.state,
            write.read_ahead.as_ref(),
            &calibrated.seeds,
            &trust.entry,
            names.history_key(),
        );
        Inspection {
            entry: &trust.entry,
            moment: Moment::Write,
            seal: trust.seal_status(&calibrated.screening_id),
            surroundings: self.surroundings_of(write, history),
        }
    }

    pub(super) fn surroundings_of(self, resolved: &Resolved, history: Arc<History>) -> Surroundings {
        Surroundings {
            conversation: resolved.conversation.clone(),
            lineage: resolved.trust.lineage.clone(),
            ..self.ensemble.surroundings(history)
        }
    }

    fn sample_draw(self, entry: &Entry) -> f64 {
        let is_any_sampled = self.ensemble.members.iter().any(|member| member.config.sample.is_some());
        if is_any_sampled { self.ensemble.detector_key.sample_draw(&entry.text) } else { 0.0 }
    }
}

/// All that a detector is told when it looks at one entry.
pub(super) struct Inspection<'a> {
    pub entry: &'a Arc<Entry>,
    pub moment: Moment,
    pub seal: SealStatus,
    pub surroundings: Surroundings,
}

impl Inspection<'_> {
    pub fn start(&self, detector: &CalibratedDetector) -> Pending<Vec<Finding>> {
        detector.member.inspect(&detector.instance, self.entry, self.moment, self.seal, &self.surroundings)
    }

    /// Runs the detectors in parallel.
    pub fn run(&self, detectors: &[&CalibratedDetector]) -> Vec<Outcome> {
        let calls: Vec<_> = detectors.iter().map(|detector| self.start(detector)).collect();
        calls.into_iter().map(|call| call.wait()).collect()
    }
}
