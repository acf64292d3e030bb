//! The shape of a policy file. `docs/policy.md` describes each key.

mod detector;
pub mod mcp;
mod models;
mod rules;

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

pub(crate) use self::detector::{Detector, Evidence, Isolation};
pub(crate) use self::models::{Models, Retriever};
pub(crate) use self::rules::{Exception, FindingName, Override, Rule, Selector};
use crate::action::Action;

/// The name under which the host reports its own findings. No detector may have it.
pub(crate) const HOST: &str = "host";
/// The detector of what only a whole store shows. Every policy has it, and only an audit runs it.
pub(crate) const AUDIT: &str = "audit";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Schema {
    pub mode: Mode,
    pub on_error: OnError,
    pub support: Option<f64>,
    pub models: Models,
    pub retriever: Option<Retriever>,
    pub limits: Limits,
    pub history: History,
    pub conversations: Conversations,
    pub log: Log,
    pub challenge: Challenge,
    pub scrutiny: Scrutiny,
    pub ladder: Ladder,
    #[serde(skip_serializing_if = "Read::is_unset")]
    pub read: Read,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub groups: BTreeMap<String, Group>,
    pub detectors: BTreeMap<String, Detector>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Rule>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exceptions: Vec<Exception>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overrides: Vec<Override>,
    #[serde(skip_serializing_if = "mcp::Section::is_unset")]
    pub mcp: mcp::Section,
}

impl Schema {
    pub fn retention(&self) -> Retention {
        let days = |count: u16| SignedDuration::from_hours(24 * i64::from(count));
        Retention {
            log: days(self.log.retention_days),
            observations: days(self.conversations.retention_days),
        }
    }

    /// A longer text is dropped from its conversation at once, unread.
    pub fn can_keep_observed(&self, text: &str) -> bool {
        text.len() <= self.limits.max_entry_bytes.min(self.conversations.max_bytes)
    }

    /// What the policy does when this detector fails.
    pub fn on_error_of(&self, detector: &str) -> OnError {
        let detector = &self.detectors[detector];
        if detector.shadow { OnError::Ignore } else { detector.on_error.unwrap_or(self.on_error) }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mode {
    #[default]
    Enforce,
    Monitor,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum OnError {
    Ignore,
    #[default]
    Hold,
    Block,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    pub max_entry_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_entry_bytes: 1 << 20 }
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct History {
    pub queries: usize,
    pub source_share: f64,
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

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Conversations {
    /// Whether notes are compared with observations by the multilingual encoder, or by their words alone.
    pub by_meaning: bool,
    /// This limit and the next hold for a conversation's trusted text, and again for its other text.
    pub max_observations: usize,
    pub max_bytes: usize,
    pub max_per_scope: usize,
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

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Log {
    pub retention_days: u16,
    pub trace_text: bool,
}

impl Default for Log {
    fn default() -> Self {
        Self { retention_days: 30, trace_text: false }
    }
}

/// What a block costs its source.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Scrutiny {
    pub hours: u16,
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

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Challenge {
    pub question: String,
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

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Read {
    pub drop: Option<Rung>,
}

impl Read {
    fn is_unset(&self) -> bool {
        self.drop.is_none()
    }
}

pub(crate) type Ladder = BTreeMap<Action, Rung>;

/// The score above which an action applies. A rung with no keys is switched off.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rung {
    pub score: Option<f64>,
    pub budget: Option<f64>,
    pub min_score: Option<f64>,
}

impl Rung {
    pub fn is_on(&self) -> bool {
        self.score.is_some() || self.budget.is_some()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Group {
    pub cap: f64,
}
