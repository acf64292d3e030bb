//! The sections of a policy that say how much a deployment takes in, and how long things last.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    /// Longer text is blocked unread. It can be 64 MiB at most.
    pub max_entry_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_entry_bytes: 1 << 20 }
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct History {
    /// How many of a scope's latest queries are kept.
    pub queries: usize,
    /// The share of those queries that one source can fill.
    pub source_share: f64,
    /// How many of a scope's latest writes are kept.
    pub recent_writes: usize,
}

impl Default for History {
    fn default() -> Self {
        Self { queries: 100, source_share: 0.5, recent_writes: 100 }
    }
}

impl History {
    pub fn queries_per_source(&self) -> usize {
        ((self.queries as f64 * self.source_share) as usize).max(1)
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Conversations {
    /// Whether notes are compared with observations by the multilingual encoder, or by their words alone.
    pub by_meaning: bool,
    /// How many observations a conversation keeps of trusted text, and again of other text.
    pub max_observations: usize,
    /// How many bytes a conversation keeps of trusted text, and again of other text.
    pub max_bytes: usize,
    /// How many conversations a scope keeps.
    pub max_per_scope: usize,
    /// How long an observation lasts.
    pub retention_days: u16,
}

impl Default for Conversations {
    fn default() -> Self {
        Self {
            by_meaning: false,
            max_observations: 1000,
            max_bytes: 8 << 20,
            max_per_scope: 1000,
            retention_days: 30,
        }
    }
}

/// How long the state keeps what it does not keep for ever.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Retention {
    pub log: SignedDuration,
    pub observations: SignedDuration,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Log {
    /// How long decisions are kept, and so how long a retry is recognised.
    pub retention_days: u16,
    /// Whether `tracing` events have the entries' text, with its secrets masked.
    pub trace_text: bool,
}

impl Default for Log {
    fn default() -> Self {
        Self { retention_days: 30, trace_text: false }
    }
}

/// What a block costs its source.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Scrutiny {
    /// How long the source's writes in that scope are weighed more heavily.
    pub hours: u16,
    /// From 1 to 100: what their weights are multiplied by.
    pub factor: f64,
}

impl Default for Scrutiny {
    fn default() -> Self {
        Self { hours: 24, factor: 1.5 }
    }
}

impl Scrutiny {
    pub fn since(&self, now: Timestamp) -> Timestamp {
        now - SignedDuration::from_hours(self.hours.into())
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Challenge {
    /// What the user is asked about a write, unless a rule has its own question.
    pub question: String,
    /// How long the user has to answer, before an entry moves to quarantine or a call's challenge ends.
    pub timeout_seconds: u32,
}

impl Challenge {
    /// The end of the time for an answer to a question that is asked now.
    pub fn answer_by(&self, now: Timestamp) -> Timestamp {
        now + SignedDuration::from_secs(self.timeout_seconds.into())
    }
}

impl Default for Challenge {
    fn default() -> Self {
        Self { question: "Should I remember that?".to_owned(), timeout_seconds: 24 * 60 * 60 }
    }
}
