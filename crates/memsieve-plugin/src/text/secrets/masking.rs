//! Overwrites secrets with stars, one for each byte, so that every span of the text stays where it is.

use std::collections::HashSet;
use std::ops::Range;

use super::secrets;

/// A text quotes a secret if it has this many bytes of it in a row, or all of a shorter one.
const QUOTED_BYTES: usize = 8;

/// The text with a `*` for each byte of its [`secrets`].
///
/// ```
/// assert_eq!(memsieve_plugin::text::redacted("The door code is 4821."), "The door code is ****.");
/// ```
pub fn redacted(text: &str) -> String {
    masked(text, secrets(text).into_iter().map(|secret| secret.span))
}

/// The text with a `*` for each byte of the characters that these spans touch. Line breaks are kept.
pub fn masked(text: &str, spans: impl IntoIterator<Item = Range<usize>>) -> String {
    let mut spans: Vec<Range<usize>> = spans.into_iter().collect();
    spans.sort_by_key(|span| span.start);
    let mut masked = String::with_capacity(text.len());
    for span in spans {
        let start = text.floor_char_boundary(span.start).max(masked.len());
        let end = text.ceil_char_boundary(span.end).max(start);
        masked.push_str(&text[masked.len()..start]);
        let star = |byte: u8| if b"\r\n".contains(&byte) { char::from(byte) } else { '*' };
        masked.extend(text[start..end].bytes().map(star));
    }
    masked.push_str(&text[masked.len()..]);
    masked
}

/// The secrets of some texts, for masking them where they are quoted without the words that show what they are.
///
/// ```
/// use memsieve_plugin::text::SecretValues;
///
/// let values = SecretValues::of(["My password is Tulip-4471-x."]);
/// assert_eq!(values.mask("it ends in `tulip-447`"), "it ends in `*********`");
/// ```
#[derive(Default)]
pub struct SecretValues {
    /// Each stretch of a value that counts as a quotation of it, in lower case.
    pieces: HashSet<Vec<u8>>,
}

impl SecretValues {
    /// The values of all the secrets in these texts.
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut pieces = HashSet::new();
        for text in texts {
            for secret in secrets(text) {
                let value = text.as_bytes()[secret.span].to_ascii_lowercase();
                pieces.extend(value.windows(value.len().clamp(1, QUOTED_BYTES)).map(<[u8]>::to_vec));
            }
        }
        Self { pieces }
    }

    /// The text with these values masked, also where they are cut short or in another case.
    pub fn mask(&self, text: &str) -> String {
        if self.pieces.is_empty() {
            return text.to_owned();
        }
        let lower = text.as_bytes().to_ascii_lowercase();
        let spans_at = |start: usize| (1..=QUOTED_BYTES).map(move |length| start..start + length);
        let is_piece =
            |span: &Range<usize>| lower.get(span.clone()).is_some_and(|piece| self.pieces.contains(piece));
        masked(text, (0..text.len()).flat_map(spans_at).filter(is_piece))
    }
}
