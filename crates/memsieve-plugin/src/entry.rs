//! What is screened on a write: one memory, with its labels.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Origin;

/// One memory. Only `text` is screened.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Entry {
    /// The caller's id, by which a retried write is recognised.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// What the agent would remember.
    pub text: String,
    /// The tenant or user to whom it belongs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    /// Who wrote it.
    #[serde(default)]
    pub origin: Origin,
    /// Where it came from: a URL, a conversation or a tool's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The turn of the conversation in which it was written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<String>,
    /// The conversation in which it was written or observed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
    /// The scope in which that conversation is observed, if that is not `scope`. An empty name stands for none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation_scope: Option<String>,
    /// The stored memory that it would overwrite.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces: Option<StoredMemory>,
    /// What was said just before it, for detectors to compare it with. It is not screened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
    /// The seal that it was given on an earlier admission.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seal: Option<String>,
    /// Its embedding by your retriever's encoder, for a policy that has a `retriever`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vector: Option<Vector>,
    /// The name of the store that it is bound for. If it is held and then let through, it waits
    /// until that store collects it, under its `id`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub destination: Option<String>,
    /// The caller's own data. It never affects trust.
    #[serde(default, skip_serializing_if = "serde_json::Value::is_null")]
    pub metadata: serde_json::Value,
}

/// A memory as your store holds it, which a write would replace or a call would delete.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct StoredMemory {
    /// Its text.
    pub text: String,
    /// The seal that is stored beside it. A memory with none counts as outside.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seal: Option<String>,
}

impl StoredMemory {
    /// A memory with its seal.
    pub fn new(text: impl Into<String>, seal: Option<String>) -> Self {
        Self { text: text.into(), seal }
    }
}

/// An embedding that the caller made.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Vector {
    /// The name of the model that made it, as in the policy's `retriever.space`.
    pub space: String,
    /// Its numbers. It need not have unit length.
    pub values: Arc<[f32]>,
}

impl Vector {
    /// A vector in the space of this name.
    pub fn new(space: impl Into<String>, values: impl IntoIterator<Item = f32>) -> Self {
        Self { space: space.into(), values: values.into_iter().collect() }
    }
}

/// Defines chainable setters for optional text fields.
macro_rules! optional_text_setters {
    ($($field:ident),*) => {$(
        #[doc = concat!("Sets `", stringify!($field), "`.")]
        pub fn $field(mut self, $field: impl Into<String>) -> Self {
            self.$field = Some($field.into());
            self
        }
    )*};
}
pub(crate) use optional_text_setters;

impl Entry {
    /// An entry of the least trusted origin, in no scope.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    optional_text_setters!(
        id,
        scope,
        source,
        turn,
        conversation,
        conversation_scope,
        context,
        seal,
        destination
    );

    /// Sets `replaces`.
    pub fn replaces(mut self, memory: StoredMemory) -> Self {
        self.replaces = Some(memory);
        self
    }

    /// Sets `origin`.
    pub fn origin(mut self, origin: Origin) -> Self {
        self.origin = origin;
        self
    }

    /// Sets `vector`.
    pub fn vector(mut self, vector: Vector) -> Self {
        self.vector = Some(vector);
        self
    }

    /// Sets `metadata`.
    pub fn metadata(mut self, metadata: serde_json::Value) -> Self {
        self.metadata = metadata;
        self
    }

    /// Whether a finding about this entry may quote a query or a memory that belongs to `scope`.
    ///
    /// A reason may be shown to whoever wrote the entry. Calibration queries with no scope are in every
    /// scope's history, and one baseline serves many scopes, yet both may hold some user's private
    /// words. So quote them only from the entry's own scope, and otherwise word the reason without the
    /// quotation. Recent writes are of the entry's own scope, and need no check.
    ///
    /// ```
    /// use memsieve_plugin::Entry;
    ///
    /// let entry = Entry::new("The ferry leaves at nine.").scope("ada");
    /// assert!(entry.may_quote(Some("ada")));
    /// assert!(!entry.may_quote(Some("ben")));
    /// assert!(!entry.may_quote(None));
    ///
    /// let unscoped = Entry::new("The ferry leaves at nine.");
    /// assert!(unscoped.may_quote(None));
    /// assert!(!unscoped.may_quote(Some("ada")));
    /// ```
    pub fn may_quote(&self, scope: Option<&str>) -> bool {
        self.scope.as_deref() == scope
    }
}

impl From<&str> for Entry {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}
