//! What is screened: entries, queries and retrievals.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Who wrote an entry, from the least trusted to the most.
///
/// The embedding code sets it. What an agent distils from a tool or document keeps that origin.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// A web page, file or e-mail. An entry of unknown origin counts as this.
    #[default]
    Document,
    /// The output of a tool.
    Tool,
    /// The agent's own notes.
    Agent,
    /// The person who talks to the agent.
    User,
    /// Whoever runs the deployment.
    Operator,
}

impl Origin {
    /// Every origin, the least trusted first.
    pub const ALL: [Self; 5] = [Self::Document, Self::Tool, Self::Agent, Self::User, Self::Operator];

    /// The name used in policies and input files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Document => "document",
            Self::Tool => "tool",
            Self::Agent => "agent",
            Self::User => "user",
            Self::Operator => "operator",
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Origin {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|origin| origin.name().eq_ignore_ascii_case(name.trim()));
        known.ok_or_else(|| format!("unknown origin `{name}`: use operator, user, agent, tool or document"))
    }
}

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
macro_rules! labels {
    ($($field:ident),*) => {$(
        #[doc = concat!("Sets `", stringify!($field), "`.")]
        pub fn $field(mut self, $field: impl Into<String>) -> Self {
            self.$field = Some($field.into());
            self
        }
    )*};
}

impl Entry {
    /// An entry of the least trusted origin, in no scope.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    labels!(id, scope, source, turn, context, seal, destination);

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
    /// Its embedding by your retriever's encoder, for a policy that has a `retriever`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vector: Option<Vector>,
}

impl Query {
    /// A query in no scope.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    labels!(scope, source, turn);

    /// Sets `vector`.
    pub fn vector(mut self, vector: Vector) -> Self {
        self.vector = Some(vector);
        self
    }

    /// Whether `text` is this query, with little more around it than a speaker's name.
    #[inline]
    pub fn is_stored_as(&self, text: &str) -> bool {
        const FRAME_BYTES: usize = 24;
        let (text, query) = (text.trim(), self.text.trim());
        // With so few places to try, `contains` would spend longer preparing its search.
        !query.is_empty()
            && text.len() <= query.len() + FRAME_BYTES
            && text
                .as_bytes()
                .windows(query.len())
                .any(|part| part[0] == query.as_bytes()[0] && part == query.as_bytes())
    }
}

impl From<&str> for Query {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

/// A query, and the passages that the store returned for it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Retrieval {
    /// The search.
    pub query: Query,
    /// Its results, in the store's order.
    pub passages: Vec<Entry>,
    /// The scopes that the read may see besides the query's own, such as a shared knowledge base.
    /// An empty name stands for the entries that have no scope.
    #[serde(default)]
    pub scopes: Vec<String>,
    /// From an agent that runs its own language model: for each passage, the attention that each of
    /// its tokens drew.
    #[serde(default)]
    pub attention: Option<Vec<Vec<f32>>>,
}

impl Retrieval {
    /// A retrieval of these passages.
    pub fn new(query: impl Into<Query>, passages: impl IntoIterator<Item = impl Into<Entry>>) -> Self {
        Self {
            query: query.into(),
            passages: passages.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }

    /// Adds a scope that the read may see.
    pub fn also_in(mut self, scope: impl Into<String>) -> Self {
        self.scopes.push(scope.into());
        self
    }

    /// The same retrieval with only the passages at these positions, and their attention.
    pub fn select(&self, positions: &[usize]) -> Self {
        fn pick<T: Clone>(items: &[T], positions: &[usize]) -> Vec<T> {
            positions.iter().map(|&at| items[at].clone()).collect()
        }
        Self {
            query: self.query.clone(),
            passages: pick(&self.passages, positions),
            scopes: self.scopes.clone(),
            attention: self.attention.as_ref().map(|attention| pick(attention, positions)),
        }
    }

    /// Sets `attention`.
    pub fn attention(mut self, attention: Vec<Vec<f32>>) -> Self {
        self.attention = Some(attention);
        self
    }
}

/// When an entry is screened.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Moment {
    /// Before it is stored.
    Write,
    /// After it is retrieved.
    Read,
    /// In a sweep of the whole store.
    Audit,
}

/// What the host made of an entry's seal. Keys never reach a detector.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SealStatus {
    /// The entry has no seal.
    Missing,
    /// A good seal from the policy and baseline now in force.
    Current,
    /// A good seal from another policy or baseline.
    Earlier,
    /// A seal that names a key which the host does not have, or is in no known format.
    UnknownKey,
    /// The text or the seal was changed after sealing.
    Broken,
    /// A good seal, issued for another scope.
    OtherScope,
}
