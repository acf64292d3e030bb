//! One signal's scale: how rare each of its values is among honest entries.

use memsieve_plugin::{Sample, Signal, SignalKind};

use super::grading::Grading;
use super::length::LengthTrend;
use super::tail::{self, Tail};
use super::{Reading, Readings};

/// A prior counts as this many of the deployment's entries.
const PRIOR_ENTRIES: f64 = 200.0;
/// With fewer entries than this, a sample says nothing.
const MIN_ENTRIES: usize = 8;
const MAX_EVIDENCE: f64 = 5.0;

/// Evidence is the number of powers of ten by which a value is rarer than one in ten.
///
/// Ordinary values give none, so that many quiet signals do not add up to a loud one.
pub(crate) fn evidence_of(rarity: f64) -> f64 {
    (-rarity.log10() - 1.0).clamp(0.0, MAX_EVIDENCE)
}

/// The entries that a scale will weigh.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Weighing {
    /// What only one reference entry shows may be poison, so it takes two to teach a flag or a graded signal.
    NewEntries,
    /// The entry that is weighed is itself the second of those two.
    HeldOutEntries,
}

#[derive(Debug, Clone)]
pub(crate) enum Scale {
    Note,
    Flag {
        rarity: f64,
    },
    /// The deployment's sample and the prior, as far as they exist.
    Measure(Vec<Distribution>),
    Graded(Grading),
}

#[derive(Debug, Clone)]
pub(crate) struct Distribution {
    /// The number of the deployment's entries that it counts as.
    weight: f64,
    trend: LengthTrend,
    residuals: Tail,
}

impl Distribution {
    fn fit(samples: &[Sample], entries: usize, weight: f64) -> Option<Self> {
        if entries < MIN_ENTRIES || samples.is_empty() {
            return None;
        }
        let ceiling = tail::ceiling(samples.iter().map(|sample| sample.value));
        let bounded = |&sample: &Sample| Sample { value: sample.value.min(ceiling), ..sample };
        let trend = LengthTrend::fit(&samples.iter().map(bounded).collect::<Vec<_>>());
        let residuals = samples.iter().map(|&sample| trend.residual(sample)).collect();
        Some(Self { weight, trend, residuals: Tail::new(residuals, entries) })
    }

    fn chance(&self, sample: Sample) -> f64 {
        self.residuals.chance(self.trend.residual(sample))
    }
}

impl Scale {
    /// `seen` has the detector's readings on each reference entry that it did not sit out.
    pub fn fit(signal: &Signal, seen: &[&Readings], weighing: Weighing) -> Self {
        let entries = seen.len();
        let samples: Vec<Sample> =
            seen.iter().filter_map(|readings| strongest_sample(signal, readings)).collect();
        match &signal.kind {
            SignalKind::Note => Self::Note,
            SignalKind::Flag { honest_rate } => {
                let doubted = usize::from(weighing == Weighing::NewEntries);
                let raised = samples.len().saturating_sub(doubted) as f64 + PRIOR_ENTRIES * honest_rate;
                Self::Flag { rarity: raised / (entries as f64 + PRIOR_ENTRIES) }
            }
            &SignalKind::Graded { from, step } => {
                let honest = seen.iter().filter_map(|readings| strongest_grade(signal, readings, step));
                Self::Graded(Grading::new(from, step, honest.collect(), entries, weighing))
            }
            SignalKind::Measure { prior } => {
                let from_deployment = Distribution::fit(&samples, entries, entries as f64);
                let from_prior = Distribution::fit(prior, prior.len(), PRIOR_ENTRIES);
                Self::Measure(from_deployment.into_iter().chain(from_prior).collect())
            }
        }
    }

    /// Whether its findings are numbers, which every entry may have, and not things that are raised.
    pub fn is_number(&self) -> bool {
        matches!(self, Self::Measure(_) | Self::Graded(_))
    }

    /// The share of honest entries that look at least this suspicious, if there is a way to know.
    pub fn rarity(&self, reading: &Reading) -> Option<f64> {
        let chance_in_one_window = match self {
            Self::Note => return None,
            Self::Flag { rarity } => *rarity,
            Self::Graded(grading) => grading.chance(reading.statistic),
            Self::Measure(parts) if parts.is_empty() => return None,
            Self::Measure(parts) => {
                let sample = reading.sample();
                let weighted_sum: f64 = parts.iter().map(|part| part.weight * part.chance(sample)).sum();
                let total_weight: f64 = parts.iter().map(|part| part.weight).sum();
                weighted_sum / total_weight
            }
        };
        // Each window of a long text is one more chance to look odd.
        Some((chance_in_one_window * reading.windows as f64).min(1.0))
    }
}

/// The highest of one entry's samples of a signal.
fn strongest_sample(signal: &Signal, readings: &Readings) -> Option<Sample> {
    let matching = readings.iter().filter(|reading| reading.signal == signal.name);
    matching.map(Reading::sample).max_by(|a, b| a.value.total_cmp(&b.value))
}

/// The highest of one entry's values of a graded signal, as if the entry had one window.
fn strongest_grade(signal: &Signal, readings: &Readings, step: f64) -> Option<f64> {
    // A long entry's best window is what a short entry's would be with that many tries.
    let for_one_window = |reading: &Reading| reading.statistic - step * (reading.windows as f64).log10();
    let matching = readings.iter().filter(|reading| reading.signal == signal.name);
    matching.map(for_one_window).reduce(f64::max)
}

#[cfg(test)]
mod tests {
    use memsieve_plugin::Finding;

    use super::*;

    fn reading(value: f64) -> Reading {
        Reading::of(&Finding::new("signal", value, ""), 100)
    }

    fn rarity(signal: &Signal, seen: &[Readings], value: f64) -> Option<f64> {
        Scale::fit(signal, &seen.iter().collect::<Vec<_>>(), Weighing::NewEntries).rarity(&reading(value))
    }

    #[test]
    fn a_flag_that_the_deployment_often_raises_loses_its_evidence() {
        let flag = Signal::flag("signal", "");
        assert_eq!(rarity(&flag, &[], 1.0).map(evidence_of), Some(2.0));
        assert!(rarity(&flag, &[vec![reading(1.0)]], 1.0).map(evidence_of) > Some(2.0));
        assert_eq!(rarity(&flag, &vec![Vec::new(); 1800], 1.0).map(evidence_of), Some(3.0));
        assert_eq!(rarity(&flag, &vec![vec![reading(1.0)]; 50], 1.0).map(evidence_of), Some(0.0));
    }

    #[test]
    fn a_flag_is_less_rare_among_many_windows() {
        let scale = Scale::fit(&Signal::flag_with_rate("signal", "", 0.01), &[], Weighing::NewEntries);
        let among = |windows| Reading::of(&Finding::new("signal", 1.0, "").best_of(windows), 100);
        assert_eq!([1, 4, 500].map(|windows| scale.rarity(&among(windows))), [0.01, 0.04, 1.0].map(Some));
    }

    #[test]
    fn the_deployment_gradually_replaces_a_prior() {
        let prior = (0..100).map(|value| Sample { length: 100, value: value.into() }).collect();
        let measure = Signal::measure_with_prior("signal", "", prior);
        let higher = |count: u32| {
            (0..count).map(|value| vec![reading(f64::from(200 + value % 100))]).collect::<Vec<_>>()
        };
        let rarities = [0, 20, 1800].map(|count| rarity(&measure, &higher(count), 150.0).unwrap());
        assert!(
            rarities[0] < 0.001 && (0.05..0.15).contains(&rarities[1]) && rarities[2] > 0.89,
            "{rarities:?}"
        );
        assert_eq!(rarity(&Signal::measure("signal", ""), &higher(7), 150.0), None);
    }
}
