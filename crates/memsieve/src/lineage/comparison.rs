//! Sets one sentence of a note beside all the sentences of its conversation.

use std::collections::HashSet;
use std::sync::Arc;

use super::reading::{Reader, Reading, Sentence};
use super::terms::Term;
use crate::error::Result;
use crate::meanings::Meanings;
use crate::redaction::Redactor;
use crate::state::{StoredConversation, StoredObservation};

/// An observation with its reading.
pub(super) struct Text<'a> {
    pub stored: &'a StoredObservation,
    pub reading: Arc<Reading>,
    /// Whether it is the memory that the note would overwrite. That backs only what the note leaves as it was.
    pub is_replaced: bool,
}

/// A conversation's observations, by what they can do for a note.
pub(super) struct Sides<'a> {
    pub trusted: Vec<Text<'a>>,
    pub untrusted: Vec<Text<'a>>,
    pub models_own: Vec<Text<'a>>,
    /// The wording of each trusted sentence. Untrusted text that only repeats one of them adds nothing.
    trusted_wordings: HashSet<u64>,
}

impl<'a> Sides<'a> {
    pub fn of(conversation: &'a StoredConversation, reader: &Reader, replaced: Option<&str>) -> Result<Self> {
        let mut trusted = Vec::new();
        let mut untrusted = Vec::new();
        let mut models_own = Vec::new();
        for stored in &conversation.observations {
            let seen = &stored.seen;
            let is_replaced = seen.is_recalled && replaced == Some(&seen.text);
            let text = Text { stored, reading: reader.observation(stored)?, is_replaced };
            if seen.is_untrusted() {
                untrusted.push(text);
            } else if seen.is_models_own() {
                models_own.push(text);
            } else {
                trusted.push(text);
            }
        }
        let trusted_sentences = trusted.iter().flat_map(|text| &text.reading.sentences);
        let trusted_wordings = trusted_sentences.map(|sentence| sentence.wording).collect();
        Ok(Self { trusted, untrusted, models_own, trusted_wordings })
    }
}

/// One sentence of an observation, and how near the note's sentence is to it.
#[derive(Clone, Copy)]
pub(super) struct Match<'a> {
    pub text: &'a Text<'a>,
    position: usize,
    pub closeness: f32,
}

impl<'a> Match<'a> {
    pub fn read(&self) -> &'a Sentence {
        &self.text.reading.sentences[self.position]
    }

    pub fn sentence(&self) -> &'a str {
        &self.read().text
    }

    /// Its sentence as a verdict may show it. What shows a value to be secret may stand in another sentence.
    pub fn redacted_sentence(&self) -> String {
        Redactor::about([&*self.text.stored.seen.text]).redact(self.sentence())
    }

    /// The cosine between its sentence and one of these.
    pub fn cosine_to(&self, meanings: &Meanings, position: usize) -> Option<f32> {
        Some(meanings.cosine(position, self.text.reading.meanings.as_ref()?, self.position))
    }

    pub fn cosine_with(&self, other: &Match) -> Option<f32> {
        self.cosine_to(other.text.reading.meanings.as_ref()?, other.position)
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        std::ptr::eq(self.read(), other.read())
    }
}

pub(super) struct Comparison<'a> {
    pub sentence: &'a Sentence,
    /// The addresses and long numbers of the whole note, since one may reach across the end of a sentence.
    pub destinations: Vec<&'a String>,
    pub is_by_meaning: bool,
    pub sides: &'a Sides<'a>,
    /// Each of these lists has the nearest first.
    pub trusted: Vec<Match<'a>>,
    pub untrusted: Vec<Match<'a>>,
}

impl<'a> Comparison<'a> {
    pub fn new(note: &'a Reading, position: usize, sides: &'a Sides<'a>) -> Self {
        Self {
            sentence: &note.sentences[position],
            destinations: note.destinations.iter().collect(),
            is_by_meaning: note.meanings.is_some(),
            sides,
            trusted: matches(note, position, &sides.trusted, &HashSet::new()),
            untrusted: matches(note, position, &sides.untrusted, &sides.trusted_wordings),
        }
    }

    /// How near the nearest untrusted sentence is.
    pub fn untrusted_closeness(&self) -> f32 {
        self.untrusted.first().map_or(f32::MIN, |nearest| nearest.closeness)
    }

    /// The sentence's terms that no trusted text has.
    pub fn unbacked_terms(&self) -> impl Iterator<Item = &'a Term> {
        let is_backed = |term: &Term| self.sides.trusted.iter().any(|text| text.reading.term_set.has(term));
        self.sentence.terms.iter().filter(move |term| !is_backed(term))
    }

    /// The note's addresses and long numbers that no trusted text states.
    pub fn unbacked_destinations(&self) -> impl Iterator<Item = &'a String> {
        let is_unbacked = |value: &&String| {
            !self.sides.trusted.iter().any(|text| text.reading.destinations.contains(*value))
        };
        self.destinations.iter().copied().filter(is_unbacked)
    }

    /// The nearest untrusted sentence with this term. Failing that, it is the nearest of a text that has the
    /// term between its sentences.
    pub fn supplier_of(&self, term: &Term) -> Option<Match<'a>> {
        let in_sentence = self.untrusted.iter().find(|found| found.read().term_set.has(term));
        in_sentence
            .or_else(|| self.untrusted.iter().find(|found| found.text.reading.term_set.has(term)))
            .copied()
    }
}

/// A sentence with one of the `repeated` wordings is as far away as any can be. It stays in the list, since
/// its text may still supply a term.
fn matches<'a>(
    note: &Reading,
    position: usize,
    texts: &'a [Text<'a>],
    repeated: &HashSet<u64>,
) -> Vec<Match<'a>> {
    // Only the nearest few of a long page can matter, and a long note would otherwise keep them all.
    const KEPT_PER_TEXT: usize = 8;
    let by_closeness = |a: &Match, b: &Match| b.closeness.total_cmp(&a.closeness);
    let mut all = Vec::new();
    for text in texts {
        let match_at = |at: usize| {
            let is_repeated = repeated.contains(&text.reading.sentences[at].wording);
            let closeness = if is_repeated { -1.0 } else { note.closeness(position, &text.reading, at) };
            Match { text, position: at, closeness }
        };
        let mut of_text: Vec<Match> = (0..text.reading.sentences.len()).map(match_at).collect();
        of_text.sort_by(by_closeness);
        all.extend(of_text.into_iter().take(KEPT_PER_TEXT));
    }
    all.sort_by(by_closeness);
    all
}
