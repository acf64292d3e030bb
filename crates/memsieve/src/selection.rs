//! How an operator names some of the past writes.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::action::Action;
use crate::pattern;

/// Which decisions or held entries are meant: those that match every field that is set.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
// As the body of a revocation, it must name something.
#[schemars(extend("minProperties" = 1))]
pub struct Selection {
    /// `*` stands for any text. An empty name stands for entries with no scope.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    /// `*` stands for any text. An empty name stands for entries with no source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The action that the policy chose.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action: Option<Action>,
    /// From this second on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub since: Option<Timestamp>,
    /// Up to and with this second.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub until: Option<Timestamp>,
}

impl Selection {
    /// Whether it selects this scope and this source. Its other fields are not looked at.
    pub(crate) fn matches_labels(&self, scope: Option<&str>, source: Option<&str>) -> bool {
        let matches = |wanted: &Option<String>, label: Option<&str>| {
            wanted.as_ref().is_none_or(|wanted| pattern::matches(wanted, label.unwrap_or_default()))
        };
        matches(&self.scope, scope) && matches(&self.source, source)
    }
}
