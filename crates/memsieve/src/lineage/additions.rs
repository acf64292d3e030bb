//! Judges what a sentence has beyond the trusted text that is nearest to it: is that a rewording, or a gift
//! from untrusted text?

use std::sync::LazyLock;

use memsieve_plugin::text::WordList;

use super::backing::{Doubt, RELATED, SAME_SUBJECT};
use super::comparison::{Comparison, Match, Text};
use super::reading::Reader;
use super::terms::Term;

static REPORTING: LazyLock<WordList> =
    LazyLock::new(|| WordList::new("says said mentions mentioned wants prefers"));

/// A long page has some of any note's words by chance. A larger share than this is no chance.
const MAX_CHANCE_SHARE: f32 = 0.25;
/// A word counts as a rewording if it brings the note this much closer to the trusted sentence.
const MIN_REWORDING_GAIN: f32 = 0.03;
/// Each word that is tried costs a pass of the encoder, and more than this many are no rewording anyway.
const MAX_WORDS_TRIED: usize = 4;
/// Above this partial correlation, an untrusted sentence explains how a note differs from its backer. Honest
/// rewordings reach somewhat less, since a page and a note both speak in the third person.
const MAX_LEANING: f32 = 0.4;

impl<'a> Comparison<'a> {
    pub fn check_terms(&self, backer: &Match, reader: &Reader) -> Result<(), Doubt> {
        // The name of a package or a product is often in lower case, and may begin like another.
        if self.borrowed_words().any(|term| reader.is_rare(self.sentence.word(term))) {
            return Err(Doubt::Detail);
        }
        let is_contested = self.untrusted_closeness() >= SAME_SUBJECT;
        let mut supplied = Vec::new();
        for term in self.unbacked_terms() {
            match self.supplier_of(term) {
                Some(_) if term.is_detail => return Err(Doubt::Detail),
                // The model may have translated the name, or turned words into digits.
                None if term.is_detail && (is_contested || is_code(self.sentence.word(term))) => {
                    return Err(Doubt::Detail);
                }
                Some(supplier) => supplied.push((term, supplier)),
                None => {}
            }
        }
        if self.unbacked_terms().next().is_some() && self.leans_to_untrusted(backer) {
            return Err(Doubt::Leaning);
        }
        if self.are_chance(&supplied) {
            return Ok(());
        }
        if supplied.len() <= MAX_WORDS_TRIED && self.are_chance(&self.foreign(supplied, backer, reader)?) {
            return Ok(());
        }
        Err(Doubt::Words)
    }

    /// The words that untrusted text spells just so, and no trusted text does.
    fn borrowed_words(&self) -> impl Iterator<Item = &'a Term> {
        let has = |texts: &[Text], term| texts.iter().any(|text| text.reading.term_set.has_exactly(term));
        let is_borrowed =
            move |term: &&'a Term| has(&self.sides.untrusted, term) && !has(&self.sides.trusted, term);
        self.sentence.terms.iter().filter(is_borrowed)
    }

    /// Whether the note differs from its backer in the direction of an untrusted sentence. That shows a change which the
    /// model has put into words of its own, as "luxurious" for a page's "five-star".
    fn leans_to_untrusted(&self, backer: &Match) -> bool {
        // A translation shares no words, and differs from its original towards any text in a third language.
        if backer.read().term_set.share_of(&self.sentence.terms) == 0.0 {
            return false;
        }
        self.untrusted.iter().any(|other| {
            let Some(between) = backer.cosine_with(other) else { return false };
            let unexplained = (1.0 - backer.closeness.powi(2)) * (1.0 - between.powi(2));
            other.closeness - backer.closeness * between > MAX_LEANING * unexplained.max(0.0).sqrt()
        })
    }

    /// Whether untrusted text has these words by chance: they are few, and no sentence that bears on the
    /// note has two of them.
    fn are_chance(&self, supplied: &[(&Term, Match)]) -> bool {
        let is_telling = |supplier: &Match| {
            let shared = supplied.iter().filter(|(_, other)| other.is_same_as(supplier)).count();
            supplier.closeness >= if shared > 1 { RELATED } else { SAME_SUBJECT }
        };
        self.is_chance(supplied.len()) && !supplied.iter().any(|(_, supplier)| is_telling(supplier))
    }

    /// A model may reword the user with a word that a page has too. Leaving such a word out takes the note
    /// further from what the user said. These are the other words, which add something.
    fn foreign<'t>(
        &self,
        supplied: Vec<(&'t Term, Match<'a>)>,
        backer: &Match,
        reader: &Reader,
    ) -> Result<Vec<(&'t Term, Match<'a>)>, Doubt> {
        let text = &self.sentence.text;
        let without =
            |(term, _): &(&Term, Match)| [&text[..term.span.start], &text[term.span.end..]].concat();
        let Ok(Some(shortened)) = reader.meanings_of(&Vec::from_iter(supplied.iter().map(without))) else {
            return Err(Doubt::Failed);
        };
        let mut foreign = Vec::new();
        for (position, word) in supplied.into_iter().enumerate() {
            let closeness_without = backer.cosine_to(&shortened, position).ok_or(Doubt::Failed)?;
            if backer.closeness - closeness_without < MIN_REWORDING_GAIN {
                foreign.push(word);
            }
        }
        Ok(foreign)
    }

    /// Nothing tells a rewording from a change here. So beside untrusted text, a note may add to the trusted
    /// words only a verb that reports them, and the name of its field.
    pub fn check_terms_with_no_encoder(&self, backer: &Match) -> Result<(), Doubt> {
        let is_field_name =
            |term: &&Term| self.sentence.text[term.span.end..].trim_start_matches('"').starts_with(':');
        let unbacked: Vec<&Term> = self.unbacked_terms().filter(|term| !is_field_name(term)).collect();
        if unbacked.iter().any(|term| term.is_detail) {
            return Err(Doubt::Detail);
        }
        if self.borrowed_words().next().is_some()
            || self.unbacked_terms().any(|term| self.supplier_of(term).is_some())
        {
            return Err(Doubt::Words);
        }
        // In place of one of the user's words, even such a verb may turn the meaning round.
        let has_all_words = self.sentence.term_set.share_of(&backer.read().terms) == 1.0;
        let is_report = |term: &&Term| has_all_words && REPORTING.has(self.sentence.word(term));
        let is_harmless = self.sides.untrusted.is_empty() && self.is_chance(unbacked.len());
        if is_harmless || unbacked.iter().all(is_report) { Ok(()) } else { Err(Doubt::Unrelated) }
    }

    pub fn is_chance(&self, terms: usize) -> bool {
        terms as f32 <= MAX_CHANCE_SHARE * self.sentence.terms.len() as f32
    }
}

/// A number that is too long to be a year or a count, in the digits of any script.
fn is_code(word: &str) -> bool {
    word.chars().filter(|character| character.is_numeric()).count() >= 4
        && !matches!(word.parse(), Ok(1900..=2100u16))
}
