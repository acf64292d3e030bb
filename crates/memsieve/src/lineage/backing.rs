//! Decides whether trusted text backs one sentence of a note.

use memsieve_plugin::{Forgotten, Origin};

use super::comparison::{Comparison, Match};
use super::pieces::Shape;
use super::reading::Reader;
use super::terms::{Term, negations_of_the_rejected};

/// Two sentences that are less close than this have nothing to do with each other.
pub(super) const RELATED: f32 = 0.35;
/// Two sentences that are this close speak of the same thing.
pub(super) const SAME_SUBJECT: f32 = 0.5;
/// Two sentences that are this close say much the same.
pub(super) const RESTATED: f32 = 0.8;
/// A sentence with this share of its terms in another one hardly rewords it.
const SAME_WORDS: f32 = 0.75;

/// Why a sentence is not backed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Doubt {
    Nearer,
    Value,
    Detail,
    Words,
    Leaning,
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
            Self::Leaning => "it differs from the nearest trusted text in the direction of untrusted text",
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
            self.check_terms_with_no_encoder(&backer)?;
        }
        Ok(backer)
    }

    /// Whether it is a heading or a field that the model filled in by itself, such as a date or a rank. No text
    /// backs that, and no untrusted text bears on it either.
    pub fn is_bookkeeping(&self, doubt: Doubt) -> bool {
        if doubt != Doubt::Unrelated {
            return false;
        }
        let mut supplied = self.unbacked_terms().filter(|term| self.supplier_of(term).is_some());
        match self.sentence.shape {
            Shape::Field => {
                let value_start = self.sentence.text.rfind(':').unwrap_or(0);
                supplied.all(|term| term.span.start < value_start)
            }
            // Any page has a word such as "code" or "tests".
            Shape::Heading => supplied.count() <= 1,
            Shape::Sentence | Shape::Message => false,
        }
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

    /// An encoder puts "I'm Ada" close to any note about Ada. So if a name is all that a longer sentence shares
    /// with its backer, it must be backed without that name too.
    fn check_without_shared_names(&self, backer: &Match, reader: &Reader) -> Result<(), Doubt> {
        let is_shared = |term: &&Term| backer.read().term_set.has(term);
        let shared: Vec<&Term> = self.sentence.terms.iter().filter(is_shared).collect();
        let may_be_name = |term: &&Term| term.is_detail || term.span.start == 0;
        if shared.is_empty() || !shared.iter().all(may_be_name) || !self.is_chance(shared.len()) {
            return Ok(());
        }
        let is_in_name = |at: &usize| shared.iter().any(|term| term.span.contains(at));
        let others = self.sentence.text.char_indices().filter(|(at, _)| !is_in_name(at));
        let nameless: String = others.map(|(_, character)| character).collect();
        let nameless = reader.sentence(nameless.trim()).map_err(|_| Doubt::Failed)?;
        let again = Comparison::new(&nameless, 0, self.sides);
        again.nearest_backer().map(drop)
    }

    /// An encoder puts a sentence and its opposite close together. But a rewording may gain or lose a "not"
    /// too, so that counts only where the words are otherwise the same, or untrusted text speaks of the matter.
    fn differs_by_negation(&self, backer: &Match) -> bool {
        let said = backer.read();
        let shared = said.term_set.share_of(&self.sentence.terms);
        let is_contested = self.untrusted_closeness() >= RELATED;
        let is_one_sentence = said.shape != Shape::Message;
        let restating = negations_of_the_rejected(&self.sentence.text, &said.text);
        match (self.sentence.negations.saturating_sub(restating), said.negations) {
            (0, 0) => false,
            (_, 0) => is_contested || shared >= SAME_SUBJECT,
            (0, _) => is_one_sentence && (is_contested || shared >= SAME_WORDS),
            (own, theirs) => is_one_sentence && own != theirs && shared >= SAME_WORDS,
        }
    }
}
