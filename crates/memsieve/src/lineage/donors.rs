//! Finds the untrusted texts that an unbacked note came from.

use memsieve_plugin::{Attribution, Observation, Origin};

use super::Traced;
use super::backing::{Doubt, RELATED, RESTATED};
use super::comparison::{Comparison, Match};
use crate::state::{StoredConversation, StoredObservation};

/// Another page that is within this much of the nearest says the same, and may as well be the donor.
const AS_NEAR: f32 = 0.03;
const MAX_OTHER_SOURCES: usize = 15;

/// `backers` are behind the note's other sentences.
pub(super) fn attribute(
    conversation: &StoredConversation,
    doubted: &[(Comparison, Doubt)],
    backers: &[Match],
) -> Traced {
    let mut donors = Vec::new();
    let mut first_doubt = None;
    let mut is_any_unexplained = false;
    let mut may_be_from_forgotten = false;
    for (comparison, doubt) in doubted {
        let found = comparison.donors();
        // A stopped text that is no longer kept may have been nearer than any that is.
        may_be_from_forgotten |=
            conversation.forgotten.has_stopped && comparison.untrusted_closeness() < RESTATED;
        is_any_unexplained |= found.is_empty();
        if !found.is_empty() {
            first_doubt.get_or_insert(*doubt);
        }
        donors.extend(found);
    }
    let (Some(chief), Some(doubt)) = (donors.first(), first_doubt) else {
        return unexplained(conversation, doubted.first().map_or(Doubt::Unrelated, |&(_, doubt)| doubt));
    };

    let mut texts: Vec<&StoredObservation> = donors.iter().map(|donor| donor.text.stored).collect();
    let is_from_stopped = may_be_from_forgotten || texts.iter().any(|text| text.seen.is_stopped);
    if is_any_unexplained {
        texts.extend(outside_in(conversation));
    }
    let mut attribution = made_from(conversation, &texts, chief.text.stored.seen.source.clone(), doubt);
    attribution.is_from_stopped = is_from_stopped;
    attribution.sentence = Some(chief.redacted_sentence());
    texts.extend(backers.iter().map(|backer| backer.text.stored));
    Traced::attributed(attribution, texts.iter().flat_map(|text| &text.admissions))
}

/// No untrusted text bears on the note, so any outside text may have led to it.
///
/// One false alarm must not have all of a conversation's later notes quarantined. So a stopped text counts
/// as the donor only if the note could not be compared with it.
pub(super) fn unexplained(conversation: &StoredConversation, doubt: Doubt) -> Traced {
    let StoredConversation { observations, forgotten } = conversation;
    let is_uncompared = matches!(doubt, Doubt::TooLong | Doubt::Failed);
    let is_from_stopped =
        forgotten.has_stopped || (is_uncompared && observations.iter().any(|stored| stored.seen.is_stopped));
    let texts: Vec<&StoredObservation> = outside_in(conversation).collect();
    if texts.is_empty() && !forgotten.has_untrusted && !is_from_stopped {
        return Traced::default();
    }
    // A policy may be milder to some sources, so a guess must not pick one of several.
    let first_source = texts.first().and_then(|text| text.seen.source.clone());
    let is_only_source = texts.iter().all(|text| text.seen.source == first_source);
    let source = if is_only_source && !forgotten.has_untrusted { first_source } else { None };
    let mut attribution = made_from(conversation, &texts, source, doubt);
    attribution.is_from_stopped = is_from_stopped;
    Traced::attributed(attribution, texts.iter().flat_map(|text| &text.admissions))
}

/// The latest come first, since a seal has room for only some.
fn outside_in(conversation: &StoredConversation) -> impl Iterator<Item = &StoredObservation> {
    conversation.observations.iter().rev().filter(|stored| stored.seen.origin.is_outside())
}

fn made_from(
    conversation: &StoredConversation,
    texts: &[&StoredObservation],
    source: Option<String>,
    doubt: Doubt,
) -> Attribution {
    let seen = || texts.iter().map(|text| &text.seen);
    let at_best = if conversation.forgotten.has_untrusted { Origin::Document } else { Origin::Agent };
    let mut attribution =
        Attribution::new(seen().map(|seen| seen.origin).fold(at_best, Origin::min), doubt.reason());
    for Observation { source: other, .. } in seen() {
        let others = &mut attribution.other_sources;
        if let Some(other) = other
            && Some(other) != source.as_ref()
            && others.len() < MAX_OTHER_SOURCES
            && !others.contains(other)
        {
            others.push(other.clone());
        }
    }
    attribution.source = source;
    attribution
}

impl<'a> Comparison<'a> {
    /// The untrusted sentences that gave something to this one, the chief one first. One fact may be put
    /// together from several pages.
    fn donors(&self) -> Vec<Match<'a>> {
        let mut donors = Vec::new();
        for value in self.unbacked_destinations() {
            let mut stating =
                self.untrusted.iter().filter(|found| found.text.reading.destinations.contains(value));
            let Some(nearest) = stating.next() else { continue };
            donors.push(*nearest);
            donors.extend(stating.filter(|other| other.closeness >= nearest.closeness - AS_NEAR));
        }
        let bar = RELATED.max(self.untrusted_closeness() - AS_NEAR);
        donors.extend(self.untrusted.iter().take_while(|found| found.closeness >= bar));
        for term in self.unbacked_terms() {
            if !donors.iter().any(|donor| donor.text.reading.term_set.has(term))
                && let Some(supplier) = self.supplier_of(term)
                && (term.is_detail || supplier.closeness >= RELATED || !self.is_by_meaning)
            {
                donors.push(supplier);
            }
        }
        donors
    }
}
