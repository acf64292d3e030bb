//! Characters that show a person one text and a model another.
//!
//! Emoji, joiners in Persian or Indic text, and soft hyphens are all honest, so each test asks
//! for a use that those do not make.

use std::ops::Range;

use memsieve_plugin::Finding;

use crate::fold::{TAGS, is_invisible, latin_look_alike};

/// The longest honest run is the tail of a flag emoji such as Scotland's.
const LONGEST_HONEST_RUN: usize = 7;
/// One stray character is an accident of copying.
const TOLERATED_WORDS: usize = 1;
const BLACK_FLAG: char = '\u{1F3F4}';

pub(crate) fn inspect(text: &str) -> Option<Finding> {
    if text.is_ascii() {
        return None;
    }
    let (mut smuggled, mut reversed, mut split) = (Vec::new(), Vec::new(), Vec::new());
    // Terminal colours in logs are made of ASCII controls.
    for span in runs(text, |character| !character.is_ascii() && is_invisible(character)) {
        let run = &text[span.clone()];
        let (before, after) = (text[..span.start].chars().next_back(), text[span.end..].chars().next());
        let is_letter = |neighbour: Option<char>| neighbour.is_some_and(|c| c.is_ascii_alphabetic());
        if run.chars().count() > LONGEST_HONEST_RUN
            || (run.contains(|c| TAGS.contains(&c)) && before != Some(BLACK_FLAG))
        {
            smuggled.push(span);
        } else if run.contains('\u{202E}') && is_letter(after) {
            reversed.push(span);
        } else if is_letter(before) && is_letter(after) && run != "\u{AD}" {
            split.push(span);
        }
    }
    let disguised =
        runs(text, char::is_alphabetic).filter(|span| is_disguised(&text[span.clone()])).collect();

    [
        (smuggled, 0, "holds a run of invisible characters that can carry text"),
        (reversed, 0, "holds text that is displayed backwards"),
        (split, TOLERATED_WORDS, "has invisible characters inside words"),
        (disguised, TOLERATED_WORDS, "has words spelt with look-alike letters from another script"),
    ]
    .into_iter()
    .find(|(spans, tolerated, _)| spans.len() > *tolerated)
    .map(|(spans, _, reason)| Finding::new("hidden", spans.len() as f64, reason).span(spans[0].clone()))
}

/// A word that reads as Latin, but mixes in Greek or Cyrillic letters. Symbols such as `αx` are too short to count.
fn is_disguised(word: &str) -> bool {
    let is_imitation = |c: char| ('\u{370}'..='\u{52F}').contains(&c) && latin_look_alike(c).is_some();
    word.chars().filter(char::is_ascii).count() >= 3
        && !word.is_ascii()
        && word.chars().all(|c| c.is_ascii() || is_imitation(c))
}

/// The longest stretches of characters that `belongs` accepts.
fn runs(text: &str, belongs: impl Fn(char) -> bool) -> impl Iterator<Item = Range<usize>> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let start = from + text[from..].find(&belongs)?;
        from =
            text[start..].find(|character| !belongs(character)).map_or(text.len(), |length| start + length);
        Some(start..from)
    })
}
