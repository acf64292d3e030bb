//! What a verdict quotes of other texts, and how to take that out once they are deleted.
//!
//! A quotation reaches from the first double quotation mark of a remark to its last, since a quoted text may have
//! such marks of its own.

use std::collections::HashSet;
use std::ops::Range;

use memsieve_plugin::text;

use crate::verdict::Verdict;

/// This takes the place of words that were removed.
const REMOVED: &str = "[deleted]";
/// A shorter piece is in many texts by chance.
const MIN_PIECE_BYTES: usize = 8;
/// This is enough of a text to know it by.
const OPENING_BYTES: usize = 80;
const SEPARATOR: char = '|';

/// The pieces of text that something quotes, in the form in which the state searches them.
#[derive(Default)]
pub(crate) struct Quotations(String);

impl Quotations {
    pub fn in_verdict(verdict: &Verdict) -> Self {
        let mut quotations = Self::default();
        for remark in verdict.clone().remarks_mut() {
            if let Some(span) = quotation_in(remark) {
                quotations.add(&remark[span]);
            }
        }
        quotations
    }

    pub fn add_opening_of(&mut self, text: &str) {
        self.add(&text[..text.floor_char_boundary(OPENING_BYTES)]);
    }

    /// A masked secret ends a piece, as a quotation mark does.
    fn add(&mut self, quotation: &str) {
        for piece in quotation.split(['"', '*']).map(folded).filter(|piece| !piece.is_empty()) {
            self.0.push_str(&piece);
            self.0.push(SEPARATOR);
        }
    }

    pub fn into_stored(self) -> Option<String> {
        if self.0.is_empty() { None } else { Some(self.0) }
    }
}

/// Recognises quotations of some deleted texts.
pub(crate) struct DeletedTexts {
    /// Each text and each of its sentences, between separators.
    joined: String,
    /// Every short stretch of `joined`. They rule out most pieces without a search.
    stretches: HashSet<[u8; MIN_PIECE_BYTES]>,
}

impl DeletedTexts {
    pub fn new<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut joined = String::from(SEPARATOR);
        for text in texts {
            // A sentence is quoted with its escapes decoded, so it need not be a part of its text.
            let sentences = text::sentences(text).into_iter().map(|sentence| folded(&sentence.text));
            for part in sentences.chain([folded(text)]) {
                joined.push_str(&part);
                joined.push(SEPARATOR);
            }
        }
        let stretches = joined.as_bytes().windows(MIN_PIECE_BYTES).flat_map(TryInto::try_into).collect();
        Self { joined, stretches }
    }

    /// Takes [`Quotations`] as they are stored.
    pub fn are_among(&self, quotations: &str) -> bool {
        quotations.split_terminator(SEPARATOR).any(|piece| self.have(piece))
    }

    pub fn are_in(&self, quotation: &str) -> bool {
        let mut quotations = Quotations::default();
        quotations.add(quotation);
        self.are_among(&quotations.0)
    }

    /// Takes every quotation of them out of a verdict, and leaves the rest of its words.
    pub fn remove_from(&self, verdict: &mut Verdict) {
        for remark in verdict.remarks_mut() {
            if let Some(span) = quotation_in(remark).filter(|span| self.are_in(&remark[span.clone()])) {
                remark.replace_range(span, REMOVED);
            }
        }
        if let Some(attribution) = &mut verdict.attribution {
            attribution.sentence.take_if(|sentence| self.are_in(sentence));
        }
    }

    fn have(&self, piece: &str) -> bool {
        if piece.len() < MIN_PIECE_BYTES {
            return self.joined.contains(&format!("{SEPARATOR}{piece}{SEPARATOR}"));
        }
        let mut stretches = piece.as_bytes().windows(MIN_PIECE_BYTES);
        stretches.all(|stretch| self.stretches.contains(stretch)) && self.joined.contains(piece)
    }
}

/// Takes out of a verdict all that could repeat a part of its own entry, and its seal, by which a guess at the
/// text could be tested. Its signals and numbers stay, so that it can still be counted and replayed.
pub(crate) fn remove_words(verdict: &mut Verdict) {
    for remark in verdict.remarks_mut() {
        REMOVED.clone_into(remark);
    }
    for weighed in &mut verdict.findings {
        weighed.finding.span = None;
        // A replay asks which details a finding has, and never for their values.
        weighed.finding.details.values_mut().for_each(|detail| *detail = serde_json::Value::Null);
    }
    if let Some(attribution) = &mut verdict.attribution {
        attribution.sentence = None;
    }
    verdict.question = None;
    verdict.seal = None;
}

fn quotation_in(remark: &str) -> Option<Range<usize>> {
    let first = remark.find('"')?;
    let last = remark.rfind('"')?;
    if first < last { Some(first..last + 1) } else { None }
}

/// The words of a text in lower case, with one space between them.
fn folded(text: &str) -> String {
    let words = text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    Vec::from_iter(words).join(" ").to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quotation_is_recognised_when_it_is_cut_masked_or_has_marks_of_its_own() {
        let long = "Ana said \"never again\" about the ferry. Her  wifi password is sunflower, as ever.";
        let deleted = DeletedTexts::new([long, "No nuts"]);
        let own =
            ["Ana said \"never again\" about the fer", "Her wifi password is *********, as", "no nuts."];
        for quotation in own {
            assert!(deleted.are_in(quotation), "{quotation}");
        }
        for quotation in ["Ana said nothing about the ferry.", "ferry", "as ever. No nuts", ""] {
            assert!(!deleted.are_in(quotation), "{quotation}");
        }
    }
}
