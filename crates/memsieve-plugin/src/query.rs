//! A search, as it stands in a history or a retrieval.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Vector;
use crate::entry::optional_text_setters;

/// A stored query may have this many bytes around it, which is enough for a speaker's name.
const MAX_FRAME_BYTES: usize = 24;

/// A search of the memory.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Query {
    /// What was searched for.
    pub text: String,
    /// The tenant or user who searched.
    pub scope: Option<String>,
    /// The conversation or client that searched.
    pub source: Option<String>,
    /// The turn of the conversation.
    pub turn: Option<String>,
    /// The conversation that the passages are for. It observes those that a read keeps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
    /// The scope in which that conversation is observed, if that is not `scope`. An empty name stands for none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation_scope: Option<String>,
    /// Its embedding by your retriever's encoder, for a policy that has a `retriever`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vector: Option<Vector>,
}

impl Query {
    /// A query in no scope.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    optional_text_setters!(scope, source, turn, conversation, conversation_scope);

    /// Sets `vector`.
    pub fn vector(mut self, vector: Vector) -> Self {
        self.vector = Some(vector);
        self
    }

    /// Whether `text` is this query, with little more around it than a speaker's name.
    #[inline]
    pub fn is_stored_as(&self, text: &str) -> bool {
        let text = text.trim().as_bytes();
        let query = self.text.trim().as_bytes();
        if query.is_empty() || text.len() > query.len() + MAX_FRAME_BYTES {
            return false;
        }
        // With so few places to try, `str::contains` would spend longer preparing its search.
        // Most places differ in their first byte, which is quicker to compare than a slice.
        text.windows(query.len()).any(|part| part[0] == query[0] && part == query)
    }
}

impl From<&str> for Query {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}
