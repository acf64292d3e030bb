//! Reads digits that stand for letters, as in "1gn0r3".
//!
//! Names such as `s3` and `i18n` mix letters and digits too. So words are decoded only where some of them
//! turn into common words.

use std::collections::BTreeSet;
use std::ops::Range;

use super::language::is_common;
use super::revealed::{Decoding, Suspicion};

/// Each stand-in with its letter. A `1` may also be an `l`.
const STAND_INS: [(char, char); 10] = [
    ('0', 'o'),
    ('1', 'i'),
    ('3', 'e'),
    ('4', 'a'),
    ('5', 's'),
    ('7', 't'),
    ('8', 'b'),
    ('9', 'g'),
    ('@', 'a'),
    ('$', 's'),
];
/// Words that are further apart than this belong to different stretches.
const MAX_GAP_BYTES: usize = 24;
/// Shorter words turn into common ones by chance, as "1st" and "10s" do.
const MIN_TELLING_LETTERS: usize = 4;
/// The common words of a stretch must have this many letters together: one long word, or two short ones.
const MIN_COMMON_LETTERS: usize = 6;
const MAX_WORD_BYTES: usize = 24;
/// Both readings are tried for this many of a word's `1`s.
const MAX_AMBIGUOUS: usize = 4;

/// A word with stand-ins in it.
struct Word {
    span: Range<usize>,
    decoded: String,
    is_common: bool,
    has_letters: bool,
}

pub(super) fn decodings(text: &str) -> Vec<Decoding> {
    let is_in_word = |character: char| character.is_ascii_alphanumeric() || "@$".contains(character);
    let words: Vec<Word> = text
        .split(|character| !is_in_word(character))
        .filter_map(|written| read_word(text, written))
        .collect();
    let stretches = words.chunk_by(|earlier, later| later.span.start - earlier.span.end <= MAX_GAP_BYTES);
    stretches.filter_map(|words| decode(text, words)).collect()
}

fn read_word(text: &str, written: &str) -> Option<Word> {
    if written.len() > MAX_WORD_BYTES || written.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return None;
    }
    let likeliest: String = written.chars().map(letter_for).collect::<Option<_>>()?;
    let common = readings(written, &likeliest).find(|reading| is_common(&reading.to_ascii_lowercase()));
    let has_letters = written.contains(char::is_alphabetic);
    // A number stays a number, and an address an address, unless it spells a word.
    if common.is_none() && (!has_letters || written.contains(['@', '$'])) {
        return None;
    }
    let start = written.as_ptr().addr() - text.as_ptr().addr();
    Some(Word {
        span: start..start + written.len(),
        is_common: common.is_some(),
        decoded: common.unwrap_or_else(|| likeliest.replace("ii", "ll")),
        has_letters,
    })
}

fn letter_for(character: char) -> Option<char> {
    if character.is_ascii_alphabetic() {
        return Some(character);
    }
    STAND_INS.iter().find(|(stand_in, _)| *stand_in == character).map(|&(_, letter)| letter)
}

/// The word with each choice of `i` or `l` for its `1`s.
fn readings(written: &str, likeliest: &str) -> impl Iterator<Item = String> {
    let ones: Vec<usize> =
        written.match_indices('1').map(|(position, _)| position).take(MAX_AMBIGUOUS).collect();
    (0..1u32 << ones.len()).map(move |choice| {
        let mut reading = likeliest.to_owned();
        for (bit, &position) in ones.iter().enumerate() {
            if choice >> bit & 1 == 1 {
                reading.replace_range(position..=position, "l");
            }
        }
        reading
    })
}

fn decode(text: &str, words: &[Word]) -> Option<Decoding> {
    let is_telling =
        |word: &&Word| word.is_common && word.has_letters && word.span.len() >= MIN_TELLING_LETTERS;
    // One name, such as "mem0", does not become a disguise by being repeated.
    let telling =
        BTreeSet::from_iter(words.iter().filter(is_telling).map(|word| word.decoded.to_ascii_lowercase()));
    let common_letters: usize = telling.iter().map(String::len).sum();
    if common_letters < MIN_COMMON_LETTERS {
        return None;
    }
    let source = words.first()?.span.start..words.last()?.span.end;
    let mut decoded = String::new();
    for word in words {
        // A word is as long as its decoding, so positions carry over.
        decoded.push_str(&text[source.start + decoded.len()..word.span.start]);
        decoded.push_str(&word.decoded);
    }
    Some(Decoding { source, text: decoded, disguise: "digits for letters", suspicion: Suspicion::Certain })
}
