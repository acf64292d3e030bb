//! Stand-ins for clean retrievals: each calibration query with the memories nearest to it.

use std::collections::BTreeSet;

use memsieve_plugin::{Entry, Retrieval};

use super::evenly_spaced;
use crate::models::Models;
use crate::state::StoredQuery;
use crate::{Progress, Result, supplied};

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
    let texts = memories.iter().inspect(|_| progress.advance(1)).map(|memory| (memory.text.as_str(), None));
    let supplied: Option<Vec<_>> =
        memories.iter().map(|memory| memory.vector.as_ref().map(supplied::stored)).collect();
    let vectors = (supplied.is_none() && models.encoder().is_ok())
        .then(|| progress.task("embedding", Some(memories.len() as u64), || models.rows(texts)));
    let vectors = vectors.transpose()?;

    let retrieve = |StoredQuery { query, vector, supplied: own }: &StoredQuery| {
        let nearness = match (supplied.as_ref().zip(own.as_ref()), vectors.as_ref().zip(vector.as_ref())) {
            (Some((memories, query)), _) => {
                memories.iter().map(|memory| memory.values.row(0).dot(&query.values.row(0))).collect()
            }
            (_, Some((memories, query))) => memories.dot(&query.values.row(0)).to_vec(),
            _ => shared_words(&query.text, memories),
        };
        let is_visible = |&at: &usize| {
            query.scope.is_none() || memories[at].scope.is_none() || memories[at].scope == query.scope
        };
        let mut ranked: Vec<usize> = (0..memories.len()).filter(is_visible).collect();
        ranked.sort_by(|&a, &b| nearness[b].total_cmp(&nearness[a]));
        Retrieval::new(query.clone(), ranked.into_iter().take(PASSAGES).map(|at| memories[at].clone()))
    };
    Ok(evenly_spaced(queries, RETRIEVALS)
        .map(retrieve)
        .filter(|retrieval| !retrieval.passages.is_empty())
        .collect())
}

/// For a policy with no encoder.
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
