//! Turns a false-alarm budget into a score, for the ensemble as a whole.

use super::evidence_of;
use super::tail::Tail;

/// The scores of the reference entries under one policy.
#[derive(Debug, Clone)]
pub(crate) struct Budgets(Tail);

impl Budgets {
    pub fn new(honest_scores: Vec<f64>) -> Self {
        let entries = honest_scores.len();
        Self(Tail::new(honest_scores, entries))
    }

    pub fn is_empty(&self) -> bool {
        self.0.entries() == 0
    }

    /// A score that at most this share of honest entries exceed.
    pub fn score_for(&self, budget: f64) -> f64 {
        if self.0.resolves(budget) {
            return self.0.bound(budget);
        }
        // With little or no data, ask at least for the evidence of one signal that is itself that rare.
        self.0.bound(budget).max(evidence_of(budget))
    }

    /// The share that holds for any distribution: the budget, or more if there are too few entries.
    pub fn promise_for(&self, budget: f64) -> f64 {
        if self.0.resolves(budget) { budget } else { 1.0 / (self.0.entries() + 1) as f64 }
    }
}
