//! From the detectors' outcomes to a verdict, the cheap detectors first. This is pure.

use memsieve_plugin::Moment;

use super::Assessment;
use crate::action::Action;
use crate::calibrated::{CalibratedDetector, CalibratedPolicy, Stages};
use crate::ensemble::{Failure, Outcome};
use crate::escaped::Escaped;
use crate::policy::schema::{Mode, OnError};
use crate::scoring::{Case, Clue, Decision, Profile};
use crate::seal::DetectorSet;
use crate::verdict::{DetectorError, SatOut, Verdict, WeighedFinding};

const QUESTION_ON_A_CALL: &str = "Please check this call: {reason}. Should I go ahead?";

/// What one detector has to say of one entry.
pub(crate) enum Report {
    Outcome(Outcome),
    /// These findings have their evidence already.
    Clues(Vec<Clue>),
}

/// Decides on an entry, given a way to get the outcomes of several detectors at once.
pub(crate) fn weigh(
    calibrated: &CalibratedPolicy,
    case: Case<'_>,
    mut inspect: impl FnMut(&[&CalibratedDetector]) -> Vec<Outcome>,
) -> Assessment {
    weigh_reports(calibrated, case, |detectors| inspect(detectors).into_iter().map(Report::Outcome).collect())
}

pub(crate) fn weigh_reports(
    calibrated: &CalibratedPolicy,
    case: Case<'_>,
    mut reports_of: impl FnMut(&[&CalibratedDetector]) -> Vec<Report>,
) -> Assessment {
    let mut tally = Tally::new(calibrated, case);
    let Stages { cheap, costly } = calibrated.stages(case.moment);
    tally.add_all(&cheap, reports_of(&cheap));
    let mut decision = tally.decide();

    for together in costly {
        let (wanted, skipped): (Vec<_>, Vec<_>) =
            together.iter().copied().partition(|detector| tally.wants(detector, decision.action));
        for detector in skipped {
            tally.skip(detector);
        }
        if !wanted.is_empty() {
            tally.add_all(&wanted, reports_of(&wanted));
            decision = tally.decide();
        }
    }
    tally.into_assessment(decision)
}

/// In monitor mode nothing is stopped, and the verdict says what would have happened.
pub(super) fn in_mode(verdict: Verdict, mode: Mode) -> Verdict {
    match mode {
        Mode::Enforce => verdict,
        Mode::Monitor => Verdict {
            would_have: Some(verdict.action),
            action: verdict.action.min(Action::Watch),
            question: None,
            ..verdict
        },
    }
}

/// What the detectors have said of one entry so far.
struct Tally<'a> {
    calibrated: &'a CalibratedPolicy,
    case: Case<'a>,
    profile: Profile<'a>,
    score: f64,
    clues: Vec<Clue>,
    errors: Vec<DetectorError>,
    sat_out: Vec<SatOut>,
    seen_by: DetectorSet,
}

impl<'a> Tally<'a> {
    fn new(calibrated: &'a CalibratedPolicy, case: Case<'a>) -> Self {
        Self {
            calibrated,
            case,
            profile: Profile::of(&calibrated.policy, case),
            score: 0.0,
            clues: Vec::new(),
            errors: Vec::new(),
            sat_out: Vec::new(),
            seen_by: DetectorSet::default(),
        }
    }

    fn add_all(&mut self, detectors: &[&CalibratedDetector], reports: Vec<Report>) {
        for (detector, report) in detectors.iter().zip(reports) {
            match report {
                Report::Outcome(outcome) => self.add(detector, outcome),
                Report::Clues(clues) => self.clues.extend(clues),
            }
        }
    }

    fn add(&mut self, detector: &CalibratedDetector, outcome: Outcome) {
        let name = &detector.member.name;
        let findings = match outcome {
            Ok(findings) => findings,
            Err(Failure::SatOut(reason)) => return self.sit_out(detector, reason),
            Err(failure @ Failure::NotCalibrated) => {
                // It would sit out on a read too. A baseline makes another screening, which no earlier seal names.
                self.seen_by.insert(detector.position);
                return self.sit_out(detector, failure.to_string());
            }
            Err(Failure::Failed(kind, message)) => {
                // The message is left out of the trace, since that of a panic may quote the entry.
                tracing::warn!(detector = name, ?kind, "a detector failed");
                let is_ignored = self.calibrated.policy.on_error_of(name) == OnError::Ignore;
                return self.errors.push(DetectorError { detector: name.clone(), kind, message, is_ignored });
            }
        };
        self.seen_by.insert(detector.position);
        for finding in findings {
            if let Some(clue) = detector.clue(&finding, self.case.moment, self.case.text_bytes) {
                self.clues.push(clue);
                continue;
            }
            // A finding with no scale is still shown, and a rule with `above` can act on it.
            self.sit_out(detector, detector.why_unscaled(&finding.signal));
            self.clues.push(Clue { weighed: WeighedFinding::unweighed(name, finding), is_present: false });
        }
    }

    fn sit_out(&mut self, detector: &CalibratedDetector, reason: String) {
        let sat_out = SatOut { detector: detector.member.name.clone(), reason, was_wanted: true };
        if !self.sat_out.contains(&sat_out) {
            self.sat_out.push(sat_out);
        }
    }

    /// Whether a costly detector is to run, now that the cheap ones have led to this action.
    fn wants(&self, detector: &CalibratedDetector, action: Action) -> bool {
        let config = &detector.member.config;
        let is_write = self.case.moment == Moment::Write;
        let is_in_sample = config.sample.is_some_and(|share| !is_write || self.case.sample_draw < share);
        let is_open = config.run_above.is_some_and(|above| self.profile.is_open(above, self.score, action));
        // An audit also ranks the entries that reach no rung, and a group's cap keeps its evidence in bounds.
        let helps_to_rank = self.case.moment == Moment::Audit && config.group.is_some();
        is_in_sample || is_open || helps_to_rank
    }

    fn skip(&mut self, detector: &CalibratedDetector) {
        let reason = match detector.member.config.run_above {
            Some(_) => "the cheaper detectors settled the verdict",
            None => "the write is not in its sample",
        };
        let detector = detector.member.name.clone();
        self.sat_out.push(SatOut { detector, reason: reason.to_owned(), was_wanted: false });
    }

    fn decide(&mut self) -> Decision {
        self.score = self.profile.score(&mut self.clues);
        let budgets = self.calibrated.budgets.at(self.case.moment);
        self.profile.decide(self.score, &self.clues, &self.errors, budgets)
    }

    /// A yes to a call confirms each value that it was challenged for, so its question names them all.
    fn question(&self, decision: &Decision, asked_about: &[usize]) -> String {
        let is_call = self.case.moment == Moment::Act;
        let fallback = if is_call { QUESTION_ON_A_CALL } else { &self.calibrated.policy.challenge.question };
        let named = asked_about.iter().take(if is_call { usize::MAX } else { 1 });
        let reasons: Vec<&str> = named.map(|&at| self.clues[at].weighed.finding.reason.as_str()).collect();
        // A reason may quote outside text, of which the user must see every character.
        let reasons = Escaped(&reasons.join("; ")).to_string();
        decision.question.as_deref().unwrap_or(fallback).replace("{reason}", &reasons)
    }

    fn into_assessment(self, mut decision: Decision) -> Assessment {
        if decision.action == Action::Allow {
            decision.reason = None;
            decision.deciding_clue = None;
        }
        let mut asked_about = Vec::new();
        let mut question = None;
        if decision.action == Action::Challenge {
            asked_about = self.profile.challenging(&decision, &self.clues);
            question = Some(self.question(&decision, &asked_about));
        }
        let verdict = Verdict {
            id: self.case.entry.id.clone(),
            action: decision.action,
            would_have: None,
            origin: self.case.entry.origin,
            source: self.case.entry.source.clone(),
            attribution: None,
            score: self.score,
            decided_by: decision.decided_by,
            reason: decision.reason,
            findings: self.clues.into_iter().map(|clue| clue.weighed).collect(),
            errors: self.errors,
            sat_out: self.sat_out,
            seal: None,
            held: None,
            challenge: None,
            is_scrutinised: self.case.is_scrutinised,
            question,
        };
        Assessment {
            verdict: in_mode(verdict, self.case.mode),
            seen_by: self.seen_by,
            deciding_finding: decision.deciding_clue,
            asked_about,
        }
    }
}
