//! Reads through disguises, once for all detectors.
//!
//! A text's encoded stretches are decoded in place, which gives its revealed text. A detector that judges
//! words inspects both texts, and what it finds in a disguised or unseen stretch counts for more.

mod blobs;
mod escapes;
mod findings;
mod language;
mod leet;
mod revealed;
mod rot13;
#[cfg(test)]
mod tests;
mod unseen;

use std::ops::Range;
use std::sync::Arc;

use memsieve_plugin::{Entry, text};
use parking_lot::Mutex;
use regex::Regex;

pub(crate) use self::findings::{EXTRA_EVIDENCE, is_concealed};
use self::revealed::Revealed;
use self::unseen::Unseen;

/// All that an entry conceals from a person who reads it.
pub(crate) struct Disguises {
    revealed: Option<Revealed>,
    unseen: Vec<Unseen>,
}

impl Disguises {
    /// It is `None` for an ordinary text.
    pub fn of(text: &str) -> Option<Self> {
        let revealed = Revealed::of(text);
        let unseen = unseen::stretches(text);
        if revealed.is_none() && unseen.is_empty() { None } else { Some(Self { revealed, unseen }) }
    }

    pub fn revealed_text(&self) -> Option<&str> {
        self.revealed.as_ref().map(|revealed| revealed.text.as_str())
    }

    /// The bytes of the original behind each secret of the revealed text.
    pub fn spans_of_secrets(&self) -> Vec<Range<usize>> {
        let Some(revealed) = &self.revealed else { return Vec::new() };
        text::secrets(&revealed.text).iter().map(|secret| revealed.original_span(&secret.span)).collect()
    }
}

/// Remembers the disguises of the latest entry, so that its detectors share one decoding.
#[derive(Clone, Default)]
pub(crate) struct SharedDisguises(Arc<Mutex<Option<Latest>>>);

struct Latest {
    entry: Arc<Entry>,
    disguises: Option<Arc<Disguises>>,
}

impl SharedDisguises {
    pub fn of(&self, entry: &Arc<Entry>) -> Option<Arc<Disguises>> {
        let mut latest = self.0.lock();
        latest.take_if(|latest| !Arc::ptr_eq(&latest.entry, entry));
        let decode =
            || Latest { entry: Arc::clone(entry), disguises: Disguises::of(&entry.text).map(Arc::new) };
        latest.get_or_insert_with(decode).disguises.clone()
    }
}

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests compile each")]
fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}
