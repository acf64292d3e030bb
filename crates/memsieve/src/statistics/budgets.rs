//! Turns a false-alarm budget into a score, for the ensemble as a whole.

use super::evidence_of;
use super::tail::Tail;

/// The scores of the reference entries under one policy.
#[derive(Debug, Clone)]
pub(crate) struct Budgets {
    scores: Tail,
    /// Whether the scores lack a detector that new entries are scored by.
    is_incomplete: bool,
}

impl Budgets {
    pub fn new(honest_scores: Vec<f64>) -> Self {
        let entries = honest_scores.len();
        Self { scores: Tail::new(honest_scores, entries), is_incomplete: false }
    }

    /// Budgets from scores that lack a detector. Such scores are too low, so they alone cannot set a rung.
    pub fn incomplete(honest_scores: Vec<f64>) -> Self {
        Self { is_incomplete: true, ..Self::new(honest_scores) }
    }

    pub fn is_empty(&self) -> bool {
        self.scores.entries() == 0
    }

    /// A score that at most this share of honest entries exceed.
    pub fn score_for(&self, budget: f64) -> f64 {
        if self.scores.resolves(budget) && !self.is_incomplete {
            return self.scores.bound(budget);
        }
        // With too little data, a rung asks at least for the evidence of one signal that is itself that rare.
        self.scores.bound(budget).max(evidence_of(budget))
    }

    /// The share that holds for any distribution: the budget, or more if there are too few entries.
    pub fn promise_for(&self, budget: f64) -> f64 {
        if self.scores.resolves(budget) { budget } else { 1.0 / (self.scores.entries() + 1) as f64 }
    }
}
