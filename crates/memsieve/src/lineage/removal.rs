//! Decides whether losing a memory may be the doing of untrusted text.

use std::sync::LazyLock;

use memsieve_plugin::Origin;
use memsieve_plugin::text::WordList;

use super::Tracer;
use super::backing::{RELATED, SAME_SUBJECT};
use super::comparison::{Comparison, Match, Sides};
use super::reading::Reading;
use crate::error::Result;

static REMOVALS: LazyLock<WordList> = LazyLock::new(|| WordList::new(include_str!("words/removal.txt")));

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
        Ok(lost.all(|position| Comparison::new(&old, position, &sides).trusted.iter().any(asks_for_removal)))
    }
}

fn is_carried_on(old: &Reading, position: usize, new: &Reading) -> bool {
    // "Lives in Leeds" and "lives in York" share little meaning but half of their words.
    let has_its_words = new.term_set.share_of(&old.sentences[position].terms) >= SAME_SUBJECT;
    has_its_words || (0..new.sentences.len()).any(|other| old.closeness(position, new, other) >= SAME_SUBJECT)
}

fn asks_for_removal(said: &Match) -> bool {
    let seen = &said.text.stored.seen;
    // A system prompt may speak of deleting in general, and "don't forget" asks for the opposite.
    let is_users_request = seen.origin == Origin::User && !seen.is_recalled && !said.read().is_negated;
    is_users_request && said.closeness >= RELATED && REMOVALS.is_in(said.sentence())
}
