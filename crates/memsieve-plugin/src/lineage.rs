//! What the host has worked out about a write or a call from its conversation.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Origin;

/// Where a write came from, and what it would cost. [`Context::lineage`](crate::Context::lineage) gives it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Lineage {
    /// It is set for an agent's write that the host traced to the user's words or to untrusted text.
    pub attribution: Option<Attribution>,
    /// The origin of a memory that would be replaced or deleted, where no trusted party asked for that.
    pub displaced: Option<Origin>,
}

/// The text that an agent's note was made from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Attribution {
    /// The origin that the note takes from that text.
    pub origin: Origin,
    /// The source of that text, if it is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The sources of other untrusted texts that gave something to the note.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_sources: Vec<String>,
    /// The sentence of that text that the note came from. The log does not keep it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sentence: Option<String>,
    /// Whether any of these texts was stopped when it was observed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_from_stopped: bool,
    /// Why the host came to this, in words. It quotes nothing.
    pub reason: String,
}

impl Attribution {
    /// An attribution to a text that passed, and has no source.
    pub fn new(origin: Origin, reason: impl Into<String>) -> Self {
        Self {
            origin,
            source: None,
            other_sources: Vec::new(),
            sentence: None,
            is_from_stopped: false,
            reason: reason.into(),
        }
    }
}
