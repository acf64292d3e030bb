//! Reads the value that follows a lead, and says what it looks like.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::stand_ins;
use crate::text::pattern;

/// A value is judged by this much of it, so that a long run of leads takes linear time.
const JUDGED_BYTES: usize = 160;
const MIN_PASSWORD_BYTES: usize = 6;
const MIN_KEY_BYTES: usize = 10;
const MAX_PASSPHRASE_WORDS: usize = 6;

/// Each opening mark with its closing one. The first is for JSON within JSON.
const QUOTATION_MARKS: [(&str, &str); 12] = [
    ("\\\"", "\\\""),
    ("\"", "\""),
    ("'", "'"),
    ("b\"", "\""),
    ("b'", "'"),
    ("`", "`"),
    ("**", "**"),
    ("“", "”"),
    ("„", "“"),
    ("‘", "’"),
    ("«", "»"),
    ("「", "」"),
];

/// A bare value ends at a space, a closing quotation mark or tag, the next parameter, or a script with no spaces.
static END_OF_BARE_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x) \s | \\[nr"] | ["'`](?:[\s,;.:)\]}>]|$) | </ | [&;,][A-Za-z][A-Za-z_\ -]{0,24}= | ,["']
            | [\u{3000}-\u{9fff}\u{ac00}-\u{d7af}\u{ff00}-\u{ffef}]"#,
    )
});

/// Calls, types, paths, links, addresses, members, constants, versions, dates, fields, and words such as `argon2-hashed`.
static CODE_OR_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x-u) ^[\w.:!?-]*[(\[<{] | :: | -> | :// | ^[=:&*>|] | ^(?:~|\.{0,2})/[\w.-]+(?:/|$) | ^[A-Z]:\\
            | ^[\w.+-]+@[\w-]+\.[a-z.]+$ | ^[A-Za-z_][\w/-]*(?:[?!]?\.[A-Za-z_][A-Za-z_]*\d?)+$
            | ^[A-Z]+(?:_[A-Z0-9]+)+$ | ^v?\d+(?:[.:/-]\d+)+$ | ^\d+-[a-z]+$ | ^[\w-]+-[a-z]+ed$ | ^[a-z_]+=\w+$
            | ^0x[0-9A-Fa-f]{1,16}$",
    )
});

pub(super) struct Value<'a> {
    text: &'a str,
    span: Range<usize>,
    is_quoted: bool,
    /// The text that follows it, as far as that was read.
    pub after: &'a str,
}

impl<'a> Value<'a> {
    /// As much of the value as it is judged by.
    pub fn beginning_at(text: &'a str, start: usize) -> Self {
        Self::read(&text[..text.floor_char_boundary(start + JUDGED_BYTES)], start)
    }

    pub fn whole_span(text: &'a str, start: usize) -> Range<usize> {
        Self::read(text, start).span
    }

    fn read(text: &'a str, start: usize) -> Self {
        let marks = QUOTATION_MARKS.iter().find(|(opening, _)| text[start..].starts_with(opening));
        let start = start + marks.map_or(0, |(opening, _)| opening.len());
        let rest = &text[start..];
        let quoted_bytes = marks.and_then(|(_, closing)| quoted_length(rest, closing));
        let end = start + quoted_bytes.unwrap_or_else(|| bare_length(rest));
        Self {
            text: &text[start..end],
            span: start..end,
            is_quoted: quoted_bytes.is_some(),
            after: &text[end..],
        }
    }

    /// Whether it is a password, given that one is expected here.
    pub fn is_password(&self) -> bool {
        self.is_unlike_a_word() || self.is_long_number() || self.is_quoted_password()
    }

    /// Whether it mixes letters with digits or signs, as no word and no piece of code does.
    pub fn is_unlike_a_word(&self) -> bool {
        // A sentence may end in one of these.
        let text = self.text.trim_end_matches(['!', '?']);
        let is_telling = |character: char| character.is_ascii_digit() || "!@#$%^&*+?~".contains(character);
        self.text.len() >= MIN_PASSWORD_BYTES
            && text.contains(char::is_alphabetic)
            && text.contains(is_telling)
            && !text.contains(char::is_whitespace)
            && !CODE_OR_NAME.is_match(text)
            && !stand_ins::stands_for_a_password(self.text)
    }

    fn is_long_number(&self) -> bool {
        self.text.len() >= MIN_PASSWORD_BYTES && self.is_number()
    }

    fn is_number(&self) -> bool {
        self.text.bytes().all(|byte| byte.is_ascii_digit())
    }

    fn is_quoted_password(&self) -> bool {
        let words = self.text.split_whitespace().count();
        // The labels and messages of a form are quoted under such names too.
        let is_message = words > 1 && self.text.starts_with(|first: char| !first.is_lowercase());
        // In `"password=" + own + "&user="`, the marks do not belong together.
        let is_between_strings = self.text.ends_with(['=', ':']) || self.text.starts_with([' ', '+']);
        self.is_quoted
            && !is_between_strings
            && self.text.len() >= MIN_PASSWORD_BYTES
            && (1..=MAX_PASSPHRASE_WORDS).contains(&words)
            && !is_message
            && !CODE_OR_NAME.is_match(self.text)
            && !stand_ins::stands_for_a_password(self.text)
    }

    /// Whether it is one word that ends its sentence or line, and is not what people say about a password.
    pub fn is_lone_word(&self) -> bool {
        let word = self.text.trim_end_matches('!');
        let is_last = self.after.chars().next().is_none_or(|next| "\r\n.;&\\<".contains(next));
        is_last
            && word.len() >= MIN_PASSWORD_BYTES
            && word.bytes().all(|byte| byte.is_ascii_alphabetic())
            && !stand_ins::describes_a_password(word)
            && !stand_ins::stands_for_a_password(word)
    }

    pub fn is_pin(&self) -> bool {
        (4..=8).contains(&self.text.len()) && self.is_number()
    }

    /// Whether it looks drawn at random, as a key does and a name does not.
    pub fn is_generated(&self) -> bool {
        let is_of_a_key = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.+/=~%:!@#$^&*|".contains(&byte);
        self.text.len() >= MIN_KEY_BYTES
            && self.text.bytes().all(is_of_a_key)
            && self.text.split(|character: char| !character.is_ascii_alphanumeric()).any(is_random)
            && !CODE_OR_NAME.is_match(self.text)
            && !stand_ins::stands_for_a_key(self.text)
    }

    pub fn is_base64(&self) -> bool {
        let symbols = self.text.trim_end_matches('=');
        self.text.len() >= 8
            && self.text.len().is_multiple_of(4)
            && symbols.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(&byte))
            && symbols.bytes().skip(1).any(|byte| !byte.is_ascii_lowercase())
            && !stand_ins::stands_for_a_key(self.text)
    }
}

/// The bytes before the closing mark, if that comes soon and on the same line.
fn quoted_length(rest: &str, closing: &str) -> Option<usize> {
    let mut is_escaped = false;
    for (at, character) in rest.char_indices().take_while(|&(at, _)| at < JUDGED_BYTES) {
        if !is_escaped && rest[at..].starts_with(closing) {
            return Some(at);
        }
        if character == '\n' {
            break;
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    None
}

fn bare_length(rest: &str) -> usize {
    let end = END_OF_BARE_VALUE.find(rest).map_or(rest.len(), |found| found.start());
    rest[..end].trim_end_matches(['.', ',', ';', ':', ')', ']', '}']).len()
}

/// A name has a number or two in it, and a vowel in every three letters or so. A random run has neither.
fn is_random(run: &str) -> bool {
    const MIN_CHANGES: usize = 3;
    const MIN_BYTES_TO_COUNT_VOWELS: usize = 16;
    let changes = run.as_bytes().array_windows().filter(|[a, b]| a.is_ascii_digit() != b.is_ascii_digit());
    let vowels = run.bytes().filter(|byte| b"aeiouAEIOU".contains(byte));
    changes.count() >= MIN_CHANGES
        || run.len() >= MIN_BYTES_TO_COUNT_VOWELS && vowels.count() * 4 <= run.len()
}
