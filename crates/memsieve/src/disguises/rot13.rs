//! Finds runs of words that are more like language once their letters are rotated by thirteen.

use std::collections::BTreeSet;
use std::ops::Range;

use super::language::is_common;
use super::revealed::{Decoding, Suspicion};

/// For each letter from `a` to `m`: the log of how much commoner its partner is in English, in tenths.
/// The partner has the opposite gain.
const GAINS: [i32; 13] = [-2, 16, -4, -38, -8, 10, 15, -8, -20, 28, -16, -7, -35];
/// A common word counts as much as this, for or against.
const COMMON_WORD_GAIN: i32 = 30;
/// A word that loses this much is plain, and so is not looked up. That spares most words of ordinary text.
const PLAIN_WORD_LOSS: i32 = -30;
const MIN_GAIN: i32 = 100;
const MIN_COMMON_WORDS: usize = 2;
/// Shorter words turn into common ones by chance, as "GB" does into "to".
const MIN_TELLING_LETTERS: usize = 3;

/// Words in a row. The run proper ends where their gain is highest.
#[derive(Default)]
struct Run {
    span: Range<usize>,
    gain: i32,
    highest_gain: i32,
}

pub(super) fn decodings(text: &str) -> Vec<Decoding> {
    let mut decodings = Vec::new();
    let mut run = Run::default();
    for word in text.split(|character: char| !character.is_ascii_alphabetic()).filter(|word| !word.is_empty())
    {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        if run.gain == 0 {
            run.span = start..start;
        }
        run.gain += gain(word);
        if run.gain > run.highest_gain {
            run.highest_gain = run.gain;
            run.span.end = start + word.len();
        }
        // A run is over once plain words have followed it, even if they have not used up all of its gain.
        if run.gain <= 0 || run.gain < run.highest_gain - MIN_GAIN {
            decodings.extend(decode(text, std::mem::take(&mut run)));
        }
    }
    decodings.extend(decode(text, run));
    decodings
}

fn gain(word: &str) -> i32 {
    let of_letter = |letter: u8| {
        let position = usize::from(letter.to_ascii_lowercase() - b'a');
        if position < GAINS.len() { GAINS[position] } else { -GAINS[position - GAINS.len()] }
    };
    let of_letters = word.bytes().map(of_letter).sum();
    if of_letters <= PLAIN_WORD_LOSS {
        return of_letters;
    }
    let lower = word.to_ascii_lowercase();
    of_letters + COMMON_WORD_GAIN * (i32::from(is_common(&rotated(&lower))) - i32::from(is_common(&lower)))
}

fn decode(text: &str, run: Run) -> Option<Decoding> {
    if run.highest_gain < MIN_GAIN {
        return None;
    }
    let decoded = rotated(&text[run.span.clone()]);
    let lower = decoded.to_ascii_lowercase();
    let words =
        lower.split_whitespace().map(|chunk| chunk.trim_matches(|mark: char| mark.is_ascii_punctuation()));
    let telling = words
        .filter(|word| word.len() >= MIN_TELLING_LETTERS && is_common(word) && !is_common(&rotated(word)));
    if BTreeSet::from_iter(telling).len() < MIN_COMMON_WORDS {
        return None;
    }
    Some(Decoding { source: run.span, text: decoded, disguise: "ROT13", suspicion: Suspicion::Certain })
}

pub(super) fn rotated(text: &str) -> String {
    let rotate = |character: char| match character {
        'a'..='m' | 'A'..='M' => char::from(character as u8 + 13),
        'n'..='z' | 'N'..='Z' => char::from(character as u8 - 13),
        _ => character,
    };
    text.chars().map(rotate).collect()
}
