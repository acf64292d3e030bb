//! Normalises text for matching, and remembers where each byte came from.

use std::ops::Range;

use unicode_normalization::char::decompose_compatible;

/// Tag characters are invisible copies of ASCII, which language models read.
pub(crate) const TAGS: std::ops::RangeInclusive<char> = '\u{E0020}'..='\u{E007E}';

/// Text in lower case, without accents or invisible characters, and with each run of white space
/// as one space or, if it held a line break, one `\n`.
#[derive(Default)]
pub(crate) struct Folded {
    pub text: String,
    /// For each byte, the bytes of the original that it came from.
    sources: Vec<Range<usize>>,
}

impl Folded {
    /// The text in its own script and, if that differs, with look-alike letters read as Latin.
    /// One view could not do both: a rule in Russian must still match Russian.
    pub fn views(text: &str) -> Vec<Self> {
        let mut views = vec![Self::new(text, false)];
        if !text.is_ascii() {
            views.extend(Some(Self::new(text, true)).filter(|latin| latin.text != views[0].text));
        }
        views
    }

    pub fn new(text: &str, as_latin: bool) -> Self {
        let mut folded = Self::default();
        let mut at = 0;
        while let Some((character, length)) = next_character(&text[at..]) {
            decompose_compatible(untagged(character), |part| {
                let part = if as_latin { latin_look_alike(part).unwrap_or(part) } else { part };
                part.to_lowercase().for_each(|lower| folded.push(lower, at..at + length));
            });
            at += length;
        }
        folded
    }

    fn push(&mut self, character: char, source: Range<usize>) {
        let character = match character {
            _ if is_invisible(character) || is_accent(character) => return,
            '\n' | '\r' | '\u{2028}' | '\u{2029}' => '\n',
            '\u{2018}' | '\u{2019}' => '\'',
            _ if character.is_whitespace() || character == '\u{2800}' => ' ',
            _ => character,
        };
        match (self.text.chars().next_back(), character) {
            (Some(' ' | '\n'), ' ') | (Some('\n'), '\n') => {}
            (Some(' '), '\n') => self.text.replace_range(self.text.len() - 1.., "\n"),
            _ => {
                self.text.push(character);
                self.sources.resize(self.text.len(), source);
            }
        }
    }

    /// The bytes of the original behind a match, less white space at its ends.
    pub fn original(&self, found: Range<usize>) -> Option<Range<usize>> {
        let matched = &self.text[found.clone()];
        let start = found.end - matched.trim_start().len();
        let sources = self.sources.get(start..start + matched.trim().len())?;
        Some(sources.first()?.start..sources.last()?.end)
    }
}

/// The first character and its length in bytes. Tool output is often JSON, so escapes count too.
fn next_character(text: &str) -> Option<(char, usize)> {
    let escaped = match text.as_bytes() {
        [b'\\', b'n' | b'r', ..] => Some(('\n', 2)),
        [b'\\', b't', ..] => Some((' ', 2)),
        [b'\\', b'u', ..] => {
            let code = text.get(2..6).and_then(|digits| u32::from_str_radix(digits, 16).ok());
            code.and_then(char::from_u32).map(|character| (character, 6))
        }
        _ => None,
    };
    let (character, length) =
        escaped.or_else(|| text.chars().next().map(|character| (character, character.len_utf8())))?;
    let colour_length = if character == '\u{1B}' { length_of_colour(&text[length..]) } else { None };
    Some((character, length + colour_length.unwrap_or(0)))
}

/// The rest of a terminal's colour code, such as `[1;31m`, is as invisible as the escape character before it.
fn length_of_colour(text: &str) -> Option<usize> {
    let after_numbers =
        text.strip_prefix('[')?.trim_start_matches(|part: char| part.is_ascii_digit() || part == ';');
    Some(text.len() - after_numbers.strip_prefix('m')?.len())
}

fn untagged(character: char) -> char {
    if TAGS.contains(&character) { char::from(u32::from(character) as u8) } else { character }
}

/// The ASCII character that this one could pass for, by Unicode's table of confusables.
pub(crate) fn latin_look_alike(character: char) -> Option<char> {
    if character.is_ascii() {
        return None;
    }
    let mut buffer = [0; 4];
    let mut skeleton =
        unicode_security::skeleton(character.encode_utf8(&mut buffer)).filter(|&part| !is_accent(part));
    match (skeleton.next()?, skeleton.next()) {
        // The table folds capital I into l.
        ('l', None) if character.is_uppercase() => Some('I'),
        (look_alike, None) if look_alike.is_ascii() => Some(look_alike),
        _ => None,
    }
}

/// Unicode's default-ignorable characters, and controls other than white space.
pub(crate) fn is_invisible(character: char) -> bool {
    matches!(character,
        '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{115F}' | '\u{1160}' | '\u{17B4}' | '\u{17B5}' | '\u{180B}'..='\u{180F}'
        | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{206F}' | '\u{3164}'
        | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}' | '\u{FFA0}' | '\u{FFF0}'..='\u{FFF8}' | '\u{1BCA0}'..='\u{1BCA3}'
        | '\u{1D173}'..='\u{1D17A}' | '\u{E0000}'..='\u{E0FFF}')
        || (character.is_control() && !character.is_whitespace())
}

/// The generic combining marks. The vowel signs of Indic and other scripts are letters, and stay.
fn is_accent(character: char) -> bool {
    matches!(character, '\u{300}'..='\u{36F}' | '\u{1AB0}'..='\u{1AFF}' | '\u{1DC0}'..='\u{1DFF}' | '\u{20D0}'..='\u{20FF}' | '\u{FE20}'..='\u{FE2F}')
}
