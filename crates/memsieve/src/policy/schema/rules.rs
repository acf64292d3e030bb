//! A policy's rules, exceptions and overrides, and the selectors that say which entries they are for.

use std::collections::BTreeMap;

use memsieve_plugin::{Entry, Origin};
use serde::{Deserialize, Serialize};

use super::{Ladder, Mode};
use crate::action::Action;
use crate::pattern;

/// Which entries a rule, exception or override is for. An empty list accepts every entry.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Selector {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub origin: Vec<Origin>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scope: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub source: Vec<String>,
}

impl Selector {
    pub fn accepts_all(&self) -> bool {
        self.origin.is_empty() && self.scope.is_empty() && self.source.is_empty()
    }

    pub fn accepts(&self, entry: &Entry) -> bool {
        let accepts_origin = self.origin.is_empty() || self.origin.contains(&entry.origin);
        accepts_origin
            && accepts_label(&self.scope, entry.scope.as_deref())
            && accepts_label(&self.source, entry.source.as_deref())
    }
}

fn accepts_label(patterns: &[String], label: Option<&str>) -> bool {
    if patterns.is_empty() {
        return true;
    }
    label.is_some_and(|label| pattern::matches_any(patterns, label))
}

/// A detector, or one of its signals as `detector.signal`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct FindingName(pub String);

impl FindingName {
    /// The detector, and the signal if one is named.
    pub fn parts(&self) -> (&str, Option<&str>) {
        match self.0.split_once('.') {
            Some((detector, signal)) => (detector, Some(signal)),
            None => (&self.0, None),
        }
    }

    pub fn covers(&self, detector: &str, signal: &str) -> bool {
        let (named_detector, named_signal) = self.parts();
        named_detector == detector && named_signal.is_none_or(|named| named == signal)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    pub finding: FindingName,
    pub above: Option<f64>,
    pub rarer_than: Option<f64>,
    pub at_least: Option<Action>,
    pub at_most: Option<Action>,
    pub question: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub spare_observations: bool,
    #[serde(default, rename = "for", skip_serializing_if = "Selector::accepts_all")]
    pub selector: Selector,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Exception {
    pub finding: FindingName,
    pub reason: String,
    #[serde(rename = "for")]
    pub selector: Selector,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Override {
    pub mode: Option<Mode>,
    #[serde(rename = "for")]
    pub selector: Selector,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub weights: BTreeMap<String, f64>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub ladder: Ladder,
}
