//! What is screened on a read: a query and its results.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Entry, Query};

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
