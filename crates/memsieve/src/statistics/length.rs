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
    /// There are none when there is no trend to remove.
    knots: Vec<Knot>,
}

/// The trend at one length.
#[derive(Debug, Clone, Copy)]
struct Knot {
    position: f64,
    level: f64,
    slope: f64,
    spread: f64,
}

/// A sample, with its length on the trend's axis.
struct Point {
    position: f64,
    value: f64,
}

/// What honest values are like at some length.
struct Usual {
    level: f64,
    spread: f64,
}

/// Where a length lies on the trend's axis.
fn position(length: usize) -> f64 {
    (length.max(1) as f64).ln()
}

impl LengthTrend {
    /// A local linear regression, evaluated at evenly spaced knots.
    pub fn fit(samples: &[Sample]) -> Self {
        let to_point = |sample: &Sample| Point { position: position(sample.length), value: sample.value };
        let points: Vec<Point> = samples.iter().map(to_point).collect();
        let lowest = points.iter().map(|point| point.position).fold(f64::MAX, f64::min);
        let highest = points.iter().map(|point| point.position).fold(f64::MIN, f64::max);
        if points.len() < MIN_SAMPLES || lowest == highest {
            return Self::default();
        }

        let mut trend = Self::default();
        let mut weights_by_knot = Vec::new();
        for index in 0..KNOTS {
            let position = lowest + (highest - lowest) * index as f64 / (KNOTS - 1) as f64;
            let weights = nearness(&points, position);
            trend.knots.push(local_line(&points, &weights, position));
            weights_by_knot.push(weights);
        }

        let miss = |point: &Point| (point.value - trend.usual(point.position).level).abs();
        let misses: Vec<f64> = points.iter().map(miss).collect();
        let mean_miss = misses.iter().sum::<f64>() / misses.len() as f64;
        if mean_miss < 1e-12 {
            return Self::default();
        }
        for (knot, weights) in trend.knots.iter_mut().zip(&weights_by_knot) {
            // The floor keeps a stretch of near-identical entries from making its neighbours look extreme.
            knot.spread = weighted_mean(misses.iter().copied(), weights).max(mean_miss / 2.0);
        }
        trend
    }

    /// How far a value is above the usual one for its length, in units of the usual spread.
    pub fn residual(&self, sample: Sample) -> f64 {
        let usual = self.usual(position(sample.length));
        (sample.value - usual.level) / usual.spread
    }

    fn usual(&self, position: f64) -> Usual {
        let first_above = self.knots.partition_point(|knot| knot.position <= position);
        let (below, above) = self.knots.split_at(first_above);
        match (below.last(), above.first()) {
            (Some(left), Some(right)) => {
                let between = |from: f64, to: f64| {
                    from + (to - from) * (position - left.position) / (right.position - left.position)
                };
                Usual { level: between(left.level, right.level), spread: between(left.spread, right.spread) }
            }
            (Some(end), None) | (None, Some(end)) => {
                // Past the lengths seen, the trend goes on only where that gives the benefit of the doubt.
                let rise = (end.slope * (position - end.position)).max(0.0);
                Usual { level: end.level + rise, spread: end.spread }
            }
            (None, None) => Usual { level: 0.0, spread: 1.0 },
        }
    }
}

/// Tricube weights over the points nearest to a position.
fn nearness(points: &[Point], position: f64) -> Vec<f64> {
    let distances: Vec<f64> = points.iter().map(|point| (point.position - position).abs()).collect();
    let neighbours = ((points.len() as f64 * NEIGHBOURHOOD) as usize).max(MIN_NEIGHBOURS).min(points.len());
    let mut reordered = distances.clone();
    let (_, farthest_neighbour, _) = reordered.select_nth_unstable_by(neighbours - 1, f64::total_cmp);
    let reach = *farthest_neighbour * 1.1 + 1e-6;
    distances.iter().map(|distance| (1.0 - (distance / reach).powi(3)).max(0.0).powi(3)).collect()
}

fn weighted_mean(values: impl Iterator<Item = f64>, weights: &[f64]) -> f64 {
    let weighted_sum: f64 = values.zip(weights).map(|(value, weight)| value * weight).sum();
    weighted_sum / weights.iter().sum::<f64>()
}

/// The weighted least-squares line through the points, as a knot whose spread is still to be found.
fn local_line(points: &[Point], weights: &[f64], position: f64) -> Knot {
    // This term flattens the slope where the lengths hardly differ.
    const RIDGE: f64 = 1e-3;
    let mean = |quantity: &dyn Fn(&Point) -> f64| weighted_mean(points.iter().map(quantity), weights);
    let mean_position = mean(&|point| point.position);
    let mean_value = mean(&|point| point.value);
    let covariance = mean(&|point| (point.position - mean_position) * (point.value - mean_value));
    let variance = mean(&|point| (point.position - mean_position).powi(2));
    let slope = covariance / (variance + RIDGE);
    Knot { position, level: mean_value + slope * (position - mean_position), slope, spread: 1.0 }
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
