//! Prepares a text for comparison. An observation is read once, however many notes are compared with it.

use std::collections::BTreeSet;
use std::sync::Arc;

use memsieve_plugin::Observation;
use memsieve_plugin::text::Values;

use super::pieces::{self, Piece, Shape};
use super::terms::{self, Term, TermSet};
use crate::error::Result;
use crate::meanings::Meanings;
use crate::memo::Memo;
use crate::models::Models;
use crate::state::StoredObservation;

/// Every note is compared with its whole conversation, so the readings of several long ones must fit.
const CACHE_BYTES: u64 = 64 << 20;

/// A note with more than this takes too long to compare.
const MAX_NOTE_SENTENCES: usize = 256;
const MAX_NOTE_BYTES: usize = 256 << 10;
/// About this much is stored for each sentence's meaning.
const MEANING_BYTES: usize = 384;

/// One sentence, or another stretch of a text that is compared as one.
pub(super) struct Sentence {
    /// Its text, with escapes decoded.
    pub text: String,
    pub wording: u64,
    pub negations: usize,
    pub shape: Shape,
    pub terms: Vec<Term>,
    pub term_set: TermSet,
}

impl Sentence {
    pub fn word(&self, term: &Term) -> &str {
        &self.text[term.span.clone()]
    }

    fn of(Piece { text, shape }: Piece) -> Self {
        let terms = terms::terms(&text);
        Self {
            wording: terms::wording(&text),
            negations: terms::negations(&text),
            term_set: TermSet::of(&terms),
            terms,
            shape,
            text,
        }
    }
}

pub(super) struct Reading {
    pub sentences: Vec<Sentence>,
    pub term_set: TermSet,
    /// Its addresses and long numbers.
    pub destinations: BTreeSet<String>,
    /// It has one for each sentence, or none if texts are compared by their words alone.
    pub meanings: Option<Meanings>,
}

impl Reading {
    /// How near one of its sentences is to one of another text's: their cosine, or else the share of this one's
    /// terms that the other has.
    pub fn closeness(&self, position: usize, other: &Self, other_position: usize) -> f32 {
        match (&self.meanings, &other.meanings) {
            (Some(own), Some(others)) => own.cosine(position, others, other_position),
            _ => other.sentences[other_position].term_set.share_of(&self.sentences[position].terms),
        }
    }

    fn bytes(&self) -> usize {
        let bytes_of = |sentence: &Sentence| {
            size_of::<Sentence>() + sentence.text.len() + sentence.terms.len() * 2 * size_of::<Term>()
        };
        self.sentences.iter().map(bytes_of).sum::<usize>() + self.meanings.as_ref().map_or(0, Meanings::bytes)
    }
}

/// How much of a text is read.
#[derive(Clone, Copy, PartialEq)]
enum Depth {
    Words,
    Meanings,
}

pub(crate) struct Reader {
    models: Arc<Models>,
    /// No conversation keeps an observation that is larger than this, with its meanings.
    max_bytes: usize,
    readings: Memo<Reading>,
}

impl Reader {
    pub fn new(models: Arc<Models>, max_bytes: usize) -> Self {
        Self { models, max_bytes, readings: Memo::new(CACHE_BYTES) }
    }

    /// If this fails, the meanings are made when a note is compared with the text.
    pub fn meanings_to_store(&self, seen: &Observation) -> Option<Meanings> {
        if self.models.multilingual.is_none() || seen.is_models_own() {
            return None;
        }
        self.read(&seen.text, Depth::Meanings, None).ok()?.meanings.clone()
    }

    /// The model's own messages back nothing and plant nothing, so only their words are needed.
    pub(super) fn observation(&self, stored: &StoredObservation) -> Result<Arc<Reading>> {
        let depth = if stored.seen.is_models_own() { Depth::Words } else { Depth::Meanings };
        self.read(&stored.seen.text, depth, stored.meanings.as_ref())
    }

    pub(super) fn words_of(&self, text: &str) -> Result<Arc<Reading>> {
        self.read(text, Depth::Words, None)
    }

    /// Whether the encoder has to spell a word out of small parts, as it must a made-up name.
    pub(super) fn is_rare(&self, word: &str) -> bool {
        const MIN_TOKENS: usize = 3;
        // In other scripts it spells out ordinary words too.
        let Some(encoder) = self.models.multilingual.as_ref().filter(|_| word.is_ascii()) else {
            return false;
        };
        encoder.count_tokens(word).is_ok_and(|tokens| tokens >= MIN_TOKENS)
    }

    /// It is `None` if texts are compared by their words alone.
    pub(super) fn meanings_of(&self, sentences: &[String]) -> Result<Option<Meanings>> {
        let Some(encoder) = &self.models.multilingual else { return Ok(None) };
        Meanings::of(&Vec::from_iter(sentences.iter().map(String::as_str)), encoder).map(Some)
    }

    /// It is `None` for a note that is too long.
    pub(super) fn note(&self, text: &str) -> Result<Option<Reading>> {
        if text.len() > MAX_NOTE_BYTES {
            return Ok(None);
        }
        let pieces = pieces::of_note(text);
        if pieces.len() > MAX_NOTE_SENTENCES {
            return Ok(None);
        }
        self.reading_of(text, pieces, Depth::Meanings, None).map(Some)
    }

    /// Reads a text as one sentence.
    pub(super) fn sentence(&self, text: &str) -> Result<Reading> {
        self.reading_of(text, vec![Piece::new(text, Shape::Sentence)], Depth::Meanings, None)
    }

    fn read(&self, text: &str, depth: Depth, stored: Option<&Meanings>) -> Result<Arc<Reading>> {
        let key = [&[depth as u8], text.as_bytes()].concat();
        self.readings.get_or_compute(&key, || {
            let mut pieces = pieces::of_observation(text);
            // A text of very many short sentences is read more coarsely, so that it still fits its conversation.
            if text.len() + pieces.len() * MEANING_BYTES > self.max_bytes {
                pieces = pieces::in_blocks(text);
            }
            let reading = self.reading_of(text, pieces, depth, stored)?;
            Ok((reading.bytes(), reading))
        })
    }

    fn reading_of(
        &self,
        text: &str,
        pieces: Vec<Piece>,
        depth: Depth,
        stored: Option<&Meanings>,
    ) -> Result<Reading> {
        let meanings = match (&self.models.multilingual, stored) {
            (Some(encoder), Some(stored)) if stored.fit(encoder, pieces.len()) => Some(stored.clone()),
            (Some(encoder), _) if depth == Depth::Meanings => {
                Some(Meanings::of(&Vec::from_iter(pieces.iter().map(|piece| piece.text.as_str())), encoder)?)
            }
            _ => None,
        };
        let sentences: Vec<Sentence> = pieces.into_iter().map(Sentence::of).collect();
        // A sentence has its escapes decoded, and the whole text has what stands between sentences.
        let in_whole = terms::terms(text);
        let term_set = TermSet::of(sentences.iter().flat_map(|sentence| &sentence.terms).chain(&in_whole));
        let destinations = Values::of(text).into_destinations();
        Ok(Reading { sentences, term_set, destinations, meanings })
    }
}
