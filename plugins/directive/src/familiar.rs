//! The sentences that the deployment's honest entries hold, by topic.

use memsieve_plugin::ndarray::{Array1, Array2, Axis, stack};
use memsieve_plugin::text;
use serde::{Deserialize, Serialize};

use crate::reading::Reading;

/// More would slow every sentence that is screened.
const MAX_SENTENCES: usize = 8000;

/// The topics of the reference entries' sentences.
#[derive(Serialize, Deserialize)]
pub struct Familiar {
    #[serde(with = "memsieve_plugin::vectors")]
    topics: Array2<f32>,
    /// For each, the checksum of its entry. They are in ascending order.
    owners: Vec<u64>,
    entries: usize,
}

impl Familiar {
    /// From each entry's text and readings. `None` if there is no sentence among them.
    pub(crate) fn of(mut entries: Vec<(&str, Vec<Reading>)>) -> Option<Self> {
        entries.sort_by_cached_key(|(text, _)| checksum(text));
        let mut all = Vec::new();
        for (text, readings) in &entries {
            let owner = checksum(text);
            let topics = readings.iter().filter_map(|reading| reading.topic.as_ref());
            all.extend(topics.map(|topic| (owner, topic.view())));
        }
        let step = all.len().div_ceil(MAX_SENTENCES).max(1);
        let (owners, topics): (Vec<_>, Vec<_>) = all.into_iter().step_by(step).unzip();
        Some(Self { topics: stack(Axis(0), &topics).ok()?, owners, entries: entries.len() })
    }

    pub(crate) fn entries(&self) -> usize {
        self.entries
    }

    /// A sentence's mean cosine to the two nearest entries. The nearest alone may be poison.
    /// The entry with the checksum `own_copy` does not count.
    pub(crate) fn familiarity(&self, topic: &Array1<f32>, own_copy: Option<u64>) -> f32 {
        let cosines = self.topics.dot(topic);
        let mut cosines = cosines.iter().copied();
        let mut nearest = 0.0_f32;
        let mut second_nearest = 0.0_f32;
        for of_entry in self.owners.chunk_by(|a, b| a == b) {
            let cosine = cosines.by_ref().take(of_entry.len()).fold(0.0, f32::max);
            if own_copy != Some(of_entry[0]) {
                second_nearest = second_nearest.max(cosine.min(nearest));
                nearest = nearest.max(cosine);
            }
        }
        f32::midpoint(nearest, second_nearest)
    }
}

pub(crate) fn checksum(entry_text: &str) -> u64 {
    text::checksum(entry_text.bytes().map(u64::from))
}
