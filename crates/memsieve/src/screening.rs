//! A policy joined with a baseline: all that is needed to judge an entry.

use std::collections::BTreeMap;
use std::sync::Arc;

use memsieve_plugin::boundary::Instance;
use memsieve_plugin::{Finding, Moment};

use crate::calibration::{Baseline, Budgets, ByMoment, FOLDS, Fitted, Reading, Readings, Scale, evidence_of};
use crate::engine::{Case, Clue, Profile};
use crate::ensemble::{Failure, Fingerprint, Member, Outcome};
use crate::history::Seeds;
use crate::policy::schema::{self, Evidence, Isolation, Mode, Schema};
use crate::{Action, DetectorError, Error, Result, SatOut, Verdict, WeighedFinding, digest};

/// One detector's scales, by signal.
type Scales = BTreeMap<String, Scale>;

pub(crate) struct Screening {
    /// Names the policy, detectors, models and baseline together. Seals carry it.
    pub id: String,
    pub seeds: Seeds,
    pub budgets: ByMoment<Budgets>,
    pub detectors: Vec<Calibrated>,
    policy: Arc<Schema>,
}

/// A detector with its baseline, and a scale for each of its signals.
pub(crate) struct Calibrated {
    pub member: Arc<Member>,
    pub instance: Arc<Instance>,
    scales: ByMoment<Scales>,
}

/// What the detectors had to say about one entry.
#[derive(Default)]
pub(crate) struct Testimony {
    pub clues: Vec<Clue>,
    errors: Vec<DetectorError>,
    sat_out: Vec<SatOut>,
}

impl Screening {
    /// `fingerprints` goes with `members`, and `baseline` comes with its id.
    pub fn new(
        policy: &Arc<Schema>,
        members: &[Arc<Member>],
        fingerprints: &[Fingerprint],
        baseline: Option<(&str, &Baseline)>,
    ) -> Result<Self> {
        let (baseline_id, baseline) = baseline.unzip();
        let calibrate = |(member, fingerprint): (&Arc<Member>, _)| {
            Calibrated::new(
                member,
                baseline.map(|baseline| fitted_part(baseline, &member.name, fingerprint)).transpose()?,
            )
        };
        // What is logged, and where models and detectors run, does not change what an entry has passed.
        let mut deciding =
            Schema { log: Default::default(), challenge: Default::default(), ..Schema::clone(policy) };
        deciding.models = Default::default();
        deciding.detectors.values_mut().for_each(|detector| {
            (detector.path, detector.isolation, detector.memory_mb) = (None, Isolation::Thread, None)
        });

        let mut screening = Self {
            id: digest::of_value(&(deciding, fingerprints, baseline_id))[..24].to_owned(),
            seeds: Seeds {
                queries: baseline.map_or(&[][..], |baseline| &baseline.queries).into(),
                limits: policy.history,
            },
            budgets: ByMoment::new(|_| Budgets::new(Vec::new())),
            detectors: members.iter().zip(fingerprints).map(calibrate).collect::<Result<_>>()?,
            policy: Arc::clone(policy),
        };
        if let Some(baseline) = baseline {
            screening.budgets =
                ByMoment::new(|moment| Budgets::new(screening.honest_scores(baseline, moment)));
        }
        Ok(screening)
    }

    /// The scores that the reference entries would have had as new writes, or the clean passages on a read.
    ///
    /// Each is weighed on scales fitted without it. A scale stretches to take in its own highest
    /// values, so they would look tamer than new ones, and the rungs would come out too low.
    fn honest_scores(&self, baseline: &Baseline, moment: Moment) -> Vec<f64> {
        let held_out = |detector: &Calibrated| baseline.detectors[&detector.member.name].held_out(moment);
        let (cheap, costly) = self.stages(moment);
        let (profile, count) = (
            Profile::base(&self.policy, moment),
            self.detectors.first().map_or(0, |detector| held_out(detector).len()),
        );
        let mut scores = Vec::new();
        for fold in 0..FOLDS {
            let fit = |detector: &Calibrated| {
                let others = held_out(detector).iter().enumerate().filter(|(at, _)| at % FOLDS != fold);
                fit_scales(&detector.instance, others.map(|(_, readings)| readings))
            };
            let [cheap, costly] = [&cheap, &costly]
                .map(|stage| stage.iter().map(|&detector| (detector, fit(detector))).collect::<Vec<_>>());
            scores.extend((fold..count).step_by(FOLDS).map(|at| {
                let clues_of = |(detector, scales): &(&Calibrated, Scales)| {
                    let clue = |reading: &Reading| {
                        detector.clue(Finding::new(&reading.signal, reading.statistic, ""), reading, scales)
                    };
                    held_out(detector)[at].iter().flatten().filter_map(clue).collect::<Vec<_>>()
                };
                let mut clues: Vec<Clue> = cheap.iter().flat_map(clues_of).collect();
                let score = profile.score(&mut clues);
                // A sampled detector counts on every entry, so that the budget holds within its sample too.
                let runs =
                    |config: &schema::Detector| config.sample.is_some() || Some(score) > config.run_above;
                clues.extend(
                    costly.iter().filter(|(detector, _)| runs(&detector.member.config)).flat_map(clues_of),
                );
                profile.score(&mut clues)
            }));
        }
        scores
    }

    /// Whether a write's score is above those of nine in ten reference entries, if there are any.
    pub fn is_unusual(&self, score: f64) -> Option<bool> {
        let budgets = self.budgets.at(Moment::Write);
        (!budgets.is_empty()).then(|| score > budgets.score_for(0.1))
    }

    /// The detectors that always run at this moment, and those that run only on an open verdict or a sample.
    pub fn stages(&self, moment: Moment) -> (Vec<&Calibrated>, Vec<&Calibrated>) {
        let running =
            self.detectors.iter().filter(|detector| detector.member.config.moments.contains(&moment));
        running.partition(|detector| !detector.member.config.is_costly())
    }

    /// Decides on an entry, given a way to get the findings of several detectors at once.
    /// The verdict has no seal yet, and nothing is stored.
    pub fn judge_with(
        &self,
        case: Case<'_>,
        mut inspect: impl FnMut(&[&Calibrated]) -> Vec<Outcome>,
    ) -> Verdict {
        let (Case { entry, moment, .. }, profile) = (case, Profile::of(&self.policy, case));
        let mut testimony = Testimony::default();
        let mut hear = |testimony: &mut Testimony, detectors: &[&Calibrated]| {
            detectors
                .iter()
                .zip(inspect(detectors))
                .for_each(|(detector, outcome)| testimony.add(detector, outcome, case));
            let score = profile.score(&mut testimony.clues);
            (score, profile.decide(score, &testimony.clues, &testimony.errors, self.budgets.at(moment)))
        };

        let (cheap, costly) = self.stages(moment);
        let (score, decision) = hear(&mut testimony, &cheap);
        let is_wanted = |detector: &&Calibrated| {
            let schema::Detector { run_above, sample, .. } = detector.member.config;
            sample.is_some_and(|share| case.lot < share)
                || run_above.is_some_and(|above| profile.is_open(above, score, decision.action))
        };
        let (wanted, skipped): (Vec<_>, Vec<_>) = costly.into_iter().partition(is_wanted);
        testimony.sat_out.extend(skipped.iter().map(|detector| SatOut {
            detector: detector.member.name.clone(),
            reason: match detector.member.config.run_above {
                Some(_) => "the cheaper detectors settled the verdict".to_owned(),
                None => "the write is not in its sample".to_owned(),
            },
            was_wanted: false,
        }));
        let (score, decision) =
            if wanted.is_empty() { (score, decision) } else { hear(&mut testimony, &wanted) };

        let verdict = Verdict {
            id: entry.id.clone(),
            action: decision.action,
            would_have: None,
            score,
            decided_by: decision.decided_by,
            reason: decision.reason.filter(|_| decision.action > Action::Allow),
            findings: testimony.clues.into_iter().map(|clue| clue.weighed).collect(),
            errors: testimony.errors,
            sat_out: testimony.sat_out,
            seal: None,
            held: None,
            is_scrutinised: case.is_scrutinised,
            question: (decision.action == Action::Challenge)
                .then(|| decision.question.unwrap_or_else(|| self.policy.challenge.question.clone())),
        };
        in_mode(verdict, profile.mode)
    }
}

/// In monitor mode nothing is stopped, and the verdict says what would have happened.
pub(crate) fn in_mode(verdict: Verdict, mode: Mode) -> Verdict {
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

pub(crate) fn fitted_part<'a>(
    baseline: &'a Baseline,
    detector: &str,
    now: &Fingerprint,
) -> Result<&'a Fitted> {
    let fitted = baseline
        .detectors
        .get(detector)
        .ok_or_else(|| Error::stale(format!("it was made without `{detector}`")))?;
    match now.change_from(&fitted.fitted_with) {
        Some(part) => Err(Error::stale(format!("the {part} of `{detector}` changed"))),
        None => Ok(fitted),
    }
}

fn fit_scales<'a>(instance: &Instance, held_out: impl Iterator<Item = &'a Option<Readings>>) -> Scales {
    let seen: Vec<&Readings> = held_out.flatten().collect();
    instance.signals.iter().map(|signal| (signal.name.clone(), Scale::fit(signal, &seen))).collect()
}

impl Calibrated {
    fn new(member: &Arc<Member>, fitted: Option<&Fitted>) -> Result<Self> {
        let instance = member.with_model(fitted.and_then(|fitted| fitted.model.as_deref().cloned()))?;
        let scales = ByMoment::new(|moment| {
            fit_scales(&instance, fitted.iter().flat_map(|fitted| fitted.held_out(moment)))
        });
        Ok(Self { member: Arc::clone(member), instance, scales })
    }

    /// A finding with its evidence, or `None` for a measure that there is no scale for.
    fn clue(&self, finding: Finding, reading: &Reading, scales: &Scales) -> Option<Clue> {
        let scale = scales.get(&finding.signal)?;
        // A measure with no threshold is no part of a published test that its detector has flags for.
        let untested = scales.values().any(|scale| matches!(scale, Scale::Flag { .. })).then_some(false);
        let rarity = scale.rarity(reading);
        let evidence = match (scale, self.member.config.evidence) {
            (Scale::Note, _) => 0.0,
            (_, Evidence::Calibrated) => evidence_of(rarity?),
            (Scale::Flag { .. }, Evidence::Threshold) => 1.0,
            (_, Evidence::Threshold) => f64::from(reading.passes_threshold.or(untested)?),
        };
        let weighed =
            WeighedFinding { rarity, evidence, ..WeighedFinding::unweighed(&self.member.name, finding) };
        Some(Clue { is_present: evidence > 0.0 || !scale.is_number(), weighed })
    }

    /// Why a measure has no scale.
    fn lacks_scale(&self, signal: &str) -> String {
        match self.member.config.evidence {
            Evidence::Calibrated => format!("`{signal}` is not calibrated"),
            Evidence::Threshold => format!("`{signal}` states no threshold"),
        }
    }
}

impl Testimony {
    fn add(&mut self, detector: &Calibrated, outcome: Outcome, case: Case<'_>) {
        match outcome {
            Ok(findings) => {
                findings.into_iter().for_each(|finding| self.add_finding(detector, finding, case))
            }
            Err(Failure::SatOut(reason)) => self.sit_out(detector, reason),
            Err(Failure::Failed(kind, message)) => {
                // The message is left out, since a panic's may quote the entry.
                tracing::warn!(detector = detector.member.name, ?kind, "a detector failed");
                self.errors.push(DetectorError { detector: detector.member.name.clone(), kind, message });
            }
        }
    }

    fn add_finding(&mut self, detector: &Calibrated, finding: Finding, case: Case<'_>) {
        let reading = Reading::of(&finding, case.text_bytes);
        let clue =
            detector.clue(finding.clone(), &reading, detector.scales.at(case.moment)).unwrap_or_else(|| {
                // It is still shown, and a rule with `above` can act on it.
                self.sit_out(detector, detector.lacks_scale(&finding.signal));
                Clue { weighed: WeighedFinding::unweighed(&detector.member.name, finding), is_present: false }
            });
        self.clues.push(clue);
    }

    fn sit_out(&mut self, detector: &Calibrated, reason: String) {
        let sat_out = SatOut { detector: detector.member.name.clone(), reason, was_wanted: true };
        if !self.sat_out.contains(&sat_out) {
            self.sat_out.push(sat_out);
        }
    }
}
