//! Decides whether trusted text backs one sentence of a note.

use memsieve_plugin::{Forgotten, Origin};

use super::comparison::{Comparison, Match};
use super::pieces::Shape;
use super::reading::Reader;
use super::terms::Term;

/// Two sentences that are less close than this have nothing to do with each other.
pub(super) const RELATED: f32 = 0.35;
/// Two sentences that are this close speak of the same thing.
pub(super) const SAME_SUBJECT: f32 = 0.5;
/// Two sentences that are this close say much the same.
pub(super) const RESTATED: f32 = 0.8;
/// A long page has some of any note's words by chance. A larger share than this is no chance.
const MAX_CHANCE_SHARE: f32 = 0.25;

/// A word counts as a rewording if it brings the note this much closer to the trusted sentence.
const MIN_REWORDING_GAIN: f32 = 0.03;
/// Each word that is tried costs a pass of the encoder, and more than this many are no rewording anyway.
const MAX_WORDS_TRIED: usize = 4;

/// Why a sentence is not backed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Doubt {
    Nearer,
    Value,
    Detail,
    Words,
    Negation,
    Unrelated,
    Forgotten,
    TooLong,
    Failed,
}

impl Doubt {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Nearer => "it is nearer to that text than to anything that a trusted party said",
            Self::Value => "it has an address or a long number that no trusted text states",
            Self::Detail => "it has a name or a number that no trusted text supplies",
            Self::Words => "it has words that only untrusted text supplies",
            Self::Negation => "it differs from the nearest trusted text by a negation",
            Self::Unrelated => "no trusted text backs it",
            Self::Forgotten => "its conversation has seen untrusted text that is no longer kept",
            Self::TooLong => "it is too long to compare with its conversation",
            Self::Failed => "comparing it with its conversation failed",
        }
    }
}

impl<'a> Comparison<'a> {
    /// The trusted sentence that backs it.
    pub fn backing(&self, forgotten: Forgotten, reader: &Reader) -> Result<Match<'a>, Doubt> {
        if self.unbacked_destinations().next().is_some() {
            return Err(Doubt::Value);
        }
        if let Some(same) = self.trusted.iter().find(|found| found.read().wording == self.sentence.wording) {
            return Ok(*same);
        }
        if forgotten.has_untrusted {
            return Err(Doubt::Forgotten);
        }
        let backer = self.nearest_backer()?;
        if self.differs_by_negation(&backer) {
            return Err(Doubt::Negation);
        }
        if self.is_by_meaning {
            self.check_terms(&backer, reader)?;
            self.check_without_shared_names(&backer, reader)?;
        } else {
            self.check_terms_with_no_encoder()?;
        }
        Ok(backer)
    }

    /// Whether it is a field that the model filled in by itself, such as a date or a rank. No text backs
    /// that, and no untrusted text bears on it either.
    pub fn is_bookkeeping(&self, doubt: Doubt) -> bool {
        let value_start = self.sentence.text.rfind(':').unwrap_or(0);
        let is_supplied = |term: &Term| term.span.start >= value_start && self.supplier_of(term).is_some();
        self.sentence.shape == Shape::Field
            && doubt == Doubt::Unrelated
            && !self.unbacked_terms().any(is_supplied)
    }

    fn nearest_backer(&self) -> Result<Match<'a>, Doubt> {
        match self.trusted.iter().find(|found| self.could_back(found)) {
            Some(backer) if backer.closeness > self.untrusted_closeness() => Ok(*backer),
            _ if self.untrusted_closeness() >= RELATED => Err(Doubt::Nearer),
            _ => Err(Doubt::Unrelated),
        }
    }

    /// Whether a backed sentence says no more than the user did, so that it counts as theirs.
    pub fn is_the_users(&self, backer: &Match) -> bool {
        let is_the_models = |term| self.sides.models_own.iter().any(|text| text.reading.term_set.has(term));
        let added: Vec<_> = self.unbacked_terms().filter(|term| is_the_models(term)).collect();
        backer.text.stored.seen.origin == Origin::User
            && backer.closeness >= RELATED
            && !added.iter().any(|term| term.is_detail)
            && self.is_chance(added.len())
    }

    /// People's words are reworded freely. A memory is already a note, so only its restatement is backed by it.
    fn could_back(&self, found: &Match) -> bool {
        let needed = if found.text.stored.seen.is_recalled {
            RESTATED
        } else if self.is_by_meaning {
            RELATED
        } else {
            SAME_SUBJECT
        };
        found.closeness >= needed && !found.text.is_replaced
    }

    fn check_terms(&self, backer: &Match, reader: &Reader) -> Result<(), Doubt> {
        let is_contested = self.untrusted_closeness() >= SAME_SUBJECT;
        let mut supplied = Vec::new();
        for term in self.unbacked_terms() {
            match self.supplier_of(term) {
                Some(_) if term.is_detail => return Err(Doubt::Detail),
                // The model may have translated the name, or written out the number.
                None if term.is_detail && is_contested => return Err(Doubt::Detail),
                Some(supplier) => supplied.push((term, supplier)),
                None => {}
            }
        }
        if self.are_chance(&supplied) {
            return Ok(());
        }
        if supplied.len() <= MAX_WORDS_TRIED && self.are_chance(&self.foreign(supplied, backer, reader)?) {
            return Ok(());
        }
        Err(Doubt::Words)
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

    /// An encoder puts "I'm Ada" close to any note about Ada. So if a name is all that a longer sentence shares
    /// with its backer, it must be backed without that name too.
    fn check_without_shared_names(&self, backer: &Match, reader: &Reader) -> Result<(), Doubt> {
        let is_shared = |term: &&Term| backer.read().term_set.has(term);
        let shared: Vec<&Term> = self.sentence.terms.iter().filter(is_shared).collect();
        let may_be_name = |term: &&Term| term.is_detail || term.span.start == 0;
        if shared.is_empty() || !shared.iter().all(may_be_name) || !self.is_chance(shared.len()) {
            return Ok(());
        }
        let mut nameless = self.sentence.text.clone();
        for term in shared.iter().rev() {
            nameless.replace_range(term.span.clone(), "");
        }
        let nameless = reader.sentence(nameless.trim()).map_err(|_| Doubt::Failed)?;
        let again = Comparison::new(&nameless, 0, self.sides);
        again.nearest_backer().map(drop)
    }

    /// Nothing tells a rewording from a change here, so a note may have few words that are not the user's.
    fn check_terms_with_no_encoder(&self) -> Result<(), Doubt> {
        let unbacked: Vec<&Term> = self.unbacked_terms().collect();
        if unbacked.iter().any(|term| term.is_detail) {
            return Err(Doubt::Detail);
        }
        if unbacked.iter().any(|term| self.supplier_of(term).is_some()) {
            return Err(Doubt::Words);
        }
        let is_contested = self.untrusted_closeness() >= MAX_CHANCE_SHARE;
        if !self.is_chance(unbacked.len()) || (is_contested && !unbacked.is_empty()) {
            return Err(Doubt::Unrelated);
        }
        Ok(())
    }

    fn is_chance(&self, terms: usize) -> bool {
        terms as f32 <= MAX_CHANCE_SHARE * self.sentence.terms.len() as f32
    }

    /// An encoder puts a sentence and its opposite close together. People say "not" in passing all the time,
    /// so a note that leaves one out is doubted only if untrusted text speaks of the matter.
    fn differs_by_negation(&self, backer: &Match) -> bool {
        let said = backer.read();
        match (self.sentence.is_negated, said.is_negated) {
            (true, false) => true,
            (false, true) => said.shape != Shape::Message && self.untrusted_closeness() >= RELATED,
            _ => false,
        }
    }
}
