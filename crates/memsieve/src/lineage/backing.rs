//! Decides whether trusted text backs one sentence of a note.

use memsieve_plugin::{Forgotten, Origin};

use super::comparison::{Comparison, Match};

/// Two sentences that are less close than this have nothing to do with each other.
pub(super) const RELATED: f32 = 0.35;
/// Two sentences that are this close speak of the same thing.
pub(super) const SAME_SUBJECT: f32 = 0.5;
/// Two sentences that are this close say much the same.
pub(super) const RESTATED: f32 = 0.8;
/// A long page has some of any note's words by chance. A larger share than this is no chance.
const MAX_CHANCE_SHARE: f32 = 0.25;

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
    pub fn backing(&self, forgotten: Forgotten) -> Result<Match<'a>, Doubt> {
        if self.unbacked_destinations().next().is_some() {
            return Err(Doubt::Value);
        }
        if let Some(same) = self.trusted.iter().find(|found| found.read().wording == self.sentence.wording) {
            return Ok(*same);
        }
        if forgotten.has_untrusted {
            return Err(Doubt::Forgotten);
        }
        let backer = self.trusted.iter().find(|found| self.could_back(found));
        let is_outside_nearer = |backer: &Match| self.untrusted_closeness() >= backer.closeness;
        let backer = match backer {
            Some(backer) if !is_outside_nearer(backer) => *backer,
            _ if self.untrusted_closeness() >= RELATED => return Err(Doubt::Nearer),
            _ => return Err(Doubt::Unrelated),
        };
        self.check_terms()?;
        if self.differs_by_negation(&backer) {
            return Err(Doubt::Negation);
        }
        Ok(backer)
    }

    /// Whether a backed sentence says no more than the user did, so that it counts as theirs.
    pub fn is_the_users(&self, backer: &Match) -> bool {
        let is_the_models = |term| self.sides.models_own.iter().any(|text| text.reading.term_set.has(term));
        let added: Vec<_> = self.unbacked_terms().filter(|&term| is_the_models(term)).collect();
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

    fn check_terms(&self) -> Result<(), Doubt> {
        let is_contested = self.untrusted_closeness() >= SAME_SUBJECT;
        let mut supplied = 0;
        for term in self.unbacked_terms() {
            match self.supplier_of(term) {
                Some(_) if term.is_detail => return Err(Doubt::Detail),
                // The model may have translated the name, or written out the number.
                None if term.is_detail && (is_contested || !self.is_by_meaning) => return Err(Doubt::Detail),
                Some(supplier) if supplier.closeness >= SAME_SUBJECT || !self.is_by_meaning => {
                    return Err(Doubt::Words);
                }
                Some(_) => supplied += 1,
                None => {}
            }
        }
        if self.is_chance(supplied) { Ok(()) } else { Err(Doubt::Words) }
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
            (false, true) => !said.is_several && self.untrusted_closeness() >= RELATED,
            _ => false,
        }
    }
}
