//! Cuts a text into words and sentences, in any script and inside structured values.

mod sentences;

use std::collections::BTreeSet;
use std::ops::Range;

pub use self::sentences::{Sentence, sentences};

const QUOTED_CHARS: usize = 80;

/// A run of letters and digits, or one character of a script that puts no spaces between words.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Word {
    /// Its bytes in the text.
    pub span: Range<usize>,
    /// It, in lower case.
    pub lower: String,
}

impl Word {
    /// How much it counts towards a number of words. About two Chinese characters make one.
    pub fn weight(&self) -> f64 {
        if self.lower.starts_with(is_unspaced) { 0.5 } else { 1.0 }
    }
}

/// The words of a text, in order.
pub fn words(text: &str) -> Vec<Word> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    let mut joins_last = false;
    for (at, character) in text.char_indices() {
        let (end, is_spaced) = (at + character.len_utf8(), !is_unspaced(character));
        match spans.last_mut() {
            _ if !character.is_alphanumeric() => {}
            Some(word) if joins_last && is_spaced => word.end = end,
            _ => spans.push(at..end),
        }
        joins_last = character.is_alphanumeric() && is_spaced;
    }
    spans.into_iter().map(|span| Word { lower: text[span.clone()].to_lowercase(), span }).collect()
}

/// Each run of `N` words in lower case, in order. The run at a position begins with the word at that position.
pub fn phrases<const N: usize>(
    words: &[Word],
) -> impl DoubleEndedIterator<Item = [&str; N]> + ExactSizeIterator {
    words.array_windows().map(|phrase| phrase.each_ref().map(|word| word.lower.as_str()))
}

/// The distinct words of a text, each cut to five characters so that most endings do not matter.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Stems(BTreeSet<String>);

impl Stems {
    /// The stems of a text.
    pub fn of(text: &str) -> Self {
        Self(words(text).into_iter().map(|word| word.lower.chars().take(5).collect()).collect())
    }

    /// Those that `other` lacks.
    pub fn without(&self, other: &Self) -> Self {
        Self(self.0.difference(&other.0).cloned().collect())
    }

    /// The share of them that `other` has too, or 1 if there are none. Longer ones count for more,
    /// which stands in for a list of stop words in every language.
    pub fn share_in(&self, other: &Self) -> f64 {
        let all: usize = self.0.iter().map(String::len).sum();
        let shared: usize = self.0.intersection(&other.0).map(String::len).sum();
        if all == 0 { 1.0 } else { shared as f64 / all as f64 }
    }
}

/// FNV-1a. Unlike std's hashers it is the same with every compiler, so a baseline may depend on it.
pub fn checksum(items: impl IntoIterator<Item = u64>) -> u64 {
    items.into_iter().fold(0xCBF2_9CE4_8422_2325, |sum, item| (sum ^ item).wrapping_mul(0x100_0000_01B3))
}

/// The most that a history or a baseline keeps of a text: its first 2 KiB.
pub fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(2048)]
}

/// The start of a text in quotation marks, for a finding's reason.
///
/// Ask [`Entry::may_quote`](crate::Entry::may_quote) before quoting a past query or a reference entry.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", text.trim().chars().take(QUOTED_CHARS).collect::<String>())
}

/// Thai, Lao, Burmese, Khmer, kana and Chinese characters.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{9fff}')
}
