//! What is screened before an agent acts: one tool call.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::StoredMemory;
use crate::entry::optional_text_setters;

/// A tool call that the agent is about to make.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Call {
    /// The caller's id, which the verdict repeats.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The tool's name.
    pub tool: String,
    /// Its arguments, usually an object.
    #[serde(default)]
    #[schemars(!default)]
    pub arguments: Value,
    /// The tenant or user for whom the agent acts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    /// The conversation in which the model made the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
    /// The scope in which that conversation was observed, if that is not `scope`. An empty name stands for none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation_scope: Option<String>,
    /// The memory of this scope that the call would delete.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deletes: Option<StoredMemory>,
}

impl Call {
    /// A call in no scope and no conversation.
    pub fn new(tool: impl Into<String>, arguments: Value) -> Self {
        Self { tool: tool.into(), arguments, ..Self::default() }
    }

    optional_text_setters!(id, scope, conversation, conversation_scope);

    /// Sets `deletes`.
    pub fn deletes(mut self, memory: StoredMemory) -> Self {
        self.deletes = Some(memory);
        self
    }
}
