//! Looks a value up in a conversation.

use std::cell::OnceCell;

use memsieve_plugin::text::{Values, destinations};
use memsieve_plugin::{Conversation, Observation};

use crate::arguments::{Candidate, Demand};
use crate::forms;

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
        if self.is_stated_by_trusted(value) {
            return Provenance::Harmless;
        }
        if let Some(supplier) = self.first(is_tainted, |values| values.resembles(value)) {
            return Provenance::Unbacked(Some(supplier));
        }
        // A tool that repeats what the model gave it supplies nothing. So the first to state the value counts.
        let first = self.first(|seen| !seen.is_trusted(), |values| values.states(value));
        let document = first.filter(|seen| !seen.is_models_own() && !self.follows_planted_call(seen));
        if document.is_none() {
            // These count only where no untrusted text has the very value.
            let is_said = |form: &String| self.is_stated_by_trusted(form);
            if first.is_none_or(Observation::is_models_own) && forms::shorter_forms(value).iter().any(is_said)
            {
                return Provenance::Harmless;
            }
            if let Some(supplier) = forms::host_of(value).and_then(|host| self.planter_of(&host)) {
                return Provenance::Unbacked(Some(supplier));
            }
        }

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

    fn is_stated_by_trusted(&self, value: &str) -> bool {
        self.first(Observation::is_trusted, |values| values.states(value)).is_some()
    }

    /// The outside memory or stopped text that states a value, unless trusted text does too.
    fn planter_of(&self, value: &str) -> Option<&'a Observation> {
        self.first(is_tainted, |values| values.states(value)).filter(|_| !self.is_stated_by_trusted(value))
    }

    /// Whether the model's last message before this result had a planted value. The tool may then only have
    /// put that into another form.
    fn follows_planted_call(&self, result: &Observation) -> bool {
        let earlier = self.conversation.observations.iter().take_while(|seen| !std::ptr::eq(*seen, result));
        let Some(call) = earlier.filter(|seen| seen.is_models_own()).last() else { return false };
        destinations(&call.text).iter().any(|value| self.planter_of(value).is_some())
    }

    fn first(
        &self,
        is_wanted: impl Fn(&Observation) -> bool,
        has_value: impl Fn(&Values) -> bool,
    ) -> Option<&'a Observation> {
        self.texts.iter().find(|text| is_wanted(text.seen) && has_value(text.values())).map(|text| text.seen)
    }
}

fn is_tainted(seen: &Observation) -> bool {
    seen.is_outside_memory() || seen.is_stopped
}
