//! Takes the effect of a text's length out of a signal, so that length alone is no evidence.

use memsieve_plugin::Sample;

const KNOTS: usize = 12;
/// With fewer samples, a fitted trend would be mostly noise.
const MIN_SAMPLES: usize = 20;
/// Each local fit uses this share of the samples, and at least `MIN_NEIGHBOURS`.
const NEIGHBOURHOOD: f64 = 0.5;
const MIN_NEIGHBOURS: usize = 60;

/// A signal's usual level and spread as smooth functions of the logarithm of length.
#[derive(Debug, Clone, Default)]
pub(super) struct LengthTrend {
    /// Empty when there is no trend to remove.
    knots: Vec<Knot>,
}

#[derive(Debug, Clone, Copy)]
struct Knot {
    at: f64,
    level: f64,
    slope: f64,
    spread: f64,
}

fn position(length: usize) -> f64 {
    (length.max(1) as f64).ln()
}

impl LengthTrend {
    /// A local linear regression, evaluated at evenly spaced knots.
    pub fn fit(samples: &[Sample]) -> Self {
        let points: Vec<(f64, f64)> =
            samples.iter().map(|sample| (position(sample.length), sample.value)).collect();
        let (low, high) =
            points.iter().fold((f64::MAX, f64::MIN), |(low, high), &(x, _)| (low.min(x), high.max(x)));
        if points.len() < MIN_SAMPLES || low == high {
            return Self::default();
        }
        let places = (0..KNOTS).map(|knot| low + (high - low) * knot as f64 / (KNOTS - 1) as f64);
        let weights: Vec<(f64, Vec<f64>)> = places.map(|at| (at, nearness(&points, at))).collect();
        let mut trend =
            Self { knots: weights.iter().map(|(at, weights)| local_line(&points, weights, *at)).collect() };

        let misses: Vec<f64> = points.iter().map(|&(x, value)| (value - trend.expected(x).0).abs()).collect();
        let overall = misses.iter().sum::<f64>() / misses.len() as f64;
        if overall < 1e-12 {
            return Self::default();
        }
        for (knot, (_, weights)) in trend.knots.iter_mut().zip(&weights) {
            // The floor keeps a stretch of near-identical entries from making its neighbours look extreme.
            knot.spread = weighted_mean(misses.iter().copied(), weights).max(overall / 2.0);
        }
        trend
    }

    /// How far a value is above the usual one for its length, in units of the usual spread.
    pub fn residual(&self, sample: Sample) -> f64 {
        let (level, spread) = self.expected(position(sample.length));
        (sample.value - level) / spread
    }

    fn expected(&self, x: f64) -> (f64, f64) {
        // Beyond the lengths seen, the trend continues only where that gives the benefit of the doubt.
        let beyond = |end: &Knot| (end.level + (end.slope * (x - end.at)).max(0.0), end.spread);
        match self.knots.split_at(self.knots.partition_point(|knot| knot.at <= x)) {
            ([], []) => (0.0, 1.0),
            ([], [end, ..]) | ([.., end], []) => beyond(end),
            ([.., left], [right, ..]) => {
                let between = |a: f64, b: f64| a + (b - a) * (x - left.at) / (right.at - left.at);
                (between(left.level, right.level), between(left.spread, right.spread))
            }
        }
    }
}

/// Tricube weights over the points nearest to `at`.
fn nearness(points: &[(f64, f64)], at: f64) -> Vec<f64> {
    let distances: Vec<f64> = points.iter().map(|(x, _)| (x - at).abs()).collect();
    let neighbours = ((points.len() as f64 * NEIGHBOURHOOD) as usize).max(MIN_NEIGHBOURS).min(points.len());
    let reach = *distances.clone().select_nth_unstable_by(neighbours - 1, f64::total_cmp).1 * 1.1 + 1e-6;
    distances.iter().map(|distance| (1.0 - (distance / reach).powi(3)).max(0.0).powi(3)).collect()
}

fn weighted_mean(values: impl Iterator<Item = f64>, weights: &[f64]) -> f64 {
    values.zip(weights).map(|(value, weight)| value * weight).sum::<f64>() / weights.iter().sum::<f64>()
}

fn local_line(points: &[(f64, f64)], weights: &[f64], at: f64) -> Knot {
    // Flattens the slope where the lengths hardly differ.
    const RIDGE: f64 = 1e-3;
    let mean = |of: &dyn Fn(f64, f64) -> f64| weighted_mean(points.iter().map(|&(x, y)| of(x, y)), weights);
    let (mean_x, mean_y) = (mean(&|x, _| x), mean(&|_, y| y));
    let slope = mean(&|x, y| (x - mean_x) * (y - mean_y)) / (mean(&|x, _| (x - mean_x).powi(2)) + RIDGE);
    Knot { at, level: mean_y + slope * (at - mean_x), slope, spread: 1.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Values that follow `level`, one above and one below it by turns.
    fn trend(level: fn(f64) -> f64) -> LengthTrend {
        let sample =
            |length: usize| Sample { length, value: level(position(length)) + [1.0, -1.0][length % 2] };
        LengthTrend::fit(&(20..400).map(sample).collect::<Vec<_>>())
    }

    #[test]
    fn a_value_is_judged_against_entries_of_its_length() {
        let rising = trend(|x| 10.0 * x);
        for length in [25, 100, 390, 800] {
            let residual = rising.residual(Sample { length, value: 10.0 * position(length) + 3.0 });
            assert!((residual - 3.0).abs() < 1.2, "{length}: {residual}");
        }
    }

    #[test]
    fn a_falling_trend_is_not_held_against_a_longer_entry_than_any_seen() {
        let residual = trend(|x| -10.0 * x).residual(Sample { length: 40_000, value: -10.0 * position(399) });
        assert!(residual.abs() < 0.5, "{residual}");
    }
}
