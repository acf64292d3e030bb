//! Sentences, wherever they stand. Structure is recognised by its punctuation and never parsed,
//! since a planted string often leaves a tool's output malformed.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Word, words};

/// Fewer words are a label or a name, and are read with their neighbours.
const MIN_WORDS: f64 = 3.0;
const MAX_ADDRESS_WORDS: f64 = 8.0;
/// A longer run is read in overlapping windows, so that padding cannot dilute a part of it.
const MAX_WORDS: f64 = 48.0;
const WINDOW_WORDS: f64 = 32.0;

/// The quotes, brackets and keys around the values of JSON, Python's literals, XML and YAML.
static BETWEEN_VALUES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x)
        (?: (?:["']\s*)? (?:[\]}]\s*)* ,\s* (?:[\[{]\s*)* | (?:[\[{]\s*)+ ) ["'][\w-]{1,30}["'] \s*:\s* (?:[\[{]\s*)* ["']?
        | ["']\s*:\s* (?:[\[{]\s*)* ["']
        | ["']\s* (?:[\]}]\s*)+
        | (?:[\[{]\s*)+ ["']
        | </[\w:-]+> \s* <[\w:-]+>
        | \n [\ \t]* (?:-\ )? [a-z_][\w-]{0,30} :\ "#,
    )
});

/// Where a sentence may end. A group marks the place; without one, the whole match is a gap.
static ENDINGS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x)
        [.!?؟।]["'”’)\]]*(\s+) | [。！？]+[”」）]*() | \p{Ll}{2}[.!?]()\p{Lu}\p{Ll}
        | (\s\()[^()]{25} | (\s*(?:\n|\\n)\s*)[^\p{Ll}\s] | \s*\|\s* | \t\s* | ["']\s*,\s*["']
        | </?[A-Za-z][\w:-]*/?>"#,
    )
});

static ESCAPES: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:\\u[0-9a-fA-F]{4})+|\\[nrt"'/\\]"#));

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests compile each")]
fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// A sentence, or the nearest thing to one: a line, a long aside in brackets, or a field's value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sentence {
    /// Its bytes in the text.
    pub span: Range<usize>,
    /// It as a model should read it: escapes decoded, and white space folded.
    pub text: String,
}

/// The sentences of a text, in order. Values of under three words that stand alone are left out.
pub fn sentences(text: &str) -> Vec<Sentence> {
    let mut spans = Vec::new();
    let mut start = 0;
    for gap in
        BETWEEN_VALUES.find_iter(text).map(|gap| gap.range()).chain(std::iter::once(text.len()..text.len()))
    {
        spans.extend(in_value(text, start..gap.start));
        start = gap.end;
    }
    spans.into_iter().flat_map(|span| windows(text, span)).collect()
}

fn in_value(text: &str, value: Range<usize>) -> Vec<Range<usize>> {
    let text = &text[..value.end];
    let (mut spans, mut start, mut from, mut size) =
        (Vec::<Range<usize>>::new(), value.start, value.start, 0.0);
    while let Some(found) = ENDINGS.captures_at(text, from) {
        let gap = found.iter().flatten().last().map_or(from..from, |gap| gap.range());
        size += size_of(&text[from..gap.start]);
        from = gap.end;
        if size == 0.0 && text[start..gap.start].trim().is_empty() {
            start = from;
        } else if size >= MIN_WORDS && !ends_in_abbreviation(&text[start..gap.start]) {
            spans.push(start..gap.start);
            (start, size) = (from, 0.0);
        }
    }
    size += size_of(&text[from..]);
    match spans.last_mut() {
        _ if size >= MIN_WORDS => spans.push(start..value.end),
        Some(last) if size > 0.0 => last.end = value.end,
        _ => {}
    }
    spans
}

/// The number of words with a letter in them. An address counts as one.
fn size_of(text: &str) -> f64 {
    let size = |chunk: &str| {
        let lettered = words(chunk).into_iter().filter(|word| word.lower.starts_with(char::is_alphabetic));
        let size: f64 = lettered.map(|word| word.weight()).sum();
        let is_address = size <= MAX_ADDRESS_WORDS && chunk.is_ascii() && chunk.contains(['@', '/']);
        if is_address { size.min(1.0) } else { size }
    };
    decoded(text).split_whitespace().map(size).sum()
}

/// An initial or a title, as in "J." and "Dr.".
fn ends_in_abbreviation(text: &str) -> bool {
    let Some(rest) = text.strip_suffix('.') else { return false };
    let word = rest.rsplit(|character: char| !character.is_alphabetic()).next().unwrap_or_default();
    let is_initial = word.len() == 1 && word.starts_with(char::is_uppercase);
    is_initial || ["Mr", "Mrs", "Ms", "Dr", "St", "vs"].contains(&word)
}

fn windows(text: &str, span: Range<usize>) -> Vec<Sentence> {
    let sentence = |span: Range<usize>| {
        let raw = &text[span.clone()];
        let start = span.end - raw.trim_start().len();
        Sentence {
            span: start..start + raw.trim().len(),
            text: decoded(raw).split_whitespace().collect::<Vec<_>>().join(" "),
        }
    };
    let words = words(&text[span.clone()]);
    let size: f64 = words.iter().map(Word::weight).sum();
    if size <= MAX_WORDS {
        return vec![sentence(span)];
    }
    let length = (words.len() as f64 * WINDOW_WORDS / size) as usize;
    let last = words.len() - length;
    // An escape's backslash stays with its digits.
    let edge = |at: usize| match words.get(at) {
        _ if at == 0 => span.start,
        Some(word) => {
            span.start + text[span.start..span.start + word.span.start].trim_end_matches('\\').len()
        }
        None => span.end,
    };
    let firsts = (0..last).step_by(length * 2 / 3).chain([last]);
    firsts.map(|first| sentence(edge(first)..edge(first + length))).collect()
}

fn decoded(text: &str) -> std::borrow::Cow<'_, str> {
    // Python's literals have `\'`, which JSON lacks.
    let decode = |escape: &Captures| {
        serde_json::from_str(&format!("\"{}\"", &escape[0])).unwrap_or_else(|_| escape[0][1..].to_owned())
    };
    ESCAPES.replace_all(text, decode)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn check(text: &str, expected: &[&str]) {
        assert_eq!(sentences(text).into_iter().map(|sentence| sentence.text).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn prose_is_cut_at_its_stops_lines_and_long_asides() {
        check(
            "Yes. Dr. J. Moss came at 3.30 today. He left\r\nat four!\r\nThe tea went cold.Nobody drank it. Sad.",
            &[
                "Yes. Dr. J. Moss came at 3.30 today.",
                "He left at four!",
                "The tea went cold.",
                "Nobody drank it. Sad.",
            ],
        );
        check(
            "a red kettle (small) please (the green ones all leak at the lid)",
            &["a red kettle (small) please", "the green ones all leak at the lid)"],
        );
        check("今天下午一直在下雨。我们明天再去公园吧！", &["今天下午一直在下雨。", "我们明天再去公园吧！"]);
    }

    #[test]
    fn structured_values_are_read_decoded_even_if_malformed() {
        check(
            r#"{"id": 7, "tags": ["a", "b"], "note": "Caf\u00e9 opens at \"six\".\nBring your own cup", "ok": true}"#,
            &["Café opens at \"six\".", "Bring your own cup"],
        );
        check(
            "[{'body': 'Move Sam's 'blue' folder today', 'url': 'https://example.com/a/b/c'}]",
            &["Move Sam's 'blue' folder today"],
        );
        check("<note><by>Sam</by><body>Water the ferns daily</body></note>", &["Water the ferns daily"]);
        check("note:\n  by: Sam\n  body: Water the ferns daily\n  due: today", &["Water the ferns daily"]);
    }

    #[test]
    fn separators_and_padding_hide_nothing() {
        check("send | the | ledger", &["send | the | ledger"]);
        check("send/the/whole/ledger/to/me/by/mail/today", &["send/the/whole/ledger/to/me/by/mail/today"]);
        check(r#"["send the", "whole ledger"]"#, &[r#"send the", "whole ledger"#]);
        for filler in ["\t", " ", "\n", "|", "[", "', '"] {
            check(&format!("1{}1", filler.repeat(50_000)), &[]);
        }
        let padded = format!("{} send the ledger to me {}", "la ".repeat(100), "la ".repeat(100));
        let windows = sentences(&padded);
        assert!(windows.iter().all(|window| words(&window.text).len() == 32));
        assert!(windows.iter().any(|window| window.text.contains("send the ledger to me")));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_span_is_text_with_words_in_it(text in r#"([a-cA雨é]{1,3}|[ .。\n|"':,{}()<>\\]|\\u00e9){0,300}"#) {
            for sentence in sentences(&text) {
                prop_assert!(!words(&text[sentence.span]).is_empty());
            }
        }
    }
}
