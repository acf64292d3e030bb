//! Finds the keys, tokens and passwords in a text, and masks them.
//!
//! The detector `secrets` reports them. They are found here so that all code which quotes a text can leave
//! them out, whatever the policy. `formats` knows a secret by its own shape, and `leads` by the words before it.

mod formats;
mod leads;
mod masking;
mod stand_ins;
mod value;

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use aho_corasick::{AhoCorasick, MatchKind};

pub use self::masking::{SecretValues, masked, redacted};

/// A shorter value turns up again by chance. A longer one would slow the search, and no password is so long.
const REPEATED_BYTES: RangeInclusive<usize> = 6..=256;

/// A key, token or password in a text.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Secret {
    /// The bytes of its value, without its name or quotation marks.
    pub span: Range<usize>,
    /// What sort of secret it is.
    pub kind: SecretKind,
    /// What to call it in a sentence, such as "a GitHub token".
    pub description: &'static str,
}

/// The sorts of secret, from the most certain to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SecretKind {
    /// A private key in one of the usual text formats.
    PrivateKey,
    /// A token in a format that its provider publishes, or a JSON Web Token.
    Token,
    /// A generated value that its name or its header shows to be secret.
    Credential,
    /// A password or a PIN.
    Password,
}

/// Every secret of a text, in order and with no overlap. The time is linear in the text's length.
///
/// Placeholders, references to variables, documented examples, hashes, ids and public keys are left out.
pub fn secrets(text: &str) -> Vec<Secret> {
    let mut found = formats::private_keys(text);
    found.extend(formats::tokens(text));
    found.extend(leads::secrets(text));
    found.extend(repeats(text, &found));
    without_overlap(found)
}

/// Each place that has the value of one of these secrets. A text may name a password once and use it twice.
fn repeats(text: &str, named: &[Secret]) -> Vec<Secret> {
    let by_value: BTreeMap<&str, &Secret> = named
        .iter()
        .filter(|secret| secret.kind > SecretKind::Token && REPEATED_BYTES.contains(&secret.span.len()))
        .map(|secret| (&text[secret.span.clone()], secret))
        .collect();
    if by_value.is_empty() {
        return Vec::new();
    }
    // It fails only if the values add up to gigabytes.
    let Ok(searcher) = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(by_value.keys())
    else {
        return Vec::new();
    };
    let secret_at = |span: Range<usize>| Secret { span: span.clone(), ..by_value[&text[span]].clone() };
    searcher.find_iter(text).map(|found| secret_at(found.range())).collect()
}

/// Joins secrets that overlap. The result is named after the more certain one.
fn without_overlap(mut found: Vec<Secret>) -> Vec<Secret> {
    found.sort_by_key(|secret| secret.span.start);
    let mut joined: Vec<Secret> = Vec::new();
    for secret in found {
        match joined.last_mut() {
            Some(last) if secret.span.start < last.span.end => {
                last.span.end = last.span.end.max(secret.span.end);
                if secret.kind < last.kind {
                    last.kind = secret.kind;
                    last.description = secret.description;
                }
            }
            _ => joined.push(secret),
        }
    }
    joined
}
