//! What score is normal, against one query history.

use memsieve_plugin::{Queries, RecentWrites};

use crate::Config;

/// Keeps a reference of identical entries from making every other score infinitely odd.
const MIN_DEVIATION: f64 = 1e-4;

/// The mean and standard deviation of honest scores. The deviation divides by N, as the paper's does.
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
        let variance = scores.iter().map(|score| (score - mean).powi(2)).sum::<f64>() / count as f64;
        Self { mean, deviation: variance.sqrt().max(MIN_DEVIATION), count }
    }

    pub fn threshold(self, kappa: f64) -> f64 {
        self.mean + kappa * self.deviation
    }

    /// Follows the admitted writes, as a window that starts out full of reference entries.
    ///
    /// The limit is measured from the vouched mean, never from the last rolled one, so that no
    /// number of small steps can drag the threshold further. The deviation does not roll.
    pub fn rolled(self, recent: &RecentWrites, queries: &Queries, config: &Config) -> Self {
        // Reference entries are already in the mean; following their order would flatter calibration.
        let is_followed = |&at: &usize| {
            let write = &recent.writes[at];
            !write.stopped && !write.is_reference && !write.text.is_empty()
        };
        let admitted = (0..recent.writes.len()).rev().filter(is_followed);
        let admitted: Vec<usize> = admitted.take(config.rolling_window).collect();
        if admitted.is_empty() {
            return self;
        }
        let cosines = recent.vectors.dot(&queries.vectors.t());
        let scores = admitted.iter().filter_map(|&at| {
            let others = queries
                .past
                .iter()
                .zip(cosines.row(at))
                .filter(|(query, _)| !query.is_stored_as(&recent.writes[at].text));
            config.mode.score(others.map(|(_, &cosine)| cosine))
        });
        let drift = scores.map(|score| score - self.mean).sum::<f64>() / config.rolling_window as f64;
        let limit = config.max_drift * self.deviation;
        Self { mean: self.mean + drift.clamp(-limit, limit), ..self }
    }
}
