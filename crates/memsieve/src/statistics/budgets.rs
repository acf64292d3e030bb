//! Turns a false-alarm budget into a score, for the ensemble as a whole.

use super::evidence_of;

/// The chance that a counted rung keeps its budget. A rung at the plain quantile would miss it every other time.
const CONFIDENCE: f64 = 0.75;
/// The highest score may be that of poison, so a rung rests on the second at most.
const MIN_RANK: usize = 2;
/// A score up to this is no sign that honest entries pass a rung.
const UNREMARKABLE_SCORE: f64 = 1.0;

/// The scores of the reference entries under one policy.
#[derive(Debug, Clone)]
pub(crate) struct Budgets {
    /// The highest comes first.
    scores: Vec<f64>,
    /// Whether the scores lack a detector that new entries are scored by.
    is_incomplete: bool,
}

impl Budgets {
    pub fn new(mut honest_scores: Vec<f64>) -> Self {
        honest_scores.sort_by(|a, b| b.total_cmp(a));
        Self { scores: honest_scores, is_incomplete: false }
    }

    /// Budgets from scores that lack a detector. Such scores are too low, so they alone cannot set a rung.
    pub fn incomplete(honest_scores: Vec<f64>) -> Self {
        Self { is_incomplete: true, ..Self::new(honest_scores) }
    }

    pub fn is_empty(&self) -> bool {
        self.scores.is_empty()
    }

    /// A score that at most this share of honest entries exceed.
    pub fn score_for(&self, budget: f64) -> f64 {
        // With too little data, a rung asks at least for the evidence of one signal that is itself that rare.
        let stated = evidence_of(budget);
        match self.rank_for(budget) {
            Some(rank) if self.is_incomplete => self.score_at(rank).max(stated),
            Some(rank) => self.score_at(rank),
            None => self.extrapolated(budget).max(stated),
        }
    }

    /// The share that holds for any distribution: the budget, or more if there are too few entries.
    pub fn promise_for(&self, budget: f64) -> f64 {
        budget.max(self.share_above(MIN_RANK))
    }

    /// The rank, from 1, of the score that keeps the budget. It is `None` if there are too few to count.
    fn rank_for(&self, budget: f64) -> Option<usize> {
        if self.share_above(MIN_RANK) > budget + 1e-12 {
            return None;
        }
        // A rank keeps the budget if at least that many reference entries are among the budget's share of all
        // honest entries. Their number is binomial. Its chances are logarithms here, since they can be tiny.
        let entries = self.scores.len();
        let mut log_chance_of_count = entries as f64 * (1.0 - budget).ln();
        let mut chance_of_fewer = 0.0;
        let mut rank = 0;
        while rank < entries {
            chance_of_fewer += log_chance_of_count.exp();
            if chance_of_fewer > 1.0 - CONFIDENCE {
                break;
            }
            log_chance_of_count +=
                ((entries - rank) as f64 / (rank + 1) as f64 * budget / (1.0 - budget)).ln();
            rank += 1;
        }
        Some(rank.max(MIN_RANK))
    }

    /// A score beyond those that were counted. Each unit of score is a power of ten.
    fn extrapolated(&self, budget: f64) -> f64 {
        let counted = self.score_at(MIN_RANK);
        let powers_of_ten = (self.share_above(MIN_RANK) / budget).log10();
        // The low scores of a few entries say nothing of the tail, and must not cost any catch.
        let weight = (counted - UNREMARKABLE_SCORE).clamp(0.0, 1.0);
        counted + weight * powers_of_ten
    }

    fn score_at(&self, rank: usize) -> f64 {
        self.scores.get(rank - 1).copied().unwrap_or(0.0)
    }

    /// The chance that a new honest entry scores above the one of this rank.
    fn share_above(&self, rank: usize) -> f64 {
        (rank as f64 / (self.scores.len() + 1) as f64).min(1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ranks(count: usize) -> Budgets {
        Budgets::new((1..=count).map(|rank| rank as f64).collect())
    }

    #[test]
    fn a_counted_rung_leaves_a_margin() {
        // The plain quantiles are the 5th and the 100th highest.
        assert_eq!(ranks(499).score_for(0.01), 497.0);
        assert_eq!(ranks(1999).score_for(0.05), 1907.0);
        assert_eq!(ranks(1999).score_for(0.9), 210.0);
    }

    #[test]
    fn no_single_score_sets_a_rung() {
        for count in [10, 30, 110, 199] {
            let quiet = vec![0.4; count];
            let with_poison = [&quiet[1..], &[9.0]].concat();
            for budget in [0.0001, 0.0125, 0.05] {
                let rungs =
                    [&quiet, &with_poison].map(|scores| Budgets::new(scores.clone()).score_for(budget));
                assert_eq!(rungs[0], rungs[1], "{count} entries, {budget}");
            }
        }
    }

    #[test]
    fn few_scores_raise_a_rung_only_if_they_are_high() {
        assert_eq!(Budgets::new(vec![0.9; 19]).score_for(0.001), 2.0);
        assert_eq!(Budgets::new(vec![2.5; 19]).score_for(0.001), 4.5);
        assert_eq!(ranks(19).promise_for(0.001), 0.1);
    }
}
