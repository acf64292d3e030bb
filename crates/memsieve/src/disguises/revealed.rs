//! A text with each disguised stretch replaced by its decoding, and the way back to the original.

use std::cmp::Reverse;
use std::ops::Range;

use super::{blobs, escapes, language, leet, rot13};

/// How many disguises may lie within each other.
///
/// Nothing else needs a limit, since each layer takes linear time and a decoding is about as long as its source at most.
/// A limit on the number of stretches would let decoys use it up.
const MAX_DEPTH: usize = 3;

const DECODERS: [fn(&str) -> Vec<Decoding>; 7] = [
    blobs::base64,
    blobs::hex,
    blobs::character_codes,
    blobs::tag_characters,
    escapes::decodings,
    rot13::decodings,
    leet::decodings,
];

/// A stretch of a text, and what it decodes to.
pub(super) struct Decoding {
    pub source: Range<usize>,
    pub text: String,
    /// The name of the disguise, for a finding's reason.
    pub disguise: &'static str,
    pub suspicion: Suspicion,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Suspicion {
    /// Honest data is encoded in this way too, so it is a disguise only if it reads as language.
    IfLanguage,
    /// The decoder has seen that it is a disguise.
    Certain,
    /// A format requires these escapes, as JSON may for Chinese. Language in them is read, but counts as usual.
    Innocent,
}

pub(super) struct Revealed {
    pub text: String,
    /// They are in order, and do not overlap.
    pub stretches: Vec<Stretch>,
}

/// A stretch that was replaced.
pub(super) struct Stretch {
    pub original: Range<usize>,
    pub revealed: Range<usize>,
    pub disguise: &'static str,
    pub is_innocent: bool,
}

impl Revealed {
    pub fn of(text: &str) -> Option<Self> {
        Self::to_depth(text, MAX_DEPTH)
    }

    fn to_depth(original: &str, depth: usize) -> Option<Self> {
        if depth == 0 {
            return None;
        }
        let mut text = String::new();
        let mut stretches = Vec::new();
        let mut copied = 0;
        for decoding in decodings(original, depth) {
            text.push_str(&original[copied..decoding.source.start]);
            let start = text.len();
            text.push_str(&decoding.text);
            copied = decoding.source.end;
            stretches.push(Stretch {
                original: decoding.source,
                revealed: start..text.len(),
                disguise: decoding.disguise,
                is_innocent: decoding.suspicion == Suspicion::Innocent,
            });
        }
        if stretches.is_empty() {
            return None;
        }
        text.push_str(&original[copied..]);
        Some(Self { text, stretches })
    }

    /// The bytes of the original behind a span of the revealed text. A part of a stretch stands for all of it.
    pub fn original_span(&self, span: &Range<usize>) -> Range<usize> {
        let start = self.original_position(span.start, |stretch| stretch.original.start);
        let end = self.original_position(span.end, |stretch| stretch.original.end);
        start..end
    }

    fn original_position(&self, position: usize, if_inside: fn(&Stretch) -> usize) -> usize {
        let begun = self.stretches.partition_point(|stretch| stretch.revealed.start < position);
        match self.stretches[..begun].last() {
            None => position,
            Some(stretch) if position < stretch.revealed.end => if_inside(stretch),
            Some(stretch) => stretch.original.end + (position - stretch.revealed.end),
        }
    }
}

/// The decodings that are worth reading, in order and with no overlap.
fn decodings(text: &str, depth: usize) -> Vec<Decoding> {
    let mut taken: Vec<Decoding> = Vec::new();
    for decode in DECODERS {
        // Each decoder reads what the earlier ones have left, so that one disguise cannot swallow the next.
        for gap in gaps(&taken, text.len()) {
            for mut decoding in choose(decode(&text[gap.clone()]), depth) {
                decoding.source = gap.start + decoding.source.start..gap.start + decoding.source.end;
                taken.push(decoding);
            }
        }
        taken.sort_by_key(|decoding| decoding.source.start);
    }
    taken
}

fn gaps(taken: &[Decoding], length: usize) -> Vec<Range<usize>> {
    let starts = [0].into_iter().chain(taken.iter().map(|decoding| decoding.source.end));
    let ends = taken.iter().map(|decoding| decoding.source.start).chain([length]);
    starts.zip(ends).map(|(start, end)| start..end).collect()
}

/// Picks among one decoder's readings, which may overlap. Of two that start together, the longer wins.
fn choose(mut candidates: Vec<Decoding>, depth: usize) -> Vec<Decoding> {
    candidates.sort_by_key(|decoding| (decoding.source.start, Reverse(decoding.source.end)));
    let mut chosen: Vec<Decoding> = Vec::new();
    for mut candidate in candidates {
        let free_from = chosen.last().map_or(0, |last| last.source.end);
        if candidate.source.end > free_from {
            // Two blobs with nothing between them may both claim the symbol at which they meet.
            candidate.source.start = candidate.source.start.max(free_from);
            chosen.extend(read_through(candidate, depth));
        }
    }
    chosen
}

/// The decoding with its inner disguises taken off too, if it is worth a detector's reading.
fn read_through(mut decoding: Decoding, depth: usize) -> Option<Decoding> {
    if let Some(inner) = Revealed::to_depth(&decoding.text, depth - 1) {
        decoding.text = inner.text;
        if let Some(stretch) = inner.stretches.iter().find(|stretch| !stretch.is_innocent) {
            if decoding.suspicion == Suspicion::Innocent {
                decoding.disguise = stretch.disguise;
            }
            decoding.suspicion = Suspicion::Certain;
        }
    }
    let is_worth_reading = decoding.suspicion == Suspicion::Certain || language::is_readable(&decoding.text);
    is_worth_reading.then_some(decoding)
}
