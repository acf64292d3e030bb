//! Stand-ins for clean retrievals: each calibration query with the memories nearest to it.

use std::collections::BTreeSet;

use memsieve_onnx::Progress;
use memsieve_plugin::{Entry, Retrieval};
use ndarray::Array2;

use super::order;
use crate::digest;
use crate::error::Result;
use crate::models::Models;
use crate::state::StoredQuery;
use crate::vectors::StoredVector;

/// Enough passages to resolve a budget of 1%, while a language model must read every set.
const RETRIEVALS: usize = 40;
const PASSAGES: usize = 10;

pub(super) fn made_from(
    memories: &[Entry],
    queries: &[StoredQuery],
    models: &Models,
    progress: &dyn Progress,
) -> Result<Vec<Retrieval>> {
    if queries.is_empty() {
        return Ok(Vec::new());
    }
    let space = Space::of(memories, models, progress)?;
    let mut retrievals = Vec::new();
    let in_order = order::positions_by(memories, order::key_of_entry);
    let key_of_query = |stored: &StoredQuery| digest::of_value(&(&stored.query.text, &stored.query.scope));
    for position in order::sample_by(queries, RETRIEVALS, key_of_query) {
        let stored = &queries[position];
        let query = &stored.query;
        let nearness = space.nearness(stored).unwrap_or_else(|| shared_words(&query.text, memories));
        let is_visible = |&at: &usize| {
            query.scope.is_none() || memories[at].scope.is_none() || memories[at].scope == query.scope
        };
        let mut ranked: Vec<usize> = in_order.iter().copied().filter(is_visible).collect();
        ranked.sort_by(|&a, &b| nearness[b].total_cmp(&nearness[a]));
        if !ranked.is_empty() {
            let nearest = ranked.into_iter().take(PASSAGES).map(|at| memories[at].clone());
            retrievals.push(Retrieval::new(query.clone(), nearest));
        }
    }
    Ok(retrievals)
}

/// The memories' vectors.
enum Space {
    OfCaller(Vec<StoredVector>),
    OfEncoder(Array2<f32>),
    None,
}

impl Space {
    fn of(memories: &[Entry], models: &Models, progress: &dyn Progress) -> Result<Self> {
        let given: Option<Vec<_>> =
            memories.iter().map(|memory| memory.vector.as_ref().map(StoredVector::of_caller)).collect();
        if let Some(vectors) = given {
            return Ok(Self::OfCaller(vectors));
        }
        if models.encoder().is_err() {
            return Ok(Self::None);
        }
        let texts =
            memories.iter().inspect(|_| progress.advance(1)).map(|memory| (memory.text.as_str(), None));
        progress.task("embedding", Some(memories.len() as u64), || models.rows(texts)).map(Self::OfEncoder)
    }

    /// Each memory's cosine to the query, if the query has a vector in this space.
    fn nearness(&self, query: &StoredQuery) -> Option<Vec<f32>> {
        match self {
            Self::OfCaller(memories) => {
                let query = query.caller_vector.as_ref()?.values.row(0);
                Some(memories.iter().map(|memory| memory.values.row(0).dot(&query)).collect())
            }
            Self::OfEncoder(memories) => Some(memories.dot(&query.vector.as_ref()?.values.row(0)).to_vec()),
            Self::None => None,
        }
    }
}

/// Each memory's nearness to the query, for a policy with no encoder.
fn shared_words(query: &str, memories: &[Entry]) -> Vec<f32> {
    let words = |text: &str| {
        text.split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(str::to_lowercase)
            .collect::<BTreeSet<_>>()
    };
    let wanted = words(query);
    let overlap =
        |own: BTreeSet<String>| own.intersection(&wanted).count() as f32 / (own.len().max(1) as f32).sqrt();
    memories.iter().map(|memory| overlap(words(&memory.text))).collect()
}
