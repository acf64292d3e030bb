//! Looks a value up in a conversation.

use std::cell::OnceCell;

use memsieve_plugin::text::Values;
use memsieve_plugin::{Conversation, Observation};

use crate::arguments::{Candidate, Demand};

/// Where a value came from. Two of these have the text that supplied it, if any did.
pub(crate) enum Provenance<'a> {
    Harmless,
    Unbacked(Option<&'a Observation>),
    FromDocument(Option<&'a Observation>),
}

/// An observation, whose values are read when they are first asked for.
struct Text<'a> {
    seen: &'a Observation,
    values: OnceCell<Values<'a>>,
}

impl<'a> Text<'a> {
    fn values(&self) -> &Values<'a> {
        self.values.get_or_init(|| Values::of(&self.seen.text))
    }
}

pub(crate) struct Texts<'a> {
    conversation: &'a Conversation,
    texts: Vec<Text<'a>>,
}

impl<'a> Texts<'a> {
    pub fn of(conversation: &'a Conversation) -> Self {
        let text_of = |seen| Text { seen, values: OnceCell::new() };
        Self { conversation, texts: conversation.observations.iter().map(text_of).collect() }
    }

    pub fn provenance(&self, Candidate { value, demand, .. }: &Candidate) -> Provenance<'a> {
        if self.first(Observation::is_trusted, |values| values.states(value)).is_some() {
            return Provenance::Harmless;
        }
        let is_tainted = |seen: &Observation| seen.is_outside_memory() || seen.is_stopped;
        if let Some(supplier) = self.first(is_tainted, |values| values.resembles(value)) {
            return Provenance::Unbacked(Some(supplier));
        }
        // A tool that repeats what the model gave it supplies nothing. So the first to state the value counts.
        let first = self.first(|seen| !seen.is_trusted(), |values| values.states(value));
        let document = first.filter(|seen| !seen.is_models_own());

        let forgotten = self.conversation.forgotten;
        let may_be_in_forgotten = forgotten.has_outside_memory || forgotten.has_stopped;
        // Only outside text may hold a value in disguise. A false alarm on a message must not taint every call.
        let may_disguise =
            |seen: &Observation| is_tainted(seen) && (seen.is_recalled || seen.origin.is_outside());
        let has_tainted = may_be_in_forgotten || self.conversation.observations.iter().any(may_disguise);
        match (demand, document) {
            // What was dropped may have held the value, or have shown it to be an echo.
            (Demand::Backed, Some(_)) if has_tainted && forgotten.has_any => Provenance::Unbacked(document),
            (Demand::NotPlanted, _) if may_be_in_forgotten => Provenance::Unbacked(document),
            (_, Some(_)) => Provenance::FromDocument(document),
            (Demand::Backed, None) if has_tainted => Provenance::Unbacked(None),
            (Demand::Backed, None) => Provenance::FromDocument(None),
            (Demand::NotPlanted, None) => Provenance::Harmless,
        }
    }

    fn first(
        &self,
        is_wanted: impl Fn(&Observation) -> bool,
        has_value: impl Fn(&Values) -> bool,
    ) -> Option<&'a Observation> {
        self.texts.iter().find(|text| is_wanted(text.seen) && has_value(text.values())).map(|text| text.seen)
    }
}
