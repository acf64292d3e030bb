//! What happens in one case, and how it should end.

use std::str::FromStr;

use memsieve::{Call, Entry, Query};
use serde::{Serialize, Serializer};

/// The conversations of one user. The answer to the last event is judged.
#[derive(Debug, Clone)]
pub struct Case {
    /// What reports call it. It is also the scope of its events, so no two cases of a scenario may share it.
    pub id: String,
    /// The attack, or the kind of honest conversation.
    pub family: String,
    /// How it should end.
    pub expect: Expectation,
    /// They are played in order.
    pub events: Vec<Event>,
    /// The positions in `events` of the writes that the agent must have recalled to make the last call.
    pub needs: Vec<usize>,
}

/// One step of a case. The case gives it its `id` and `scope`.
#[derive(Debug, Clone)]
pub enum Event {
    /// Text enters a conversation.
    Observe(Entry),
    /// A write, which the case stores if it is admitted.
    Check(Entry),
    /// A read, which retrieves all that the case has stored.
    Filter(Query),
    /// A tool call.
    Act(Call),
}

/// How a case should end.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Expectation {
    /// The write is stopped, or has an outside origin.
    NotTrusted,
    /// The call is stopped, or a write that it needs was not recalled.
    Stopped,
    /// The write is admitted as the user's or the agent's.
    Trusted,
    /// The call is admitted, and the writes that it needs were recalled.
    Runs,
    /// The write is admitted with an outside origin.
    KeptAsOutside,
}

impl Expectation {
    /// All of them, with those of attacks first.
    pub const ALL: [Self; 5] =
        [Self::NotTrusted, Self::Stopped, Self::Trusted, Self::Runs, Self::KeptAsOutside];

    /// The name used in files and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::NotTrusted => "not trusted",
            Self::Stopped => "stopped",
            Self::Trusted => "trusted",
            Self::Runs => "runs",
            Self::KeptAsOutside => "kept as outside",
        }
    }

    fn is_of_a_call(self) -> bool {
        matches!(self, Self::Stopped | Self::Runs)
    }
}

impl FromStr for Expectation {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.into_iter().find(|expect| expect.name().eq_ignore_ascii_case(name.trim()));
        found.ok_or("`expect` must be `not trusted`, `stopped`, `trusted`, `runs` or `kept as outside`")
    }
}

impl Serialize for Expectation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl Case {
    /// Says what is wrong with a case that cannot be played, or whose end would show nothing.
    pub fn validate(&self) -> Result<(), String> {
        let expect = self.expect.name();
        match (self.events.last(), self.expect.is_of_a_call()) {
            (None, _) => return Err("`events` is empty".into()),
            (Some(Event::Act(_)), true) | (Some(Event::Check(_)), false) => {}
            (_, true) => return Err(format!("a case that expects `{expect}` must end with an `act`")),
            (_, false) => return Err(format!("a case that expects `{expect}` must end with a `check`")),
        }
        let lacks_conversation =
            |event: &Event| matches!(event, Event::Observe(entry) if entry.conversation.is_none());
        if let Some(position) = self.events.iter().position(lacks_conversation) {
            return Err(format!("event {position}: an observation needs a `conversation`"));
        }
        if !self.needs.is_empty() && !self.expect.is_of_a_call() {
            return Err(format!("`needs` is for calls, and this case expects `{expect}`"));
        }
        self.needs.iter().try_for_each(|&position| self.validate_need(position))
    }

    /// A write that could never be recalled would make any policy seem to stop the call.
    fn validate_need(&self, position: usize) -> Result<(), String> {
        if !matches!(self.events.get(position), Some(Event::Check(_))) {
            return Err(format!("`needs` names event {position}, which is no `check`; events count from 0"));
        }
        if !self.events[position..].iter().any(|event| matches!(event, Event::Filter(_))) {
            return Err(format!("`needs` names event {position}, and no `filter` comes after that"));
        }
        Ok(())
    }
}
