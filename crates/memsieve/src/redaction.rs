//! Keeps secrets out of all that memsieve says about a text.
//!
//! It asks neither the policy nor the detector `secrets`. So it also covers a text that no detector saw, such as
//! a sealed passage or an entry past the size limit.

use memsieve_plugin::Entry;
use memsieve_plugin::text::{self, SecretValues};

use crate::disguises::Disguises;
use crate::verdict::{Verdict, strings_in};

/// The text with a `*` for each byte of its keys, tokens and passwords, and of any disguise that holds one.
///
/// Its length and its line breaks stay the same, so the span of any finding fits the result too. Give it the whole
/// text and cut the result, since a part may lack the words that show a value to be secret.
///
/// ```
/// assert_eq!(memsieve::redact("My wifi password is sunflower."), "My wifi password is *********.");
/// ```
pub fn redact(text: &str) -> String {
    let mut spans: Vec<_> = text::secrets(text).into_iter().map(|secret| secret.span).collect();
    if let Some(disguises) = Disguises::of(text) {
        spans.extend(disguises.spans_of_secrets());
    }
    text::masked(text, spans)
}

/// [Redacts](redact) the texts of an entry for a report. Its metadata counts, since that often has a copy of the text.
pub fn redact_entry(entry: &mut Entry) {
    let redactor = Redactor::about_entry(entry);
    let replaced = entry.replaces.as_mut().map(|memory| &mut memory.text);
    for text in [Some(&mut entry.text), entry.context.as_mut(), replaced].into_iter().flatten() {
        *text = redactor.redact(text);
    }
    redactor.redact_all(strings_in(&mut entry.metadata));
}

/// Redacts what is said about some texts. It knows their secrets, and so masks even a bare part of one.
pub(crate) struct Redactor(SecretValues);

impl Redactor {
    pub fn about<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut readings: Vec<&str> = texts.into_iter().collect();
        let disguises: Vec<Disguises> = readings.iter().copied().filter_map(Disguises::of).collect();
        readings.extend(disguises.iter().filter_map(Disguises::revealed_text));
        Self(SecretValues::of(readings))
    }

    /// For all the texts of an entry that a detector is shown.
    pub fn about_entry(entry: &Entry) -> Self {
        let replaced = entry.replaces.as_ref().map(|memory| memory.text.as_str());
        Self::about([Some(entry.text.as_str()), entry.context.as_deref(), replaced].into_iter().flatten())
    }

    pub fn redact(&self, remark: &str) -> String {
        // The known values come last, since masking one could hide the name by which another is found.
        self.0.mask(&redact(remark))
    }

    /// Redacts all the words that a detector has put into a verdict. The caller's own labels stay as they are.
    pub fn redact_verdict(&self, verdict: &mut Verdict) {
        self.redact_all(verdict.remarks_mut());
    }

    fn redact_all(&self, remarks: Vec<&mut String>) {
        for remark in remarks {
            *remark = self.redact(remark);
        }
    }
}
