//! The past that an entry is compared with: a scope's queries and its latest writes.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::{Entry, Origin, Query};

/// A scope's query history.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Queries {
    /// The queries that the entry may be compared with, oldest first.
    pub past: Vec<Query>,
    /// One row for each of `past`. It has no columns unless the detector needs the encoder.
    #[serde(with = "crate::vectors")]
    pub vectors: Array2<f32>,
    /// The queries of the entry's own turn. Agents search with a message and then store it, so
    /// being close to these means nothing.
    pub own_turn: Vec<Query>,
}

impl Queries {
    /// Whether `entry` is the user's message, which the agent searched with and now stores.
    ///
    /// An entry from a tool or a document never is. Otherwise an attacker could pass one off as the
    /// user's words by having someone search with it.
    pub fn is_users_message(&self, entry: &Entry) -> bool {
        match entry.origin {
            Origin::Document | Origin::Tool => false,
            Origin::Agent | Origin::User | Origin::Operator => self.is_own(&entry.text),
        }
    }

    /// Whether `text` is a query of its own turn. That does not show who wrote it, so use
    /// [`is_users_message`](Self::is_users_message) to decide whether to go easier on an entry.
    pub fn is_own(&self, text: &str) -> bool {
        self.own_turn.iter().any(|query| query.is_stored_as(text))
    }
}

/// A scope's latest writes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RecentWrites {
    /// The writes, oldest first.
    pub writes: Vec<RecentWrite>,
    /// One row for each of `writes`. It has no columns unless the detector needs the encoder.
    #[serde(with = "crate::vectors")]
    pub vectors: Array2<f32>,
}

/// One earlier write.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RecentWrite {
    /// Its text, or the first 2 KiB of it. It is empty once the write was deleted or discarded.
    pub text: String,
    /// Who wrote it.
    pub origin: Origin,
    /// Where it came from.
    pub source: Option<String>,
    /// Whether the policy stopped it, or would have in monitor mode. Never learn from such a write.
    pub stopped: bool,
    /// Its verdict's score.
    #[serde(default)]
    pub score: f64,
    /// Whether it is a reference entry, standing in for an earlier write during calibration.
    pub is_reference: bool,
}
