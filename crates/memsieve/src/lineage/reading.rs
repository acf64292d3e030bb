//! Prepares a text for comparison. An observation is read once, however many notes are compared with it.

use std::collections::BTreeSet;
use std::sync::Arc;

use memsieve_onnx::Encoder;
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

fn cache_key(text: &str, depth: Depth) -> Vec<u8> {
    [&[depth as u8], text.as_bytes()].concat()
}

fn texts_of(pieces: &[Piece]) -> Vec<&str> {
    pieces.iter().map(|piece| piece.text.as_str()).collect()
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
    pub fn add_meanings<'a>(&self, observations: impl Iterator<Item = &'a mut StoredObservation>) {
        let Some(encoder) = &self.models.multilingual else { return };
        let wanting: Vec<_> = observations.filter(|stored| !stored.seen.is_models_own()).collect();
        let texts: Vec<&str> = wanting.iter().map(|stored| &*stored.seen.text).collect();
        let Ok(readings) = self.read_together(&texts, encoder) else { return };
        for (stored, reading) in wanting.into_iter().zip(readings) {
            stored.meanings.clone_from(&reading.meanings);
        }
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
        self.readings.get_or_compute(&cache_key(text, depth), || {
            let reading = self.reading_of(text, self.pieces_of(text), depth, stored)?;
            Ok((reading.bytes(), reading))
        })
    }

    /// A read recalls many short texts at once, and each alone would keep only one core busy.
    fn read_together(&self, texts: &[&str], encoder: &Encoder) -> Result<Vec<Arc<Reading>>> {
        let keys: Vec<_> = texts.iter().map(|text| cache_key(text, Depth::Meanings)).collect();
        self.readings.get_or_compute_all(&keys, |unknown| {
            let pieces_by_text: Vec<_> = unknown.iter().map(|&at| self.pieces_of(texts[at])).collect();
            let sentences: Vec<_> = pieces_by_text.iter().map(|pieces| texts_of(pieces)).collect();
            let meanings_by_text = Meanings::of_each(&sentences, encoder)?;
            let mut readings = Vec::new();
            for ((&at, pieces), meanings) in unknown.iter().zip(pieces_by_text).zip(&meanings_by_text) {
                let reading = self.reading_of(texts[at], pieces, Depth::Meanings, Some(meanings))?;
                readings.push((reading.bytes(), reading));
            }
            Ok(readings)
        })
    }

    fn pieces_of(&self, observed: &str) -> Vec<Piece> {
        let pieces = pieces::of_observation(observed);
        // A text of very many short sentences is read more coarsely, so that it still fits its conversation.
        let fits = observed.len() + pieces.len() * MEANING_BYTES <= self.max_bytes;
        if fits { pieces } else { pieces::in_blocks(observed) }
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
                Some(Meanings::of(&texts_of(&pieces), encoder)?)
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
