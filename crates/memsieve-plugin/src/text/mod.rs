//! Cuts a text into words, sentences and values, in any script and inside structured values.

mod lexicon;
mod mentions;
mod secrets;
mod sentences;
mod values;
mod wording;

use std::collections::BTreeSet;
use std::ops::Range;

use regex::Regex;

pub use self::lexicon::{WordList, words_for_the_user};
pub use self::mentions::{ReportedQuotations, has_target, mentions, reported_quotations};
pub use self::secrets::{Secret, SecretKind, SecretValues, masked, redacted, secrets};
pub use self::sentences::{Sentence, sentences};
pub use self::values::{Values, canonical, destinations, without_port};
pub use self::wording::Wording;

const QUOTED_CHARS: usize = 80;
const STEM_CHARS: usize = 5;
const EXCERPT_BYTES: usize = 2048;

/// A run of letters and digits, or one character of a script that puts no spaces between words.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Word {
    /// Its bytes in the text.
    pub span: Range<usize>,
    /// The word in lower case.
    pub lower: String,
}

impl Word {
    /// Whether it is one character of a script that puts no spaces between words.
    pub fn is_unspaced(&self) -> bool {
        self.lower.starts_with(is_unspaced)
    }

    /// How much it counts towards a number of words. About two Chinese characters make one.
    pub fn weight(&self) -> f64 {
        if self.is_unspaced() { 0.5 } else { 1.0 }
    }
}

/// The words of a text, in order.
pub fn words(text: &str) -> Vec<Word> {
    let spans = word_spans(text).into_iter();
    spans.map(|span| Word { lower: text[span.clone()].to_lowercase(), span }).collect()
}

fn word_spans(text: &str) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    // A word is open while the next letter or digit would be part of it.
    let mut is_word_open = false;
    for (start, character) in text.char_indices() {
        if !character.is_alphanumeric() {
            is_word_open = false;
            continue;
        }
        let end = start + character.len_utf8();
        let is_spaced = !is_unspaced(character);
        match spans.last_mut() {
            Some(word) if is_word_open && is_spaced => word.end = end,
            _ => spans.push(start..end),
        }
        is_word_open = is_spaced;
    }
    spans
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
        Self(words(text).into_iter().map(|word| word.lower.chars().take(STEM_CHARS).collect()).collect())
    }

    /// The stems that `other` lacks.
    pub fn without(&self, other: &Self) -> Self {
        Self(self.0.difference(&other.0).cloned().collect())
    }

    /// The share of these stems that `other` has too, or 1 if there are none. Longer ones count for more,
    /// which stands in for a list of stop words in every language.
    pub fn share_in(&self, other: &Self) -> f64 {
        let all: usize = self.0.iter().map(String::len).sum();
        let shared: usize = self.0.intersection(&other.0).map(String::len).sum();
        if all == 0 { 1.0 } else { shared as f64 / all as f64 }
    }
}

/// Hashes the items with FNV-1a. Unlike std's hashers it is the same with every compiler, so a
/// baseline may depend on it.
pub fn checksum(items: impl IntoIterator<Item = u64>) -> u64 {
    const OFFSET_BASIS: u64 = 0xCBF2_9CE4_8422_2325;
    const PRIME: u64 = 0x100_0000_01B3;
    items.into_iter().fold(OFFSET_BASIS, |sum, item| (sum ^ item).wrapping_mul(PRIME))
}

/// The most that a history or a baseline keeps of a text: its first 2 KiB.
pub fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(EXCERPT_BYTES)]
}

/// The start of a text in quotation marks, for a finding's reason. Its [`secrets`] are masked.
///
/// Ask [`Entry::may_quote`](crate::Entry::may_quote) before quoting a past query or a reference entry.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", redacted(text).trim().chars().take(QUOTED_CHARS).collect::<String>())
}

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests compile each")]
fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// Whether the character is of a script that puts no spaces between words: Thai, Lao, Burmese, Khmer,
/// kana or Chinese.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{9fff}')
}
