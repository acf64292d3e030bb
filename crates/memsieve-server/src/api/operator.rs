//! What only an operator's token can do, but for deciding on the held queue.

use std::time::Duration;

use axum::http::StatusCode;
use memsieve::operate::{Activity, Admitted, Erasure, ReviewRecord, Revocation, Selection};
use memsieve::report::{Calibration, LoggedDecision};
use memsieve::{Error, Reference};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::call::Access::Operator;
use super::call::{Call, Work};
use super::problem::{Answer, Problem};
use super::{Api, Nothing};

const MAX_LOOK_BACK: usize = 100_000;

pub(super) fn routes(api: Api) -> Api {
    api.post(
        Operator.route("/v1/calibrate", "Learn from trusted memories").work(Work::Calibration),
        calibrate,
    )
    .post(Operator.route("/v1/policy/reload", "Read the policy file again").work(Work::Calibration), reload)
    .get(
        Operator.route("/v1/reviewer", "Get the name that this token's reviews are recorded under"),
        reviewer,
    )
    .get(Operator.route("/v1/reviews", "List who decided on held entries, newest first"), reviews)
    .get(Operator.route("/v1/decisions", "List decisions, newest first"), decisions)
    .get(Operator.route("/v1/activity", "Count verdicts and drift over time"), activity)
    .get(Operator.route("/v1/look-back", "List the writes that were admitted"), look_back)
    .get(Operator.route("/v1/revocations", "List the revocations"), |call, Nothing {}| {
        Ok(call.review().revocations()?)
    })
    .post(Operator.route("/v1/revocations", "Make reads drop a source, scope or stretch of time"), revoke)
    .post(Operator.route("/v1/revocations/{id}/undo", "Undo a revocation"), undo)
    .post(Operator.route("/v1/erase", "Delete a scope's data from memsieve's state"), erase)
}

fn calibrate(call: &Call, reference: Reference) -> Answer<Calibration> {
    Ok(call.service.guard.calibrate(&reference)?)
}

#[derive(Deserialize, JsonSchema)]
struct Reload {
    /// New baselines are made from these. Otherwise a new or changed detector is fitted again from the old ones.
    #[serde(default)]
    references: Vec<Reference>,
}

fn reload(call: &Call, Reload { references }: Reload) -> Answer<Vec<Calibration>> {
    call.service.reload(&references).map_err(|error| match error {
        Error::State(_) => error.into(),
        _ => {
            Problem::new(StatusCode::UNPROCESSABLE_ENTITY, format!("the old policy stays in force: {error}"))
        }
    })
}

#[derive(Serialize, JsonSchema)]
struct Reviewer {
    name: String,
}

fn reviewer(call: &Call, Nothing {}: Nothing) -> Answer<Reviewer> {
    Ok(Reviewer { name: call.token_name() })
}

#[derive(Deserialize, JsonSchema)]
struct LogQuery {
    /// The `number` of the last one of the page before.
    before: Option<i64>,
    /// By default 50, and at most 255.
    limit: Option<u8>,
    #[serde(flatten)]
    selection: Selection,
}

fn decisions(call: &Call, query: LogQuery) -> Answer<Vec<LoggedDecision>> {
    Ok(call.review().log(query.selection, query.before).take(page(query.limit)).collect::<Result<_, _>>()?)
}

fn reviews(call: &Call, query: LogQuery) -> Answer<Vec<ReviewRecord>> {
    Ok(call
        .review()
        .reviews(query.selection, query.before)
        .take(page(query.limit))
        .collect::<Result<_, _>>()?)
}

#[derive(Deserialize, JsonSchema)]
struct ActivityQuery {
    /// The length of each stretch; by default 60.
    minutes: Option<u16>,
    #[serde(flatten)]
    selection: Selection,
}

fn activity(call: &Call, ActivityQuery { minutes, selection }: ActivityQuery) -> Answer<Vec<Activity>> {
    Ok(call.review().activity(&selection, Duration::from_mins(minutes.unwrap_or(60).max(1).into()))?)
}

#[derive(Deserialize, JsonSchema)]
struct LookBackQuery {
    /// By default 50.
    limit: Option<u16>,
    #[serde(flatten)]
    selection: Selection,
}

fn look_back(call: &Call, LookBackQuery { limit, selection }: LookBackQuery) -> Answer<Vec<Admitted>> {
    Ok(call.review().look_back(&selection).take(page(limit)).collect::<Result<_, _>>()?)
}

#[derive(Serialize, JsonSchema)]
struct Revoked {
    revocation: Revocation,
    /// The writes to delete from your store, as far back as the log goes.
    delete: Vec<Admitted>,
    /// False if there were over 100,000. `memsieve look-back` lists them all.
    is_complete: bool,
}

fn revoke(call: &Call, selection: Selection) -> Answer<Revoked> {
    let revocation = call.review().revoke(&selection)?;
    let mut covered = call.review().revoked_writes(&revocation);
    let delete = covered.by_ref().take(MAX_LOOK_BACK).collect::<Result<_, _>>()?;
    let is_complete = covered.next().is_none();
    Ok(Revoked { revocation: revocation.clone(), delete, is_complete })
}

fn undo(call: &Call, Nothing {}: Nothing) -> Answer<Nothing> {
    Ok(call.review().restore(&call.id).map(|()| Nothing {})?)
}

#[derive(Deserialize, JsonSchema)]
struct Erase {
    /// A `*` in it is no wildcard.
    scope: String,
}

fn erase(call: &Call, Erase { scope }: Erase) -> Answer<Erasure> {
    Ok(call.review().erase(&scope)?)
}

pub(super) fn page(limit: Option<impl Into<usize>>) -> usize {
    limit.map_or(50, Into::into)
}
