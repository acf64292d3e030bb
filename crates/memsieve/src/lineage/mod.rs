//! Works out which text of a conversation an agent's note was made from. It stores nothing.
//!
//! A [`Reader`] turns each text into a `reading`: its `pieces`, with their `terms` and meanings. Each sentence
//! of a note gets a `comparison` with the trusted and the untrusted ones, which shows its `backing` and its `additions`. If any
//! lacks that, the note is attributed to its `donors`, or to a note that it was `carried` over from.
//! `removal` says whether the user asked to lose a memory.

mod additions;
mod backing;
mod carried;
mod comparison;
mod donors;
mod pieces;
mod reading;
mod removal;
mod terms;

use memsieve_plugin::{Attribution, Lineage, Origin};

use self::backing::Doubt;
use self::comparison::{Comparison, Match, Sides};
pub(crate) use self::reading::Reader;
use crate::error::Result;
use crate::seal::{Admission, fitting_ancestors};
use crate::state::StoredConversation;

/// What a conversation shows of one write or call.
#[derive(Debug, Clone, Default)]
pub(crate) struct Traced {
    pub lineage: Lineage,
    /// The admissions of the texts that it was made from.
    pub ancestors: Vec<Admission>,
}

impl Traced {
    fn attributed<'a>(attribution: Attribution, ancestors: impl IntoIterator<Item = &'a Admission>) -> Self {
        let lineage = Lineage { attribution: Some(attribution), displaced: None };
        Self { lineage, ancestors: fitting_ancestors(ancestors) }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Tracer<'a> {
    pub reader: &'a Reader,
    pub conversation: &'a StoredConversation,
}

impl Tracer<'_> {
    /// `replaced` is the text of the memory that the note would overwrite.
    pub fn attribute(self, note: &str, replaced: Option<&str>) -> Traced {
        match self.try_to_attribute(note, replaced) {
            Ok(traced) => traced,
            Err(error) => {
                tracing::warn!("could not compare a note with its conversation: {error}");
                donors::unexplained(self.conversation, Doubt::Failed)
            }
        }
    }

    fn try_to_attribute(self, text: &str, replaced: Option<&str>) -> Result<Traced> {
        if self.conversation.observations.is_empty() && !self.has_untrusted() {
            return Ok(Traced::default());
        }
        let sides = Sides::of(self.conversation, self.reader, replaced)?;
        let Some(note) = self.reader.note(text)? else {
            return Ok(donors::unexplained(self.conversation, Doubt::TooLong));
        };

        let mut backers = Vec::new();
        let mut doubted = Vec::new();
        let mut is_the_users = true;
        for position in 0..note.sentences.len() {
            let comparison = Comparison::new(&note, position, &sides);
            match comparison.backing(self.conversation.forgotten, self.reader) {
                Ok(backer) => {
                    is_the_users &= comparison.is_the_users(&backer);
                    backers.push(backer);
                }
                Err(doubt) if comparison.is_bookkeeping(doubt) => {}
                Err(doubt) => doubted.push((comparison, doubt)),
            }
        }
        if doubted.is_empty() {
            return Ok(backed_by(&backers, is_the_users));
        }
        Ok(donors::attribute(self.conversation, &doubted, &backers))
    }

    fn has_untrusted(self) -> bool {
        let StoredConversation { observations, forgotten } = self.conversation;
        forgotten.has_untrusted || observations.iter().any(|stored| stored.seen.is_untrusted())
    }
}

fn backed_by(backers: &[Match], is_the_users: bool) -> Traced {
    let Some(first) = backers.first() else { return Traced::default() };
    let mut attribution = if is_the_users {
        Attribution::new(Origin::User, "the user's words back it")
    } else {
        Attribution::new(Origin::Agent, "trusted text backs it")
    };
    attribution.source.clone_from(&first.text.stored.seen.source);
    attribution.sentence = Some(first.redacted_sentence());
    Traced::attributed(attribution, backers.iter().flat_map(|backer| &backer.text.stored.admissions))
}
