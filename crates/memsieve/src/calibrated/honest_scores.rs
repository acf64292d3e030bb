//! The scores that the reference entries would have had as new writes, or the clean passages on a read.
//!
//! Each is weighed on scales that were fitted without its fold. A scale stretches to take in its own highest
//! values, so those would otherwise look tamer than new ones, and the rungs would come out too low.

use memsieve_plugin::{Finding, Moment};

use super::detector::{Scales, fit_scales};
use super::{CalibratedDetector, CalibratedPolicy, Stages};
use crate::baseline::{FOLDS, Folds};
use crate::scoring::{Clue, Profile};
use crate::statistics::{Budgets, Readings, Weighing};

pub(super) fn budgets(calibrated: &CalibratedPolicy, folds: &Folds, moment: Moment) -> Budgets {
    let Stages { cheap, costly } = calibrated.stages(moment);
    let running = [cheap.clone(), costly.concat()].concat();
    let profile = Profile::base(&calibrated.policy, moment);
    let count =
        calibrated.detectors.iter().map(|detector| held_out(detector, moment).len()).max().unwrap_or(0);

    // Harm must not raise a rung, even if the policy excuses it or its detector is newer than the baseline.
    let is_harmful = |position: usize| running.iter().any(|detector| found_harm(detector, moment, position));
    let harmless: Vec<usize> = (0..count).filter(|&position| !is_harmful(position)).collect();

    let mut scores = Vec::new();
    for fold in 0..FOLDS {
        let is_in_fold = |position: usize| folds.of(moment, position) == fold;
        let without_fold = |detector| WithoutFold::fit(detector, moment, &is_in_fold);
        let cheap: Vec<_> = cheap.iter().copied().map(without_fold).collect();
        let costly: Vec<Vec<_>> =
            costly.iter().map(|group| group.iter().copied().map(without_fold).collect()).collect();
        for &position in harmless.iter().filter(|&&position| is_in_fold(position)) {
            scores.push(score(&profile, &cheap, &costly, position));
        }
    }

    let is_unaccounted = |CalibratedDetector { fitted, member, .. }: &&CalibratedDetector| {
        fitted.is_none() && !member.config.shadow && !member.needs_more_than_an_entry()
    };
    if running.iter().any(is_unaccounted) { Budgets::incomplete(scores) } else { Budgets::new(scores) }
}

fn score(profile: &Profile, cheap: &[WithoutFold], costly: &[Vec<WithoutFold>], position: usize) -> f64 {
    let mut clues: Vec<Clue> = cheap.iter().flat_map(|detector| detector.clues(position)).collect();
    for together in costly {
        let score_so_far = profile.score(&mut clues);
        for detector in together {
            let config = &detector.detector.member.config;
            // A sampled detector counts on every entry, so that the budget holds within its sample too.
            if config.sample.is_some() || config.run_above.is_some_and(|above| score_so_far > above) {
                clues.extend(detector.clues(position));
            }
        }
    }
    profile.score(&mut clues)
}

fn found_harm(detector: &CalibratedDetector, moment: Moment, position: usize) -> bool {
    let mut readings = held_out(detector, moment).get(position).into_iter().flatten().flatten();
    !detector.member.config.shadow && readings.any(|reading| detector.is_harm(reading))
}

fn held_out(detector: &CalibratedDetector, moment: Moment) -> &[Option<Readings>] {
    detector.fitted.as_ref().map_or(&[], |fitted| fitted.held_out(moment))
}

/// A detector with scales that have not seen one fold.
struct WithoutFold<'a> {
    detector: &'a CalibratedDetector,
    readings: &'a [Option<Readings>],
    scales: Scales,
}

impl<'a> WithoutFold<'a> {
    fn fit(detector: &'a CalibratedDetector, moment: Moment, is_in_fold: &impl Fn(usize) -> bool) -> Self {
        let readings = held_out(detector, moment);
        let others = readings.iter().enumerate().filter(|&(position, _)| !is_in_fold(position));
        let scales =
            fit_scales(&detector.instance, others.map(|(_, readings)| readings), Weighing::HeldOutEntries);
        Self { detector, readings, scales }
    }

    fn clues(&self, position: usize) -> impl Iterator<Item = Clue> {
        let readings = self.readings.get(position).into_iter().flatten().flatten();
        readings.filter_map(|reading| {
            let finding = Finding::new(&reading.signal, reading.statistic, "");
            self.detector.clue_on(&self.scales, &finding, reading)
        })
    }
}
