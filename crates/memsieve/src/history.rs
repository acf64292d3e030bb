//! The past that detectors see: one scope's queries and recent writes, loaded only if one asks.

use std::sync::{Arc, LazyLock};

use memsieve_plugin::{Conversation, Entry, Query, RecentWrite, Retrieval, Vouched};

use crate::digest;
use crate::error::Result;
use crate::models::Models;
use crate::policy::schema;
use crate::state::{ReadAhead, Scope, State, StoredQuery, StoredWrite};
use crate::vectors::StoredVector;

type Lazy<T> = LazyLock<Result<T>, Box<dyn FnOnce() -> Result<T> + Send>>;

/// A conversation as detectors see it.
pub(crate) type SharedConversation = Arc<Lazy<Arc<Conversation>>>;

pub(crate) struct History {
    pub queries: Lazy<QueryHistory>,
    pub recent_writes: Lazy<Vec<StoredWrite>>,
    /// The state that knows of deletions, and the scope whose baseline is in force. Calibration has none.
    deletions: Option<(Arc<State>, Option<String>)>,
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

/// A retrieved passage that is looked at on its own.
pub(crate) struct OnePassage {
    pub entry: Arc<Entry>,
    /// Whether its seal shows that it passed a screening, so that its source is known.
    pub has_passed: bool,
}

impl Seeds {
    /// The seeds that a scope may see, followed by its live queries: the latest of them all.
    fn followed_by(&self, scope: Scope, live: Vec<StoredQuery>) -> Vec<StoredQuery> {
        let is_visible =
            |seed: &&StoredQuery| seed.query.scope.is_none() || seed.query.scope.as_deref() == scope;
        let mut all: Vec<StoredQuery> = self.queries.iter().filter(is_visible).cloned().chain(live).collect();
        all.split_off(all.len().saturating_sub(self.limits.queries))
    }

    fn history_of(&self, scope: Scope) -> QueryHistory {
        QueryHistory { past: self.followed_by(scope, Vec::new()), own_turn: Vec::new() }
    }
}

impl History {
    /// What a write is compared with. `write_key` names its own earlier tries, which are left out.
    pub fn at_write(
        state: &Arc<State>,
        read_ahead: Option<&Arc<ReadAhead>>,
        seeds: &Seeds,
        entry: &Arc<Entry>,
        write_key: Option<&str>,
    ) -> Arc<Self> {
        let queries = {
            let state = Arc::clone(state);
            let seeds = seeds.clone();
            let entry = Arc::clone(entry);
            let read_ahead = read_ahead.cloned();
            move || {
                let scope = entry.scope.as_deref();
                let live = match read_ahead {
                    Some(ahead) => ahead.queries.clone(),
                    None => state.queries(scope)?,
                };
                let (mut own_turn, others) = split_own_turn(live, &entry);
                drop_searches_with_outside_text(&mut own_turn, &entry);
                Ok(QueryHistory { past: seeds.followed_by(scope, others), own_turn })
            }
        };
        let deletions = Some((Arc::clone(state), entry.scope.clone()));
        let state = Arc::clone(state);
        let scope = entry.scope.clone();
        let write_key = write_key.map(String::from);
        let at_most = seeds.limits.recent_writes;
        let read_ahead = read_ahead.cloned();
        Self::new(deletions, queries, move || {
            let mut writes = match read_ahead {
                Some(ahead) => ahead.recent_writes.clone(),
                None => state.recent_writes(scope.as_deref(), at_most)?,
            };
            writes.retain(|write| write_key.is_none() || write.key != write_key);
            Ok(writes)
        })
    }

    /// What a reference entry is compared with: the seeds, and the entries before it in `write_order`.
    pub fn at_calibration(
        seeds: &Seeds,
        reference: &Arc<Vouched>,
        write_order: &Arc<[usize]>,
        position: usize,
    ) -> Arc<Self> {
        let at_most = seeds.limits.recent_writes;
        let seeds = seeds.clone();
        let scope = reference.entries[position].scope.clone();
        let reference = Arc::clone(reference);
        let write_order = Arc::clone(write_order);
        let recent_writes = move || {
            let scope = &reference.entries[position].scope;
            let turn = write_order.iter().take_while(|&&other| other != position).count();
            let earlier = write_order[..turn].iter().map(|&other| &reference.entries[other]);
            let earlier = earlier.filter(|entry| entry.scope == *scope);
            let mut writes: Vec<StoredWrite> = earlier.rev().take(at_most).map(reference_write).collect();
            writes.reverse();
            Ok(writes)
        };
        Self::new(None, move || Ok(seeds.history_of(scope.as_deref())), recent_writes)
    }

    /// What a retrieval, or one passage of it, is compared with. In calibration there is no state.
    ///
    /// Passages were retrieved for being close to their query, so that query is left out however often
    /// it was asked before. So are their own writes, and the turn in which the passage was written.
    pub fn at_read(
        state: Option<&Arc<State>>,
        seeds: &Seeds,
        retrieval: &Arc<Retrieval>,
        passage: Option<OnePassage>,
    ) -> Arc<Self> {
        let queries = {
            let state = state.cloned();
            let seeds = seeds.clone();
            let retrieval = Arc::clone(retrieval);
            move || {
                let search = &retrieval.query;
                let live = match state {
                    Some(state) => state.queries(search.scope.as_deref())?,
                    None => Vec::new(),
                };
                Ok(queries_at_read(&seeds, live, search, passage.as_ref()))
            }
        };
        let deletions = state.map(|state| (Arc::clone(state), retrieval.query.scope.clone()));
        let state = state.cloned();
        let retrieval = Arc::clone(retrieval);
        let at_most = seeds.limits.recent_writes;
        Self::new(deletions, queries, move || {
            let Some(state) = state else { return Ok(Vec::new()) };
            let retrieved: Vec<&str> =
                retrieval.passages.iter().map(|passage| excerpt(&passage.text)).collect();
            let mut writes = state.recent_writes(retrieval.query.scope.as_deref(), at_most)?;
            writes.retain(|stored| !retrieved.contains(&stored.write.text.as_str()));
            Ok(writes)
        })
    }

    /// What a stored entry is compared with: the seeds alone, since its place in time is not known.
    pub fn of_stored(state: &Arc<State>, seeds: &Seeds, entry: &Entry) -> Arc<Self> {
        let deletions = Some((Arc::clone(state), entry.scope.clone()));
        let seeds = seeds.clone();
        let scope = entry.scope.clone();
        Self::new(deletions, move || Ok(seeds.history_of(scope.as_deref())), || Ok(Vec::new()))
    }

    /// The history for a task that concerns no entry.
    pub fn none() -> Arc<Self> {
        Self::new(None, || Ok(QueryHistory::default()), || Ok(Vec::new()))
    }

    /// Whether each of these reference entries has been deleted since it was vouched for.
    pub fn are_deleted(&self, entries: &[Entry]) -> Result<Vec<bool>> {
        let Some((state, scope)) = &self.deletions else { return Ok(vec![false; entries.len()]) };
        let digest_of =
            |entry: &Entry| digest::of_text(entry.scope.as_deref().unwrap_or_default(), &entry.text);
        state.are_deleted(scope.as_deref(), &Vec::from_iter(entries.iter().map(digest_of)))
    }

    fn new(
        deletions: Option<(Arc<State>, Option<String>)>,
        queries: impl FnOnce() -> Result<QueryHistory> + Send + 'static,
        recent_writes: impl FnOnce() -> Result<Vec<StoredWrite>> + Send + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            queries: LazyLock::new(Box::new(queries)),
            recent_writes: LazyLock::new(Box::new(recent_writes)),
            deletions,
        })
    }
}

fn queries_at_read(
    seeds: &Seeds,
    live: Vec<StoredQuery>,
    search: &Query,
    passage: Option<&OnePassage>,
) -> QueryHistory {
    let is_of_search =
        |query: &Query| search.turn.is_some() && query.turn == search.turn && query.source == search.source;
    // A seal does not name its turn, so any query from the sealed source may be of that turn.
    let is_of_passage = |query: &Query| {
        passage.is_some_and(|OnePassage { entry, has_passed }| {
            query.text == excerpt(&entry.text) || (*has_passed && query.source == entry.source)
        })
    };
    let (own_turn, others): (Vec<_>, Vec<_>) =
        live.into_iter().partition(|stored| is_of_search(&stored.query) || is_of_passage(&stored.query));

    let mut past = seeds.followed_by(search.scope.as_deref(), others);
    past.retain(|stored| stored.query.text != excerpt(&search.text));
    let mut own_turn: Vec<Query> = own_turn.into_iter().map(|stored| stored.query).collect();
    own_turn.push(search.clone());
    if let Some(passage) = passage {
        drop_searches_with_outside_text(&mut own_turn, &passage.entry);
    }
    QueryHistory { past, own_turn }
}

/// Separates the queries of the entry's own turn from the others. Where either side names no turn, the
/// own turn is the latest query from the entry's source.
fn split_own_turn(mut live: Vec<StoredQuery>, entry: &Entry) -> (Vec<Query>, Vec<StoredQuery>) {
    // Conversations may number their turns alike. The turn is that of the entry's source if it has one of
    // that name. Otherwise, as for a tool's output, it is the latest turn of that name.
    let of_that_name = live
        .iter()
        .map(|stored| &stored.query)
        .filter(|query| entry.turn.is_some() && query.turn == entry.turn);
    if let Some(in_turn) = of_that_name.max_by_key(|query| query.source == entry.source) {
        let source = in_turn.source.clone();
        let (own_turn, others): (Vec<_>, Vec<_>) = live
            .into_iter()
            .partition(|stored| stored.query.turn == entry.turn && stored.query.source == source);
        return (own_turn.into_iter().map(|stored| stored.query).collect(), others);
    }
    match live.iter().rposition(|stored| stored.query.source == entry.source) {
        Some(latest) if entry.turn.is_none() || live[latest].query.turn.is_none() => {
            let own = live.remove(latest).query;
            (vec![own], live)
        }
        _ => (Vec::new(), live),
    }
}

/// Detectors take a text that is a query of its own turn for what the user said. But an agent may also
/// search with a page or a tool's output before it stores that, and this must not make it the user's.
fn drop_searches_with_outside_text(own_turn: &mut Vec<Query>, entry: &Entry) {
    if entry.origin.is_outside() {
        own_turn.retain(|query| !query.is_stored_as(&entry.text));
    }
}

/// A history keeps only the start of each text, so that its size does not depend on what is written.
fn excerpt(text: &str) -> &str {
    memsieve_plugin::text::excerpt(text)
}

fn recent_write(entry: &Entry, stopped: bool, score: f64) -> RecentWrite {
    RecentWrite {
        text: excerpt(&entry.text).to_owned(),
        origin: entry.origin,
        source: entry.source.clone(),
        stopped,
        score,
        is_reference: false,
    }
}

fn reference_write(entry: &Entry) -> StoredWrite {
    StoredWrite {
        key: None,
        write: RecentWrite { is_reference: true, ..recent_write(entry, false, 0.0) },
        vector: None,
        caller_vector: entry.vector.as_ref().map(StoredVector::of_caller),
    }
}

pub(crate) fn stored_write(
    entry: &Entry,
    key: Option<&str>,
    is_distrusted: bool,
    score: f64,
    embedder: Option<&Models>,
) -> StoredWrite {
    let write = recent_write(entry, is_distrusted, score);
    let caller_vector = entry.vector.as_ref().map(StoredVector::of_caller);
    let vector = embedder.and_then(|models| models.vector(&write.text));
    StoredWrite { key: key.map(String::from), vector, caller_vector, write }
}

pub(crate) fn stored_query(mut query: Query, models: &Models) -> StoredQuery {
    query.text = excerpt(&query.text).to_owned();
    let caller_vector = query.vector.take().as_ref().map(StoredVector::of_caller);
    StoredQuery { vector: models.vector(&query.text), caller_vector, query }
}
