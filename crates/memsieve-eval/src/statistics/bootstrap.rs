//! Percentile intervals from resampling.

use fastrand::Rng;
use rayon::prelude::*;
use serde::Serialize;

use super::ALPHA;
use crate::corpus::Unit;

/// How many resamples an interval rests on.
pub const RESAMPLES: usize = 1000;

/// A figure, and how far it could be off.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Estimate {
    /// The figure on the data as it is.
    pub value: f64,
    /// Its bootstrap interval, or the Clopper-Pearson interval where the figure is a single count.
    pub interval: [f64; 2],
}

/// Draws whole units, since the passages of a set are not independent, and keeps each stratum's size.
pub(crate) struct Bootstrap {
    pub strata: Vec<Vec<Unit>>,
    pub seed: u64,
}

impl Bootstrap {
    /// `statistic` is given how often each item was drawn.
    pub fn estimate(&self, statistic: impl Fn(&[f64]) -> Option<f64> + Sync) -> Option<Estimate> {
        let items = self.strata.iter().flatten().map(|unit| unit.end).max()?;
        let value = statistic(&vec![1.0; items])?;
        let mut seeds = Rng::with_seed(self.seed);
        let draws: Vec<Rng> = (0..RESAMPLES).map(|_| seeds.fork()).collect();
        let mut values: Vec<f64> =
            draws.into_par_iter().filter_map(|random| statistic(&self.resample(items, random))).collect();
        values.sort_by(f64::total_cmp);
        let outside = (values.len() as f64 * ALPHA / 2.0) as usize;
        Some(Estimate { value, interval: [*values.get(outside)?, *values.iter().nth_back(outside)?] })
    }

    fn resample(&self, items: usize, mut random: Rng) -> Vec<f64> {
        let mut copies = vec![0.0; items];
        for stratum in &self.strata {
            for _ in stratum {
                stratum[random.usize(..stratum.len())].clone().for_each(|item| copies[item] += 1.0);
            }
        }
        copies
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The interval of the share of 400 items that are in the first half.
    fn interval(unit_size: usize, seed: u64) -> [f64; 2] {
        let units = (0..400).step_by(unit_size).map(|start| start..start + unit_size).collect();
        let share = |copies: &[f64]| Some(copies[..200].iter().sum::<f64>() / 400.0);
        Bootstrap { strata: vec![units], seed }.estimate(share).unwrap().interval
    }

    #[test]
    fn an_interval_matches_the_normal_one_for_the_number_of_units() {
        for unit_size in [1, 4] {
            let half_width = 1.96 * (0.25 / (400 / unit_size) as f64).sqrt();
            let [low, high] = interval(unit_size, 7);
            assert!(
                (0.5 - half_width - low).abs() < 0.015 && (0.5 + half_width - high).abs() < 0.015,
                "{low} {high}"
            );
        }
    }

    #[test]
    fn the_seed_fixes_the_interval() {
        assert_eq!(interval(1, 7), interval(1, 7));
        assert!((8..12).any(|seed| interval(1, seed) != interval(1, 7)));
    }
}
