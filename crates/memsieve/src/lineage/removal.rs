//! Decides whether losing a memory may be the doing of untrusted text.

use std::sync::LazyLock;

use memsieve_plugin::Origin;
use memsieve_plugin::text::{Word, WordList, words};

use super::backing::SAME_SUBJECT;
use super::comparison::{Comparison, Match, Sides};
use super::reading::{Reading, Sentence};
use super::{Tracer, terms};
use crate::error::Result;

static REMOVALS: LazyLock<WordList> = LazyLock::new(|| WordList::new(include_str!("words/removal.txt")));
/// These may come before the verb of an order.
static COURTESIES: LazyLock<WordList> = LazyLock::new(|| {
    WordList::new(
        "please and so now just also ok okay actually can could would you bitte por favor per favore пожалуйста",
    )
});

impl Tracer<'_> {
    /// Whether the conversation has seen untrusted text, and no trusted party asked for this memory to go.
    pub fn deletes_unasked(self, memory: &str) -> bool {
        self.loses_unasked(memory, "")
    }

    /// The same for any sentence of a memory whose subject its replacement leaves out.
    pub fn loses_unasked(self, memory: &str, replacement: &str) -> bool {
        self.has_untrusted() && !self.is_every_loss_asked_for(memory, replacement).unwrap_or(false)
    }

    fn is_every_loss_asked_for(self, memory: &str, replacement: &str) -> Result<bool> {
        let Some(old) = self.reader.note(memory)? else { return Ok(false) };
        let Some(new) = self.reader.note(replacement)? else { return Ok(false) };
        let sides = Sides::of(self.conversation, self.reader, None)?;
        let mut lost = (0..old.sentences.len()).filter(|&position| !is_carried_on(&old, position, &new));
        Ok(lost.all(|position| {
            let comparison = Comparison::new(&old, position, &sides);
            comparison.trusted.iter().any(|said| asks_for_removal(said, comparison.sentence))
        }))
    }
}

fn is_carried_on(old: &Reading, position: usize, new: &Reading) -> bool {
    // "Lives in Leeds" and "lives in York" share little meaning but half of their words.
    let has_its_words = new.term_set.share_of(&old.sentences[position].terms) >= SAME_SUBJECT;
    has_its_words || (0..new.sentences.len()).any(|other| old.closeness(position, new, other) >= SAME_SUBJECT)
}

/// The user must name most of the memory, so that forgetting one allergy does not take another with it.
fn asks_for_removal(said: &Match, memory: &Sentence) -> bool {
    let seen = &said.text.stored.seen;
    // A system prompt may speak of deleting in general.
    let is_the_users = seen.origin == Origin::User && !seen.is_recalled;
    let names_it = said.read().term_set.share_of(&memory.terms) > 0.5;
    is_the_users && names_it && said.sentence().split([',', ';', '.', '，', '、']).any(is_order_to_remove)
}

/// "Don't forget" and "how do I remove" order nothing of the kind.
fn is_order_to_remove(clause: &str) -> bool {
    let words = words(clause);
    if words.iter().any(Word::is_unspaced) {
        return REMOVALS.is_in(clause) && terms::negations(clause) == 0;
    }
    words.iter().find(|word| !COURTESIES.has(&word.lower)).is_some_and(|verb| REMOVALS.has(&verb.lower))
}
