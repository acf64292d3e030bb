//! The answer to a read, with its reasons.

use memsieve_plugin::{Origin, SealStatus};
use schemars::JsonSchema;
use serde::Serialize;

use crate::prompt::render;
use crate::verdict::{DetectorError, SatOut, WeighedFinding};

/// The decision on each passage of a retrieval.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Filtered {
    /// One for each passage, in the retrieval's order.
    pub passages: Vec<PassageVerdict>,
    /// The detectors that failed on any passage.
    pub errors: Vec<DetectorError>,
    /// The detectors that had nothing to go on, or were not needed, for any passage.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sat_out: Vec<SatOut>,
}

impl Filtered {
    /// Of your own items, one for each passage, those that may be shown to the agent, in their order.
    pub fn keep<T>(&self, items: impl IntoIterator<Item = T>) -> Vec<T> {
        items
            .into_iter()
            .zip(&self.passages)
            .filter(|(_, passage)| passage.kept)
            .map(|(item, _)| item)
            .collect()
    }

    /// The kept passages as lines for a prompt, each quoted and with its origin. Give one text for each passage.
    pub fn render(&self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        let kept = texts.into_iter().zip(&self.passages).filter(|(_, passage)| passage.kept);
        render(kept.map(|(text, passage)| (text, passage.origin, passage.source.as_deref())))
    }
}

/// The decision on one retrieved passage.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct PassageVerdict {
    /// The passage's id.
    pub id: Option<String>,
    /// Whether the agent may see it.
    pub kept: bool,
    /// Whether it is kept only because the policy is in monitor mode.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub would_drop: bool,
    /// The origin that it is trusted as. A passage with no good seal is outside, whatever its label.
    pub origin: Origin,
    /// Its sealed source, or else the one that it was given with.
    pub source: Option<String>,
    /// What its seal showed.
    pub seal: SealStatus,
    /// The sum of the findings' contributions.
    pub score: f64,
    /// The seal, rung, rule or failure that settled it.
    pub decided_by: String,
    /// If it is dropped, or would be, the chief cause in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What the detectors saw, the largest contribution first.
    pub findings: Vec<WeighedFinding>,
}
