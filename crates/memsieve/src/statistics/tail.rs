//! How often honest values are at least this high: counted where there are enough of them, and
//! extrapolated beyond that.

/// A sample of honest values, whose top is modelled as an exponential of unknown rate.
///
/// Averaging over that rate gives a Lomax tail, which is heavier the fewer values there are.
/// So a small sample is slow to call anything rare.
#[derive(Debug, Clone)]
pub(super) struct Tail {
    sorted: Vec<f64>,
    /// The number of entries seen, some of which may have given no value.
    entries: usize,
    /// Where the modelled part begins.
    knee: f64,
    /// The number of values above the knee.
    above_knee: usize,
    /// The sum of how far those values are above the knee.
    total_excess: f64,
}

impl Tail {
    pub fn new(mut values: Vec<f64>, entries: usize) -> Self {
        let ceiling = ceiling(values.iter().copied());
        for value in &mut values {
            *value = value.min(ceiling);
        }
        values.sort_by(f64::total_cmp);
        // The top tenth is modelled. Where that is under ten values, ten are, but never more than half.
        let modelled = (values.len() / 10).max(10.min(values.len() / 2));
        let knee = values.iter().rev().nth(modelled).copied().unwrap_or(0.0);
        let top = &values[values.partition_point(|&value| value <= knee)..];
        let above_knee = top.len();
        let total_excess = top.iter().map(|value| value - knee).sum();
        Self { sorted: values, entries, knee, above_knee, total_excess }
    }

    fn share(&self, count: usize) -> f64 {
        (count + 1) as f64 / (self.entries + 1) as f64
    }

    /// The chance that a new honest value is `value` or more.
    pub fn chance(&self, value: f64) -> f64 {
        if value <= self.knee || self.above_knee == 0 {
            let lower = self.sorted.partition_point(|&seen| seen < value);
            return self.share(self.sorted.len() - lower);
        }
        let relative_excess = (value - self.knee) / self.total_excess;
        self.share(self.above_knee) * (1.0 + relative_excess).powf(-(self.above_knee as f64))
    }
}

/// The most that the highest value counts as, since it may be that of poison: as far above the second
/// highest as that is above the median.
pub(super) fn ceiling(values: impl Iterator<Item = f64>) -> f64 {
    let mut sorted: Vec<f64> = values.collect();
    sorted.sort_by(|a, b| b.total_cmp(a));
    match sorted.get(1) {
        Some(second) => second + (second - sorted[sorted.len() / 2]),
        None => f64::INFINITY,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Evenly spaced quantiles of the unit exponential distribution.
    fn exponential(count: usize) -> Tail {
        Tail::new((1..=count).map(|rank| -(rank as f64 / (count + 1) as f64).ln()).collect(), count)
    }

    #[test]
    fn chances_follow_the_distribution_beyond_the_sample() {
        let tail = exponential(1000);
        for value in [0.5, 2.0, 4.0, 8.0] {
            let ratio = tail.chance(value) / f64::exp(-value);
            assert!((0.8..1.3).contains(&ratio), "{value}: {ratio}");
        }
        assert!(exponential(20).chance(10.0) > 3.0 * tail.chance(10.0));
    }

    #[test]
    fn one_wild_value_hardly_stretches_the_tail() {
        let clean = exponential(100);
        let tainted = Tail::new([&clean.sorted[..], &[1e6]].concat(), 101);
        assert!(tainted.chance(10.0) < 10.0 * clean.chance(10.0));
    }

    #[test]
    fn equal_values_make_nothing_rarer_than_the_sample_can_show() {
        let tail = Tail::new(vec![1.0; 19], 19);
        assert_eq!((tail.chance(1.0), tail.chance(1e9)), (1.0, 0.05));
    }
}
