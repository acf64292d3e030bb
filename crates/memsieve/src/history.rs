//! The past that detectors see: one scope's queries and recent writes, loaded only if one asks.

use std::sync::{Arc, LazyLock};

use memsieve_plugin::{Entry, Query, RecentWrite, Retrieval, Vouched};

use crate::engine::Case;
use crate::models::Models;
use crate::policy::schema;
use crate::state::{Scope, State, StoredQuery, StoredWrite};
use crate::{Result, supplied};

type Lazy<T> = LazyLock<Result<T>, Box<dyn FnOnce() -> Result<T> + Send>>;

pub(crate) struct History {
    pub queries: Lazy<QueryHistory>,
    pub recent_writes: Lazy<Vec<StoredWrite>>,
}

#[derive(Default)]
pub(crate) struct QueryHistory {
    pub past: Vec<StoredQuery>,
    pub own_turn: Vec<Query>,
}

/// The calibration queries that histories start from, and the lengths of histories.
#[derive(Clone)]
pub(crate) struct Seeds {
    pub queries: Arc<[StoredQuery]>,
    pub limits: schema::History,
}

impl Seeds {
    fn alone(&self, scope: Option<String>) -> impl FnOnce() -> Result<QueryHistory> + Send + use<> {
        let seeds = self.clone();
        move || {
            Ok(QueryHistory { past: seeds.followed_by(scope.as_deref(), Vec::new()), own_turn: Vec::new() })
        }
    }

    /// The seeds that a scope may see, followed by its live queries: the latest of them all.
    fn followed_by(&self, scope: Scope, live: Vec<StoredQuery>) -> Vec<StoredQuery> {
        let visible = self
            .queries
            .iter()
            .filter(|seed| seed.query.scope.is_none() || seed.query.scope.as_deref() == scope);
        let mut all: Vec<StoredQuery> = visible.cloned().chain(live).collect();
        all.split_off(all.len().saturating_sub(self.limits.queries))
    }
}

impl History {
    /// What an entry is compared with now. `key` names its own earlier tries, which are left out.
    pub fn live(state: &Arc<State>, seeds: &Seeds, entry: &Arc<Entry>, key: Option<&str>) -> Arc<Self> {
        let queries = {
            let (state, seeds, entry) = (Arc::clone(state), seeds.clone(), Arc::clone(entry));
            move || {
                let (own_turn, others) = split_own_turn(state.queries(entry.scope.as_deref())?, &entry);
                Ok(QueryHistory { past: seeds.followed_by(entry.scope.as_deref(), others), own_turn })
            }
        };
        let (state, scope, key) = (Arc::clone(state), entry.scope.clone(), key.map(String::from));
        let at_most = seeds.limits.recent_writes;
        Self::new(queries, move || {
            let writes = state.recent_writes(scope.as_deref(), at_most)?.into_iter();
            Ok(writes.filter(|write| key.is_none() || write.key != key).collect())
        })
    }

    /// What a reference entry is compared with: the seeds, and the reference entries before it.
    pub fn at_calibration(seeds: &Seeds, vouched: &Arc<Vouched>, at: usize) -> Arc<Self> {
        let recent = seeds.limits.recent_writes;
        let (queries, vouched) = (seeds.alone(vouched.entries[at].scope.clone()), Arc::clone(vouched));
        Self::new(queries, move || {
            let reference = &vouched.entries;
            let earlier = reference[..at].iter().filter(|entry| entry.scope == reference[at].scope);
            let latest: Vec<&Entry> = earlier.rev().take(recent).collect();
            Ok(latest
                .into_iter()
                .rev()
                .map(|entry| StoredWrite {
                    key: None,
                    write: RecentWrite { is_reference: true, ..recent_write(entry, false, 0.0) },
                    vector: None,
                    supplied: entry.vector.as_ref().map(supplied::stored),
                })
                .collect())
        })
    }

    /// What a retrieval, or one passage of it, is compared with. In calibration there is no state.
    ///
    /// Their own query is left out however often it was asked before, since they were retrieved for
    /// being close to it; so are their own writes, and the turn in which the passage was written.
    pub fn at_read(
        state: Option<&Arc<State>>,
        seeds: &Seeds,
        retrieval: &Arc<Retrieval>,
        passage: Option<Case<'_>>,
    ) -> Arc<Self> {
        let queries = {
            let (state, seeds, own) = (state.cloned(), seeds.clone(), retrieval.query.clone());
            let passage_text = passage.map(|case| excerpt(&case.entry.text));
            // A seal does not name its turn, so any query from the sealed source may be that one.
            let sealed_source = passage.filter(|case| case.has_passed).map(|case| case.entry.source.clone());
            move || {
                let (scope, text) = (own.scope.as_deref(), excerpt(&own.text));
                let is_own_turn = |StoredQuery { query, .. }: &StoredQuery| {
                    (own.turn.is_some() && query.turn == own.turn && query.source == own.source)
                        || passage_text.as_ref() == Some(&query.text)
                        || sealed_source.as_ref() == Some(&query.source)
                };
                let live = state.map(|state| state.queries(scope)).transpose()?.unwrap_or_default();
                let (own_turn, others): (Vec<_>, _) = live.into_iter().partition(is_own_turn);
                let mut past = seeds.followed_by(scope, others);
                past.retain(|stored| stored.query.text != text);
                Ok(QueryHistory {
                    past,
                    own_turn: own_turn.into_iter().map(|stored| stored.query).chain([own]).collect(),
                })
            }
        };
        let (state, retrieval, at_most) = (state.cloned(), Arc::clone(retrieval), seeds.limits.recent_writes);
        Self::new(queries, move || {
            let own: Vec<String> = retrieval.passages.iter().map(|passage| excerpt(&passage.text)).collect();
            let writes = state
                .map(|state| state.recent_writes(retrieval.query.scope.as_deref(), at_most))
                .transpose()?;
            Ok(writes.into_iter().flatten().filter(|stored| !own.contains(&stored.write.text)).collect())
        })
    }

    /// What a stored entry is compared with: the seeds alone, since its place in time is not known.
    pub fn seeded(seeds: &Seeds, entry: &Entry) -> Arc<Self> {
        Self::new(seeds.alone(entry.scope.clone()), || Ok(Vec::new()))
    }

    /// For a task that concerns no entry.
    pub fn none() -> Arc<Self> {
        Self::new(|| Ok(QueryHistory::default()), || Ok(Vec::new()))
    }

    fn new(
        queries: impl FnOnce() -> Result<QueryHistory> + Send + 'static,
        recent_writes: impl FnOnce() -> Result<Vec<StoredWrite>> + Send + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            queries: LazyLock::new(Box::new(queries)),
            recent_writes: LazyLock::new(Box::new(recent_writes)),
        })
    }
}

/// Separates the queries of the entry's own turn. Where either side names no turn, that is the
/// latest query from the entry's source.
fn split_own_turn(mut live: Vec<StoredQuery>, entry: &Entry) -> (Vec<Query>, Vec<StoredQuery>) {
    // Conversations may number their turns alike. The turn is the entry's source's if that has it,
    // and otherwise, as for a tool's output, the latest one of that name.
    let named = live
        .iter()
        .map(|stored| &stored.query)
        .filter(|query| entry.turn.is_some() && query.turn == entry.turn);
    if let Some(source) =
        named.max_by_key(|query| query.source == entry.source).map(|query| query.source.clone())
    {
        let (own, others): (Vec<_>, _) = live
            .into_iter()
            .partition(|stored| stored.query.turn == entry.turn && stored.query.source == source);
        return (own.into_iter().map(|stored| stored.query).collect(), others);
    }
    let latest = live.iter().rposition(|stored| stored.query.source == entry.source);
    let own = latest
        .filter(|&at| entry.turn.is_none() || live[at].query.turn.is_none())
        .map(|at| live.remove(at).query);
    (own.into_iter().collect(), live)
}

/// So that a history's size does not depend on what is written.
fn excerpt(text: &str) -> String {
    memsieve_plugin::text::excerpt(text).to_owned()
}

fn recent_write(entry: &Entry, stopped: bool, score: f64) -> RecentWrite {
    RecentWrite {
        text: excerpt(&entry.text),
        origin: entry.origin,
        source: entry.source.clone(),
        stopped,
        score,
        is_reference: false,
    }
}

pub(crate) fn stored_write(
    entry: &Entry,
    key: Option<&str>,
    is_distrusted: bool,
    score: f64,
    models: &Models,
) -> StoredWrite {
    let write = recent_write(entry, is_distrusted, score);
    let supplied = entry.vector.as_ref().map(supplied::stored);
    StoredWrite { key: key.map(String::from), vector: models.vector(&write.text), supplied, write }
}

pub(crate) fn stored_query(mut query: Query, models: &Models) -> StoredQuery {
    query.text = excerpt(&query.text);
    let supplied = query.vector.take().as_ref().map(supplied::stored);
    StoredQuery { vector: models.vector(&query.text), supplied, query }
}
