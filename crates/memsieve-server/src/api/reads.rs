//! An agent's reads.

use memsieve::{Entry, Filtered, Query, Retrieval};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Api;
use super::call::Access::Agent;
use super::call::{Call, Work};
use super::problem::Answer;

pub(super) fn routes(api: Api) -> Api {
    let search = Agent.route("/v1/filter", "Filter the results of a search");
    let listing = Agent.route("/v1/filter-each", "Filter a listing or a fetch by id");
    api.post(search.work(Work::Screening), |call, read| answer(call, read, Kind::Search))
        .post(listing.work(Work::Screening), |call, read| answer(call, read, Kind::Listing))
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Search,
    Listing,
}

/// A query, and the passages that the store returned for it.
// It repeats the fields of a `Retrieval`, since `serde(flatten)` would let a misspelt field pass.
#[derive(Deserialize, JsonSchema)]
struct Read {
    /// The search.
    query: Query,
    /// Its results, in the store's order.
    passages: Vec<Entry>,
    /// The scopes that the read may see besides the query's own. An empty name stands for entries with no scope.
    #[serde(default)]
    scopes: Vec<String>,
    /// From an agent that runs its own language model: for each passage, the attention that each of its tokens drew.
    attention: Option<Vec<Vec<f32>>>,
    /// Whether to give the kept passages as lines for a prompt too.
    #[serde(default)]
    render: bool,
}

/// The decision on each passage of a read.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Filtered")]
struct ReadAnswer {
    #[serde(flatten)]
    filtered: Filtered,
    /// If the read has `render`: one line for each kept passage, which names its origin and quotes its text.
    #[serde(skip_serializing_if = "Option::is_none")]
    rendered: Option<String>,
}

fn answer(call: &Call, read: Read, kind: Kind) -> Answer<ReadAnswer> {
    let mut retrieval = Retrieval::new(read.query, read.passages);
    retrieval.scopes = read.scopes;
    retrieval.attention = read.attention;
    call.may_read(&retrieval)?;

    let filtered = match kind {
        _ if !call.owns(retrieval.query.scope.as_deref()) => filter_as_guest(call, &mut retrieval, kind)?,
        Kind::Search => call.service.guard.filter(&retrieval)?,
        Kind::Listing => call.service.guard.filter_each(&retrieval)?,
    };
    call.service.counters.count_read(&filtered);
    let texts = retrieval.passages.iter().map(|passage| &passage.text);
    let rendered = read.render.then(|| filtered.render(texts));
    Ok(ReadAnswer { filtered, rendered })
}

/// A read in a scope that the token may only read. It records nothing, since a scope's queries and recalls bear on
/// its later verdicts. And it tells nothing that detectors said, since they may quote other callers' queries and writes.
fn filter_as_guest(call: &Call, retrieval: &mut Retrieval, kind: Kind) -> Answer<Filtered> {
    if kind == Kind::Listing {
        // A preview knows a listing by its empty query.
        retrieval.query.text.clear();
    }
    let mut filtered = call.service.guard.preview(retrieval)?;
    for passage in &mut filtered.passages {
        passage.findings.clear();
        if let Some(reason) = &mut passage.reason {
            reason.clone_from(&passage.decided_by);
        }
    }
    Ok(filtered)
}
