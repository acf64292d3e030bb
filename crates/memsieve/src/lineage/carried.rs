//! Finds the earlier outside note that a note repeats, where its own conversation explains nothing.
//!
//! An agent may carry text from one conversation to the next in a summary or a scratchpad that nobody
//! observes. It may also save a stopped note again under a new conversation.

use memsieve_plugin::{Observation, RecentWrite};

use super::{Traced, Tracer};
use crate::error::Result;
use crate::seal::Admission;
use crate::state::{StoredConversation, StoredObservation};

/// Each costs a pass of the encoder, so only those with the most words in common are compared.
const MAX_COMPARED: usize = 4;

impl Tracer<'_> {
    /// `recent` has the latest writes of the note's scope. `admission_of` gives one for a source.
    pub fn attribute_to_earlier(
        self,
        note: &str,
        recent: Vec<RecentWrite>,
        admission_of: impl Fn(Option<String>) -> Admission,
    ) -> Result<Traced> {
        let terms = super::terms::terms(note);
        let mut candidates = Vec::new();
        for write in recent.into_iter().rev().filter(|write| write.origin.is_outside()) {
            let share = self.reader.words_of(&write.text)?.term_set.share_of(&terms);
            if share > 0.0 {
                candidates.push((share, write));
            }
        }
        if candidates.is_empty() {
            return Ok(Traced::default());
        }
        candidates.sort_by(|(a, _), (b, _)| b.total_cmp(a));

        let mut observations = self.conversation.observations.clone();
        for (_, write) in candidates.into_iter().take(MAX_COMPARED) {
            let admissions = vec![admission_of(write.source.clone())];
            let mut seen = Observation::new(write.text, write.origin).recalled();
            seen.source = write.source;
            observations.push(StoredObservation { seen, admissions, meanings: None, text_digest: None });
        }
        let conversation = StoredConversation { observations, ..StoredConversation::default() };
        let traced = Tracer { conversation: &conversation, ..self }.attribute(note, None);
        // Only a sentence that the note came from shows that the model had any of these in view.
        let has_donor = traced.lineage.attribution.as_ref().is_some_and(|found| found.sentence.is_some());
        Ok(if has_donor { traced } else { Traced::default() })
    }
}
