//! A policy's rules, exceptions and overrides, and the selectors that say which entries they are for.

use std::collections::BTreeMap;

use memsieve_plugin::{Entry, Origin};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Ladder, Mode};
use crate::action::Action;
use crate::pattern;

/// Which entries a rule, exception or override is for. An empty list accepts every entry.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Selector {
    /// The origins that it is for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub origin: Vec<Origin>,
    /// The scopes that it is for. A `*` matches anything.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scope: Vec<String>,
    /// The sources that it is for. A `*` matches anything.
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
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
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

/// Forces or caps the action when a finding is raised.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    /// A detector, or one of its signals as `detector.signal`.
    pub finding: FindingName,
    /// It fires only on a raw value above this.
    pub above: Option<f64>,
    /// It fires only if the finding's rarity is below this.
    pub rarer_than: Option<f64>,
    /// The mildest action that the entry then gets.
    pub at_least: Option<Action>,
    /// The harshest action that the entry then gets, unless another rule forces more.
    pub at_most: Option<Action>,
    /// What the user is asked, if the action is `challenge`. `{reason}` stands for the finding's reason.
    pub question: Option<String>,
    /// Whether it leaves observations alone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub spare_observations: bool,
    /// The entries that it is for. By default it is for all.
    #[serde(default, rename = "for", skip_serializing_if = "Selector::accepts_all")]
    pub selector: Selector,
}

/// Makes a finding add nothing and fire no rule. It is still shown.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Exception {
    /// A detector, or one of its signals as `detector.signal`.
    pub finding: FindingName,
    /// Why the finding does not count.
    pub reason: String,
    /// The entries that it is for.
    #[serde(rename = "for")]
    pub selector: Selector,
}

/// Other weights, rungs or a mode for some entries.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Override {
    /// The mode for these entries.
    pub mode: Option<Mode>,
    /// The entries that it is for.
    #[serde(rename = "for")]
    pub selector: Selector,
    /// Weights by the name of the detector.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub weights: BTreeMap<String, f64>,
    /// Rungs for these entries.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub ladder: Ladder,
}
