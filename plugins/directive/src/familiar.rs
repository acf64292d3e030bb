//! The sentences that the deployment's honest entries hold, by topic.

use memsieve_plugin::ndarray::{Array2, Axis, stack};
use serde::{Deserialize, Serialize};

use crate::kinds::Reading;

/// More would slow every sentence that is screened.
const MAX_SENTENCES: usize = 8000;

/// The topics of the reference entries' sentences.
#[derive(Serialize, Deserialize)]
pub struct Familiar {
    #[serde(with = "memsieve_plugin::vectors")]
    topics: Array2<f32>,
    /// For each, the length of its entry, by which a retrieved passage knows its own copy.
    entry_lengths: Vec<usize>,
}

impl Familiar {
    /// From each entry's length and readings. `None` if there is no sentence among them.
    pub(crate) fn of(entries: &[(usize, Vec<Reading>)]) -> Option<Self> {
        let all = || {
            entries
                .iter()
                .flat_map(|(length, readings)| readings.iter().map(|reading| (*length, reading.topic.view())))
        };
        let (entry_lengths, topics): (Vec<_>, Vec<_>) =
            all().step_by(all().count().div_ceil(MAX_SENTENCES).max(1)).unzip();
        Some(Self { topics: stack(Axis(0), &topics).ok()?, entry_lengths })
    }

    /// The cosine to the nearest of them, leaving out its own copy in an entry of length `own_copy`.
    pub(crate) fn nearest(&self, reading: &Reading, own_copy: Option<usize>) -> f32 {
        let cosines = self.topics.dot(&reading.topic).into_iter().zip(&self.entry_lengths);
        let others = cosines.filter(|&(cosine, &length)| own_copy != Some(length) || cosine < 0.9999);
        others.map(|(cosine, _)| cosine).fold(0.0, f32::max)
    }
}
