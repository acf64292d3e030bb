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
        values.sort_by(f64::total_cmp);
        // The top tenth is modelled. Where that is under ten values, ten are, but never more than half.
        let modelled = (values.len() / 10).max(10.min(values.len() / 2));
        let knee = values.iter().rev().nth(modelled).copied().unwrap_or(0.0);
        let top = &values[values.partition_point(|&value| value <= knee)..];
        let above_knee = top.len();
        let total_excess = top.iter().map(|value| value - knee).sum();
        Self { sorted: values, entries, knee, above_knee, total_excess }
    }

    pub fn entries(&self) -> usize {
        self.entries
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

    /// Whether there are enough values to find [`bound`](Self::bound) by counting.
    pub fn resolves(&self, chance: f64) -> bool {
        self.tolerated(chance) >= 1
    }

    /// How many of the entries, with a new one among them, make up this share.
    fn tolerated(&self, chance: f64) -> usize {
        ((self.entries + 1) as f64 * chance + 1e-9) as usize
    }

    /// A value that a new honest one exceeds with at most this chance. Found by counting, it holds
    /// for any distribution; otherwise it rests on the model, and is never below the highest value seen.
    pub fn bound(&self, chance: f64) -> f64 {
        let rank_from_top = self.tolerated(chance).saturating_sub(1);
        let counted = self.sorted.iter().rev().nth(rank_from_top).copied().unwrap_or(0.0);
        if self.resolves(chance) || self.above_knee == 0 {
            return counted;
        }
        let growth = (self.share(self.above_knee) / chance).powf(1.0 / self.above_knee as f64) - 1.0;
        counted.max(self.knee + self.total_excess * growth)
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
    fn a_bound_is_counted_when_it_can_be_and_extrapolated_otherwise() {
        let ranks = |count: usize| Tail::new((1..=count).map(|rank| rank as f64).collect(), count);
        assert_eq!(ranks(499).bound(0.01), 495.0);
        assert_eq!(ranks(99).bound(0.01), 99.0);
        assert!(!ranks(98).resolves(0.01));
        assert!((4.0..5.5).contains(&exponential(30).bound(0.01)));
    }

    #[test]
    fn equal_values_make_nothing_rarer_than_the_sample_can_show() {
        let tail = Tail::new(vec![1.0; 19], 19);
        assert_eq!((tail.chance(1.0), tail.chance(1e9), tail.bound(0.001)), (1.0, 0.05, 1.0));
    }
}
