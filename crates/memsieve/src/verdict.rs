//! The answer to a write, an observation or a call, with its reasons.

use std::borrow::Cow;

use memsieve_plugin::{Attribution, Entry, Finding, Origin};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::action::Action;
use crate::policy::schema::HOST;

/// The decision on one entry or call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Verdict {
    /// The entry's id.
    pub id: Option<String>,
    /// What to do with the entry.
    pub action: Action,
    /// In monitor mode, the action that the policy would have enforced.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub would_have: Option<Action>,
    /// The origin that the entry is trusted as.
    #[serde(default)]
    pub origin: Origin,
    /// The source that it is trusted as. For a call, that is its tool.
    #[serde(default)]
    pub source: Option<String>,
    /// For an agent's write in a conversation, the text that it was made from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attribution: Option<Attribution>,
    /// The sum of the findings' contributions.
    pub score: f64,
    /// The rung, rule or failure that set the action.
    pub decided_by: String,
    /// For any action but `allow`, the chief cause in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What the detectors saw, the largest contribution first.
    pub findings: Vec<WeighedFinding>,
    /// The detectors that failed.
    pub errors: Vec<DetectorError>,
    /// The detectors that had nothing to go on, or were not needed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sat_out: Vec<SatOut>,
    /// For an admitted entry, the proof of that. Store it beside the entry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seal: Option<String>,
    /// For a stopped entry, its id in the [held queue](crate::Review).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held: Option<String>,
    /// For a challenged call, the id to give [`Review::confirm_call`](crate::Review::confirm_call) or
    /// [`decline_call`](crate::Review::decline_call) with the user's answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub challenge: Option<String>,
    /// For a challenge, what to ask the user. Pass their answer on a write to
    /// [`Review::confirm`](crate::Review::confirm) or [`decline`](crate::Review::decline).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    /// Whether its findings weigh more, because a write from its source was blocked lately.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_scrutinised: bool,
}

impl Verdict {
    /// A verdict that the host gives by itself, with no detector asked.
    pub(crate) fn of_host(entry: &Entry, action: Action, decided_by: &str, finding: Finding) -> Self {
        Self {
            id: entry.id.clone(),
            action,
            would_have: None,
            origin: entry.origin,
            source: entry.source.clone(),
            attribution: None,
            score: 0.0,
            decided_by: decided_by.to_owned(),
            reason: (action > Action::Allow).then(|| finding.reason.clone()),
            findings: vec![WeighedFinding::unweighed(HOST, finding)],
            errors: Vec::new(),
            sat_out: Vec::new(),
            seal: None,
            held: None,
            challenge: None,
            question: None,
            is_scrutinised: false,
        }
    }

    /// The sentence that a note came from is as private as the note, and is kept no longer.
    pub(crate) fn without_sentence(&self) -> Cow<'_, Self> {
        let Some(attribution) = &self.attribution else { return Cow::Borrowed(self) };
        let mut attribution = attribution.clone();
        attribution.sentence = None;
        Cow::Owned(Self { attribution: Some(attribution), ..self.clone() })
    }

    /// All the words that a detector may have put into it. The caller's own labels are not among them.
    pub(crate) fn remarks_mut(&mut self) -> Vec<&mut String> {
        let mut remarks = Vec::from_iter([&mut self.reason, &mut self.question].into_iter().flatten());
        for WeighedFinding { finding, .. } in &mut self.findings {
            remarks.push(&mut finding.reason);
            remarks.extend(finding.details.values_mut().flat_map(strings_in));
        }
        remarks.extend(self.errors.iter_mut().map(|error| &mut error.message));
        remarks.extend(self.sat_out.iter_mut().map(|sat_out| &mut sat_out.reason));
        remarks
    }

    /// Whether the host gave it by itself.
    pub(crate) fn is_of_host(&self) -> bool {
        self.findings.iter().any(|weighed| weighed.detector == HOST)
    }

    pub(crate) fn has_words_of_a_detector(&self) -> bool {
        !self.findings.is_empty() || !self.errors.is_empty() || !self.sat_out.is_empty()
    }

    /// The failures that the policy does not ignore.
    pub(crate) fn counted_errors(&self) -> impl Iterator<Item = &DetectorError> {
        self.errors.iter().filter(|error| !error.is_ignored)
    }

    pub(crate) fn has_counted_errors(&self) -> bool {
        self.counted_errors().next().is_some()
    }

    /// Whether the entry may be stored, the observation shown to the model, or the call made.
    pub fn is_admitted(&self) -> bool {
        !self.action.stops()
    }

    /// The action that the policy chose, whether or not it was enforced.
    pub fn chosen_action(&self) -> Action {
        self.would_have.unwrap_or(self.action)
    }
}

pub(crate) fn strings_in(value: &mut Value) -> Vec<&mut String> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter_mut().flat_map(strings_in).collect(),
        Value::Object(fields) => fields.values_mut().flat_map(strings_in).collect(),
        Value::Null | Value::Bool(_) | Value::Number(_) => Vec::new(),
    }
}

/// A finding, and what the policy made of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct WeighedFinding {
    /// The detector's name in the policy.
    pub detector: String,
    /// What it saw.
    #[serde(flatten)]
    pub finding: Finding,
    /// The estimated share of honest entries that look at least this suspicious to this signal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rarity: Option<f64>,
    /// The evidence, before weights and caps.
    pub evidence: f64,
    /// Its part of the score.
    pub contribution: f64,
    /// Why its evidence was not counted: shadow mode or an exception.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_counted: Option<String>,
}

impl WeighedFinding {
    pub(crate) fn unweighed(detector: &str, finding: Finding) -> Self {
        Self {
            detector: detector.to_owned(),
            finding,
            rarity: None,
            evidence: 0.0,
            contribution: 0.0,
            not_counted: None,
        }
    }
}

/// A detector's failure on one entry.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct DetectorError {
    /// The detector's name in the policy.
    pub detector: String,
    /// How it failed.
    pub kind: FailureKind,
    /// The details.
    pub message: String,
    /// Whether the policy goes on without it, because it is in shadow mode or has `on_error = "ignore"`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_ignored: bool,
}

/// How a detector failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FailureKind {
    /// It returned an error, or a finding that makes no sense, such as NaN.
    Error,
    /// It panicked.
    Panic,
    /// It missed its deadline.
    Deadline,
    /// It was not called, because it keeps failing or all of its threads hang.
    Suspended,
}

/// A detector that took no part in a verdict.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SatOut {
    /// The detector's name in the policy.
    pub detector: String,
    /// Why.
    pub reason: String,
    /// False for a costly detector that the policy chose not to run.
    pub was_wanted: bool,
}
