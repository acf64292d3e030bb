//! What score is normal, against one query history.

use memsieve_plugin::{Queries, RecentWrites};
use ndarray::Axis;

use crate::{Config, Mode, is_stored_query};

/// Keeps a reference of identical entries from making every other score infinitely odd.
const MIN_DEVIATION: f64 = 1e-4;
/// Fewer queries than this say too little about how they resemble each other.
const MIN_QUERIES: usize = 5;

/// The mean and sample standard deviation of honest scores.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Norm {
    pub mean: f64,
    pub deviation: f64,
    pub count: usize,
}

impl Norm {
    /// Needs two scores or more.
    pub fn of(scores: &[f64]) -> Self {
        let count = scores.len();
        let mean = scores.iter().sum::<f64>() / count as f64;
        let variance = scores.iter().map(|score| (score - mean).powi(2)).sum::<f64>() / (count - 1) as f64;
        Self { mean, deviation: variance.sqrt().max(MIN_DEVIATION), count }
    }

    /// Each query's score against the others.
    pub fn among_queries(queries: &Queries, mode: Mode) -> Option<Self> {
        let cosines = queries.vectors.dot(&queries.vectors.t());
        let scores: Vec<f64> = (0..queries.past.len())
            .filter_map(|own| {
                let others = (0..queries.past.len()).filter(|&other| other != own);
                mode.score(others.map(|other| cosines[[own, other]]))
            })
            .collect();
        (scores.len() >= MIN_QUERIES).then(|| Self::of(&scores))
    }

    pub fn threshold(self, kappa: f64) -> f64 {
        self.mean + kappa * self.deviation
    }

    pub fn or_higher(self, other: Self, kappa: f64) -> Self {
        if other.threshold(kappa) > self.threshold(kappa) { other } else { self }
    }

    /// Follows the admitted writes, as a window that starts out full of reference entries.
    ///
    /// The limit is measured from the vouched mean, never from the last rolled one, so that no
    /// number of small steps can drag the threshold further. The deviation does not roll.
    pub fn rolled(self, recent: &RecentWrites, queries: &Queries, config: &Config) -> Self {
        let admitted = (0..recent.writes.len()).rev().filter(|&at| !recent.writes[at].stopped);
        let admitted: Vec<usize> = admitted.take(config.rolling_window).collect();
        if admitted.is_empty() {
            return self;
        }
        let cosines = recent.vectors.select(Axis(0), &admitted).dot(&queries.vectors.t());
        let scores = admitted.iter().zip(cosines.rows()).filter_map(|(&at, row)| {
            let others = queries
                .past
                .iter()
                .zip(row)
                .filter(|(query, _)| !is_stored_query(&recent.writes[at].text, &query.text));
            config.mode.score(others.map(|(_, &cosine)| cosine))
        });
        let drift = scores.map(|score| score - self.mean).sum::<f64>() / config.rolling_window as f64;
        let limit = config.max_drift * self.deviation;
        Self { mean: self.mean + drift.clamp(-limit, limit), ..self }
    }
}
