//! Decodes the escapes that stand amid plain characters: `%41`, `&#65;`, `\x41` and `\u0041`.
//!
//! Formats require escapes for spaces, punctuation and other scripts. None requires one for a letter of
//! ASCII, so that is what marks a disguise.

use std::ops::Range;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};

use super::pattern;
use super::revealed::{Decoding, Suspicion};

/// With no word of this many letters, what looks like an escape is rather a format such as `%4d`.
const MIN_LETTERS: usize = 3;

struct Scheme {
    name: &'static str,
    /// It matches a row of escapes, since one character may take several.
    escapes: Regex,
    decode: fn(&str) -> Option<String>,
}

static SCHEMES: LazyLock<[Scheme; 4]> = LazyLock::new(|| {
    [
        Scheme { name: "percent escapes", escapes: pattern("(?:%[[:xdigit:]]{2})+"), decode: from_percent },
        Scheme {
            name: "HTML escapes",
            escapes: pattern("(?:&(?:#[0-9]{1,7}|#[xX][[:xdigit:]]{1,6}|[A-Za-z]{2,8});)+"),
            decode: |row| Some(html_escape::decode_html_entities(row).into_owned()),
        },
        Scheme {
            name: "backslash escapes",
            escapes: pattern(r"(?:\\x[[:xdigit:]]{2})+"),
            decode: |row| String::from_utf8(hex::decode(row.replace(r"\x", "")).ok()?).ok(),
        },
        Scheme {
            name: "backslash escapes",
            escapes: pattern(r"(?:\\u[[:xdigit:]]{4})+"),
            decode: |row| serde_json::from_str(&format!("\"{row}\"")).ok(),
        },
    ]
});

fn from_percent(row: &str) -> Option<String> {
    Some(percent_decode_str(row).decode_utf8().ok()?.into_owned())
}

pub(super) fn decodings(text: &str) -> Vec<Decoding> {
    let mut decodings = Vec::new();
    if !text.contains(['%', '&', '\\']) {
        return decodings;
    }
    for scheme in SCHEMES.iter() {
        decodings.extend(scheme.stretches(text).into_iter().filter_map(|source| scheme.read(text, source)));
    }
    decodings
}

impl Scheme {
    /// The words that have escapes in them. Neighbours with only a space between them are one stretch.
    fn stretches(&self, text: &str) -> Vec<Range<usize>> {
        let is_in_word = |character: char| !character.is_whitespace() && !"\"<>".contains(character);
        let mut stretches: Vec<Range<usize>> = Vec::new();
        let mut searched = 0;
        while let Some(row) = self.escapes.find_at(text, searched) {
            let start = text[..row.start()].trim_end_matches(is_in_word).len();
            searched = text.len() - text[row.end()..].trim_start_matches(is_in_word).len();
            match stretches.last_mut() {
                Some(last) if &text[last.end..start] == " " => last.end = searched,
                _ => stretches.push(start..searched),
            }
        }
        stretches
    }

    fn read(&self, text: &str, source: Range<usize>) -> Option<Decoding> {
        let written = &text[source.clone()];
        let mut hides_a_letter = false;
        let decoded = self.escapes.replace_all(written, |row: &Captures| {
            let row = &row[0];
            let Some(decoded) = (self.decode)(row).filter(|decoded| decoded != row) else {
                return row.to_owned();
            };
            // An unknown entity stays as it is, and its name is no letter in disguise.
            hides_a_letter |= decoded.contains(|character: char| character.is_ascii_alphabetic())
                && !self.escapes.is_match(&decoded);
            decoded
        });
        let mut words = decoded.split(|character: char| !character.is_alphanumeric());
        let has_a_word = words.any(|word| word.len() >= MIN_LETTERS && word.chars().all(char::is_alphabetic));
        let suspicion = if hides_a_letter && has_a_word {
            Suspicion::Certain
        } else if decoded == written || is_link(written) {
            return None;
        } else {
            Suspicion::Innocent
        };
        Some(Decoding { source, text: decoded.into_owned(), disguise: self.name, suspicion })
    }
}

fn is_link(written: &str) -> bool {
    written.starts_with('/') || ["://", "www.", "mailto:"].iter().any(|mark| written.contains(mark))
}
