//! An operator's routes for the held queue.

use std::collections::BTreeMap;

use memsieve::operate::{HeldLabel, Order, ReviewRecord, Selection, Tally};
use memsieve::{Error, HeldEntry, HeldStatus};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::call::Access::Operator;
use super::call::Call;
use super::operator::page;
use super::problem::{Answer, Problem};
use super::{Api, Nothing};

const PREVIEW_BYTES: usize = 400;
const MAX_IDS: usize = 1000;

pub(super) fn routes(api: Api) -> Api {
    api.get(Operator.route("/v1/held", "List and count held entries"), list)
        .get(Operator.route("/v1/held-labels", "List the ids of many held entries, oldest first"), labels)
        .get(Operator.route("/v1/held/{id}", "Get one held entry, whole"), get)
        .post(Operator.route("/v1/release", "Let held entries through, and vouch for their texts"), release)
        .post(Operator.route("/v1/discard", "Reject held entries"), discard)
}

#[derive(Deserialize, JsonSchema)]
struct HeldQuery {
    /// One status, or several with commas between them. By default, those that a reviewer can still decide.
    status: Option<String>,
    /// By default `oldest-first`.
    order: Option<Order>,
    /// The id of the last entry of the page before.
    after: Option<String>,
    /// By default 50, and at most 255.
    limit: Option<u8>,
    #[serde(flatten)]
    selection: Selection,
}

#[derive(Serialize, JsonSchema)]
struct ReviewedEntry {
    #[serde(flatten)]
    held: HeldEntry,
    /// It changes if the entry is closed and then held again.
    arrival: i64,
    /// Who decided on it and when, oldest first.
    reviews: Vec<ReviewRecord>,
}

#[derive(Serialize, JsonSchema)]
struct Queue {
    /// Each with only the start of its text, in which secrets are masked, and without its context, vector, metadata and `replaces`.
    entries: Vec<ReviewedEntry>,
    /// Of the entries that match, on all pages.
    matching: Tally,
    /// Of the whole queue, by status.
    counts: BTreeMap<HeldStatus, usize>,
}

fn list(call: &Call, query: HeldQuery) -> Answer<Queue> {
    let review = call.review();
    let statuses = statuses_in(query.status.as_deref())?;
    let order = query.order.unwrap_or_default();
    let selected = review.select_in_order(&statuses, query.selection.clone(), order, query.after.as_deref());
    let previews = selected.take(page(query.limit)).map(|held| held.map(preview));
    let previews: Vec<HeldEntry> = previews.collect::<Result<_, _>>()?;
    let reviews = review.reviews_of(&Vec::from_iter(previews.iter().map(|held| held.id.as_str())))?;
    Ok(Queue {
        entries: previews.into_iter().map(|held| with_own_reviews(held, &reviews)).collect(),
        matching: review.tally(&statuses, &query.selection)?,
        counts: review.counts()?,
    })
}

fn get(call: &Call, Nothing {}: Nothing) -> Answer<ReviewedEntry> {
    let held = call.review().get(&call.id)?;
    Ok(with_own_reviews(held, &call.review().reviews_of(&[&call.id])?))
}

fn statuses_in(list: Option<&str>) -> Answer<Vec<HeldStatus>> {
    let Some(list) = list else { return Ok(HeldStatus::UNDECIDED.into()) };
    let status =
        |name: &str| name.parse().map_err(|help| Problem::bad(format!("`{name}` is no status; {help}")));
    list.split(',').map(status).collect()
}

fn preview(mut held: HeldEntry) -> HeldEntry {
    let entry = &mut held.entry;
    entry.text = memsieve::redact(&entry.text);
    entry.text.truncate(entry.text.floor_char_boundary(PREVIEW_BYTES));
    entry.context = None;
    entry.vector = None;
    entry.replaces = None;
    entry.metadata = serde_json::Value::Null;
    held
}

fn with_own_reviews(held: HeldEntry, reviews: &[ReviewRecord]) -> ReviewedEntry {
    let reviews = reviews.iter().filter(|review| review.held == held.id).cloned().collect();
    ReviewedEntry { arrival: held.arrival, held, reviews }
}

#[derive(Deserialize, JsonSchema)]
struct LabelQuery {
    /// One status, or several with commas between them. By default, those that a reviewer can still decide.
    status: Option<String>,
    /// The id of the last entry of the page before.
    after: Option<String>,
    /// By default 50, and at most 65,535.
    limit: Option<u16>,
    #[serde(flatten)]
    selection: Selection,
}

fn labels(call: &Call, query: LabelQuery) -> Answer<Vec<HeldLabel>> {
    let statuses = statuses_in(query.status.as_deref())?;
    let labels = call.review().labels(&statuses, query.selection, query.after.as_deref());
    Ok(labels.take(page(query.limit)).collect::<Result<_, _>>()?)
}

#[derive(Deserialize, JsonSchema)]
struct Ids {
    #[schemars(length(max = MAX_IDS))]
    ids: Vec<String>,
    /// The `arrival` that you saw, by id. An entry that has come again since then is left alone.
    #[serde(default)]
    arrivals: BTreeMap<String, i64>,
}

#[derive(Serialize, JsonSchema)]
struct Outcome {
    id: String,
    /// Why this one was not done. Of several callers, only one succeeds.
    error: Option<String>,
}

fn release(call: &Call, ids: Ids) -> Answer<Vec<Outcome>> {
    let review = call.review().as_reviewer(&call.token_name());
    each(ids, |id, arrival| match arrival {
        Some(arrival) => review.release_as_seen(id, arrival).map(drop),
        None => review.release(id).map(drop),
    })
}

fn discard(call: &Call, ids: Ids) -> Answer<Vec<Outcome>> {
    let review = call.review().as_reviewer(&call.token_name());
    each(ids, |id, arrival| match arrival {
        Some(arrival) => review.discard_as_seen(id, arrival),
        None => review.discard(id),
    })
}

fn each(
    Ids { ids, arrivals }: Ids,
    act: impl Fn(&str, Option<i64>) -> memsieve::Result<()>,
) -> Answer<Vec<Outcome>> {
    if ids.len() > MAX_IDS {
        return Err(Problem::bad(format!("{} ids are over the limit of {MAX_IDS}", ids.len())));
    }
    let outcome = |id: String| match act(&id, arrivals.get(&id).copied()) {
        Ok(()) => Ok(Outcome { id, error: None }),
        Err(Error::NotFound(why) | Error::Conflict(why)) => Ok(Outcome { id, error: Some(why) }),
        Err(error) => Err(error.into()),
    };
    ids.into_iter().map(outcome).collect()
}
