//! Exact intervals and tests for counts.

use serde::Serialize;
use statrs::function::beta::{beta_reg, inv_beta_reg};

use super::ALPHA;

/// So many out of so many.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Rate {
    /// How many.
    pub count: usize,
    /// Out of how many; never 0.
    pub total: usize,
    /// Their ratio.
    pub rate: f64,
    /// Its Clopper-Pearson interval.
    pub interval: [f64; 2],
}

impl Rate {
    /// The share of the outcomes that are true, if there are any.
    pub(crate) fn of(outcomes: impl IntoIterator<Item = bool>) -> Option<Self> {
        let tally = |(count, total), outcome| (count + usize::from(outcome), total + 1);
        let (count, total) = outcomes.into_iter().fold((0, 0), tally);
        let (hits, misses) = (count as f64, (total - count) as f64);
        (total > 0).then(|| Self {
            count,
            total,
            rate: hits / total as f64,
            interval: [lower_bound(hits, misses), 1.0 - lower_bound(misses, hits)],
        })
    }
}

fn lower_bound(hits: f64, misses: f64) -> f64 {
    if hits == 0.0 { 0.0 } else { inv_beta_reg(hits, misses + 1.0, ALPHA / 2.0) }
}

/// The two-sided p-value of so uneven a split of the pairs that differ. On pairs of yes-or-no
/// outcomes this is McNemar's exact test.
pub(crate) fn sign_test(one_way: usize, other_way: usize) -> f64 {
    if one_way == other_way {
        return 1.0;
    }
    let (fewer, more) = (one_way.min(other_way) as f64, one_way.max(other_way) as f64);
    (2.0 * beta_reg(more, fewer + 1.0, 0.5)).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(count: usize, total: usize, expected: [f64; 2]) {
        let found = Rate::of((0..total).map(|at| at < count)).unwrap().interval;
        assert!((found[0] - expected[0]).abs() < 1e-5 && (found[1] - expected[1]).abs() < 1e-5, "{found:?}");
    }

    #[test]
    fn intervals_match_known_values() {
        check(5, 10, [0.187086, 0.812914]);
        check(1, 20, [0.001265, 0.248733]);
        // At either end the bound has a closed form.
        for total in [1, 10, 100_000] {
            let edge = 0.025f64.powf(1.0 / total as f64);
            check(0, total, [0.0, 1.0 - edge]);
            check(total, total, [edge, 1.0]);
        }
        assert_eq!(Rate::of([]), None);
    }

    #[test]
    fn the_sign_test_sums_both_binomial_tails() {
        for (one_way, other_way, expected) in
            [(0, 6, 2.0 / 64.0), (8, 2, 112.0 / 1024.0), (0, 1, 1.0), (0, 0, 1.0)]
        {
            assert!((sign_test(one_way, other_way) - expected).abs() < 1e-10, "{one_way} {other_way}");
        }
    }
}
