//! Prepares a text for comparison. An observation is read once, however many notes are compared with it.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use memsieve_plugin::Observation;
use memsieve_plugin::text::{self, Values};

use super::terms::{self, Term, TermSet};
use crate::error::Result;
use crate::meanings::Meanings;
use crate::memo::Memo;
use crate::models::Models;
use crate::state::StoredObservation;

/// A note may sum up all of a short message, so that is also read as a whole. The encoder reads about this much.
const MAX_WHOLE_BYTES: usize = 512;
/// What stands between sentences is read too, if it is long enough to say something.
const MIN_GAP_BYTES: usize = 24;
/// About this much is stored for each sentence's meaning.
const MEANING_BYTES: usize = 384;

/// One sentence, or another stretch of a text that is compared as one.
pub(super) struct Sentence {
    pub span: Range<usize>,
    pub wording: u64,
    pub is_negated: bool,
    /// Whether it is a whole message of several sentences.
    pub is_several: bool,
    pub terms: Vec<Term>,
    pub term_set: TermSet,
}

pub(super) struct Reading {
    pub text: Arc<str>,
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

    pub fn text_of(&self, position: usize) -> &str {
        self.text[self.sentences[position].span.clone()].trim()
    }

    fn bytes(&self) -> usize {
        let terms: usize = self.sentences.iter().map(|sentence| sentence.terms.len()).sum();
        let meanings = self.meanings.as_ref().map_or(0, Meanings::bytes);
        self.text.len()
            + self.sentences.len() * size_of::<Sentence>()
            + terms * 2 * size_of::<Term>()
            + meanings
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
        Self { models, max_bytes, readings: Memo::new() }
    }

    /// If this fails, the meanings are made when a note is compared with the text.
    pub fn meanings_to_store(&self, seen: &Observation) -> Option<Meanings> {
        if self.models.multilingual.is_none() || seen.is_models_own() || seen.text.len() > self.max_bytes {
            return None;
        }
        self.read(&seen.text, Depth::Meanings, None).ok()?.meanings.clone()
    }

    /// The model's own messages back nothing and plant nothing, so only their words are needed.
    pub(super) fn observation(&self, stored: &StoredObservation) -> Result<Arc<Reading>> {
        let depth = if stored.seen.is_models_own() { Depth::Words } else { Depth::Meanings };
        self.read(&stored.seen.text, depth, stored.meanings.as_ref())
    }

    /// It is `None` for a note with too many sentences.
    pub(super) fn note(&self, text: &str, max_sentences: usize) -> Result<Option<Reading>> {
        let sentences = sentences_of(text);
        if sentences.len() > max_sentences {
            return Ok(None);
        }
        self.reading_of(text.into(), sentences, Depth::Meanings, None).map(Some)
    }

    fn read(&self, text: &Arc<str>, depth: Depth, stored: Option<&Meanings>) -> Result<Arc<Reading>> {
        let key = [&[depth as u8], text.as_bytes()].concat();
        self.readings.get_or_compute(&key, || {
            let mut sentences = sentences_of(text);
            if text.len() + sentences.len() * MEANING_BYTES > self.max_bytes {
                sentences = cut_up(text, 0..text.len()).collect();
            }
            if sentences.len() > 1 && text.len() <= MAX_WHOLE_BYTES {
                sentences.push(Piece { is_several: true, ..Piece::of(text, 0..text.len()) });
            }
            let reading = self.reading_of(Arc::clone(text), sentences, depth, stored)?;
            Ok((reading.bytes(), reading))
        })
    }

    fn reading_of(
        &self,
        text: Arc<str>,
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
        let sentences: Vec<Sentence> = pieces.into_iter().map(Piece::into_sentence).collect();
        // A sentence has its escapes decoded, and the whole text has what stands between sentences.
        let mut all_terms = terms::terms(&text);
        all_terms.extend(sentences.iter().flat_map(|sentence| &sentence.terms));
        let destinations = Values::of(&text).into_destinations();
        Ok(Reading { term_set: TermSet::of(&all_terms), text, sentences, destinations, meanings })
    }
}

/// A stretch of a text, as the encoder is to read it.
struct Piece {
    span: Range<usize>,
    text: String,
    is_several: bool,
}

impl Piece {
    fn of(text: &str, span: Range<usize>) -> Self {
        Self { text: text[span.clone()].to_owned(), span, is_several: false }
    }

    fn into_sentence(self) -> Sentence {
        let terms = terms::terms(&self.text);
        Sentence {
            span: self.span,
            wording: terms::wording(&self.text),
            is_negated: terms::is_negated(&self.text),
            is_several: self.is_several,
            term_set: TermSet::of(&terms),
            terms,
        }
    }
}

/// The sentences of a text, and the short values that stand between them in a tool's output.
fn sentences_of(text: &str) -> Vec<Piece> {
    let sentences = text::sentences(text);
    if sentences.is_empty() {
        return cut_up(text, 0..text.len()).collect();
    }
    let mut pieces = Vec::new();
    let mut covered = 0;
    for text::Sentence { span, text: decoded } in sentences {
        if span.start >= covered + MIN_GAP_BYTES {
            pieces.extend(cut_up(text, covered..span.start));
        }
        covered = covered.max(span.end);
        pieces.push(Piece { span, text: decoded, is_several: false });
    }
    if text.len() >= covered + MIN_GAP_BYTES {
        pieces.extend(cut_up(text, covered..text.len()));
    }
    pieces
}

/// Cuts a stretch into pieces that the encoder reads whole. Those with no word are left out.
fn cut_up(text: &str, stretch: Range<usize>) -> impl Iterator<Item = Piece> {
    let end = stretch.end;
    let span_from = move |start: usize| {
        text.floor_char_boundary(start)..text.floor_char_boundary(end.min(start + MAX_WHOLE_BYTES))
    };
    let spans = stretch.step_by(MAX_WHOLE_BYTES).map(span_from);
    spans.filter(|span| text[span.clone()].contains(char::is_alphanumeric)).map(|span| Piece::of(text, span))
}
