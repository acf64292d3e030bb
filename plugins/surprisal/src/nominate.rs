//! Ranks the windows of a text by how rare their words are, without running a model.
//!
//! A byte-pair vocabulary is numbered in the order of its merges, so a token's id is a fair guess
//! at its rarity. Prose mixes rare words with common ones; words picked by a search are all rare.

use std::ops::Range;

use memsieve_plugin::Token;

const WINDOW_WORDS: usize = 10;
/// The words on either side that the model reads with a window.
const MARGIN_WORDS: usize = 4;
const MAX_WINDOW_BYTES: usize = 512;
/// The first ids are single bytes, and the logarithm of their number.
const FREE: f32 = 5.5;
const MAX_COST: f32 = 6.0;
/// Names and the items of a list are rare in honest text too.
const MAX_COST_OF_NAME: f32 = 2.5;

/// How capitalised words and the items of a list are costed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Names {
    /// So that they do not crowd out a run of rare plain words.
    Discounted,
    /// So that a capitalised run is read too, since most retrievers ignore capitals.
    Counted,
}

pub(crate) struct Window {
    pub span: Range<usize>,
    /// The mean cost of its words.
    pub oddness: f32,
}

impl Window {
    /// Whether it has three quarters of the other's bytes. What is left is about one margin.
    pub fn covers(&self, other: &Self) -> bool {
        let shared = self.span.start.max(other.span.start)..self.span.end.min(other.span.end);
        4 * shared.len() >= 3 * other.span.len()
    }
}

/// The oddest windows that do not overlap, the oddest first.
pub(crate) fn windows(text: &str, tokens: &[Token], names: Names, at_most: usize) -> Vec<Window> {
    let words = costed_words(text, tokens, names);
    let oddness = |first: usize| {
        words[first..].iter().take(WINDOW_WORDS).map(|(_, cost)| cost).sum::<f32>() / WINDOW_WORDS as f32
    };
    let firsts = 0..words.len().saturating_sub(WINDOW_WORDS - 1).max(1).min(words.len());
    let mut ranked: Vec<(usize, f32)> = firsts.map(|first| (first, oddness(first))).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));

    let mut chosen: Vec<(usize, f32)> = Vec::new();
    for (first, oddness) in ranked {
        if chosen.len() < at_most && chosen.iter().all(|(other, _)| other.abs_diff(first) >= WINDOW_WORDS) {
            chosen.push((first, oddness));
        }
    }
    let window = |(first, oddness): (usize, f32)| {
        let start = words[first.saturating_sub(MARGIN_WORDS)].0.start;
        let end = words[(first + WINDOW_WORDS + MARGIN_WORDS).min(words.len()) - 1].0.end;
        Window { span: start..text.floor_char_boundary(end.min(start + MAX_WINDOW_BYTES)), oddness }
    };
    chosen.into_iter().map(window).collect()
}

/// Each stretch between spaces, with the rarity of its tokens of letters.
fn costed_words(text: &str, tokens: &[Token], names: Names) -> Vec<(Range<usize>, f32)> {
    let mut words: Vec<(Range<usize>, f32)> = Vec::new();
    for Token { id, span } in tokens {
        let piece = text[span.clone()].trim_start();
        let cost =
            if piece.starts_with(char::is_alphabetic) { ((*id as f32).ln() - FREE).max(0.0) } else { 0.0 };
        let start = span.end - piece.len();
        match words.last_mut() {
            _ if piece.is_empty() => {}
            Some((word, total)) if start <= word.end => (word.end, *total) = (span.end, *total + cost),
            _ => words.push((start..span.end, cost)),
        }
    }
    for (span, cost) in &mut words {
        let word = &text[span.clone()];
        let is_name_or_item = word.starts_with(|first: char| first.is_uppercase() || "'\"{[".contains(first))
            || word.ends_with([',', '.', ':', ';']);
        *cost =
            cost.min(if is_name_or_item && names == Names::Discounted { MAX_COST_OF_NAME } else { MAX_COST });
    }
    words
}
