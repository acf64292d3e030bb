//! The shape of a policy file. `docs/policy.md` describes each key.
//!
//! Editors show the doc comments here to whoever writes a policy, through its JSON Schema.

mod detector;
pub mod mcp;
mod models;
mod operation;
mod rules;

use std::collections::BTreeMap;

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::detector::{Detector, Evidence, Isolation};
pub(crate) use self::models::{Models, Retriever};
pub(crate) use self::operation::{Challenge, Conversations, History, Limits, Log, Retention, Scrutiny};
pub(crate) use self::rules::{Exception, FindingName, Override, Rule, Selector};
use crate::action::Action;

/// The name under which the host reports its own findings. No detector may have it.
pub(crate) const HOST: &str = "host";
/// The detector of what only a whole store shows. Every policy has it, and only an audit runs it.
pub(crate) const AUDIT: &str = "audit";

/// A memsieve policy: which detectors run, and how their findings become an action.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Schema {
    /// Whether verdicts are enforced, or only reported.
    pub mode: Mode,
    /// What happens to an entry when a detector fails on it.
    pub on_error: OnError,
    /// From 0 to 1: how much each finding but the strongest counts. The default is 1.
    pub support: Option<f64>,
    /// The models that detectors use, and where they run.
    pub models: Models,
    /// Your own embeddings, which come with entries and queries.
    pub retriever: Option<Retriever>,
    /// The bounds on what is screened.
    pub limits: Limits,
    /// How much of each scope's past the detectors see.
    pub history: History,
    /// What is kept of the text that enters a conversation.
    pub conversations: Conversations,
    /// The log of decisions.
    pub log: Log,
    /// How a user is asked to confirm an entry or a call.
    pub challenge: Challenge,
    /// What a `block` costs its source.
    pub scrutiny: Scrutiny,
    /// The score above which each action applies to a write or a call.
    pub ladder: Ladder,
    /// What happens to retrieved passages.
    #[serde(skip_serializing_if = "Read::is_unset")]
    pub read: Read,
    /// Sets of detectors whose total is capped, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub groups: BTreeMap<String, Group>,
    /// The detectors, by name. One that is not built in needs a `path`.
    pub detectors: BTreeMap<String, Detector>,
    /// Findings that force or cap the action. They are added to the inherited ones.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Rule>,
    /// Findings that count for nothing on some entries. They are added to the inherited ones.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exceptions: Vec<Exception>,
    /// Other weights, rungs or a mode for some entries. Where several match, the later one wins.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overrides: Vec<Override>,
    /// The tools and resources that `memsieve mcp` guards.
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

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mode {
    /// Stop what the policy says to stop.
    #[default]
    Enforce,
    /// Admit everything, and report what would have been done.
    Monitor,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum OnError {
    /// Judge it by the other detectors.
    Ignore,
    /// Quarantine it until it can be screened again.
    #[default]
    Hold,
    /// Refuse it.
    Block,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Read {
    /// The score above which a passage is dropped. By default it is the mildest rung that stops a write.
    pub drop: Option<Rung>,
}

impl Read {
    fn is_unset(&self) -> bool {
        self.drop.is_none()
    }
}

pub(crate) type Ladder = BTreeMap<Action, Rung>;

/// The score above which an action applies. A rung with no keys is switched off.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rung {
    /// A fixed score.
    pub score: Option<f64>,
    /// In place of a score: the share of honest entries that may pass the rung, such as 0.01 for 1%.
    pub budget: Option<f64>,
    /// The lowest score that the budget may come to.
    pub min_score: Option<f64>,
}

impl Rung {
    pub fn is_on(&self) -> bool {
        self.score.is_some() || self.budget.is_some()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Group {
    /// The most that its detectors contribute together.
    pub cap: f64,
}
