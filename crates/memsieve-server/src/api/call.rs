//! The way of every request: token, a place in the queue, a bounded body, and then a thread that may block.

use std::sync::Arc;
use std::time::Duration;

use axum::body::to_bytes;
use axum::extract::Request;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use memsieve::Review;
use memsieve::operate::{Role, Token};
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;

use super::problem::{Answer, Problem};
use super::{Input, Route};
use crate::Service;

const BODY_TIMEOUT: Duration = Duration::from_secs(30);
/// A caller would rather try elsewhere than wait longer for a worker.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(30);
const LONG_BYTES: usize = 64 << 10;

/// Bounds the threads that callers with no token can occupy.
static LOOKUPS: Semaphore = Semaphore::const_new(8);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(5);

/// Which tokens a route takes. An operator's is good everywhere.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Any,
    Agent,
    Monitor,
    Operator,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    /// It only reads or changes the state.
    Light,
    /// It runs detectors, and waits for a worker.
    Screening,
    /// The same, with a large body.
    Calibration,
}

pub struct Call {
    pub service: Arc<Service>,
    pub role: Role,
    /// The token's name and id, under which its reviews are recorded.
    pub token_name: String,
    /// The `{id}` in the path, if there is one.
    pub id: String,
}

impl Call {
    pub fn review(&self) -> &Review {
        self.service.guard.review()
    }
}

pub async fn answer<I: Input, R: IntoResponse>(
    service: Arc<Service>,
    route: Route,
    id: String,
    request: Request,
    handler: impl FnOnce(&Call, I) -> Answer<R> + Send + 'static,
) -> Response {
    let (counters, (head, body)) = (Arc::clone(&service.counters), request.into_parts());
    let answer = async move {
        let token = authorise(&service, route.access, &head.headers).await?;
        let token_name = format!("{} (token {})", token.name, token.id);
        let place = Arc::clone(&service.places).try_acquire_owned().map_err(|_| Problem::overloaded())?;

        let limit = if route.work == Work::Calibration { 64 << 20 } else { 8 << 20 };
        let too_large =
            || Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {} MiB", limit >> 20));
        let body = tokio::time::timeout(BODY_TIMEOUT, to_bytes(body, limit)).await;
        let body = body.map_err(|_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly"))?;
        let body = body.map_err(|_| too_large())?;

        let worker = match route.work {
            Work::Light => None,
            _ => Some(tokio::time::timeout(QUEUE_TIMEOUT, worker_for(&service, body.len())).await),
        };
        let worker = worker.transpose().map_err(|_| Problem::overloaded())?;
        // The thread keeps both, so that a caller who hangs up does not free them early.
        let work = move || {
            let _held = (place, worker);
            let input =
                if head.method == Method::POST { from_json(&body) } else { from_query(head.uri.query()) };
            handler(&Call { service, role: token.role, token_name, id }, input?)
                .map(IntoResponse::into_response)
        };
        tokio::task::spawn_blocking(work).await.map_err(Problem::internal)?
    };
    let response = answer.await.unwrap_or_else(IntoResponse::into_response);
    counters.count_response(response.status());
    response
}

/// The permits to run detectors on a body of this size.
async fn worker_for(service: &Service, bytes: usize) -> impl Send + use<> {
    let long =
        if bytes > LONG_BYTES { Some(Arc::clone(&service.long_workers).acquire_owned().await) } else { None };
    (long, Arc::clone(&service.workers).acquire_owned().await)
}

/// A short read of the state, for a caller who is not yet known.
pub async fn look_up<T: Send + 'static>(
    read: impl FnOnce() -> memsieve::Result<T> + Send + 'static,
) -> Answer<T> {
    let turn =
        tokio::time::timeout(LOOKUP_TIMEOUT, LOOKUPS.acquire()).await.map_err(|_| Problem::overloaded())?;
    let read = tokio::task::spawn_blocking(move || (read(), drop(turn)).0).await;
    read.map_err(Problem::internal)?.map_err(|error| {
        tracing::error!("{error}");
        Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the state cannot be used now")
    })
}

async fn authorise(service: &Service, access: Access, headers: &HeaderMap) -> Answer<Token> {
    // Another origin has no way to send a token, since there are no cookies and no CORS. This is a second lock.
    if headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin" && site != "none") {
        return Err(Problem::forbidden("a page from another origin may not call this service"));
    }
    let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let (_, secret) =
        given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or_else(Problem::no_token)?;
    let (review, secret) = (service.guard.review().clone(), secret.trim().to_owned());
    let token = look_up(move || review.token(&secret)).await?.ok_or_else(Problem::no_token)?;
    match (access, &token.role) {
        (Access::Any, _)
        | (_, Role::Operator)
        | (Access::Agent, Role::Agent { .. })
        | (Access::Monitor, Role::Monitor) => Ok(token),
        _ => Err(Problem::forbidden("this token may not use this route")),
    }
}

/// An unknown parameter is refused, or a misspelt filter would select everything.
fn from_query<I: Input>(query: Option<&str>) -> Answer<I> {
    let (query, schema) = (query.unwrap_or_default(), schemars::schema_for!(I));
    let bad = |error| Problem::bad(format!("the query string: {error}"));
    let given: Vec<(String, String)> = serde_urlencoded::from_str(query).map_err(bad)?;
    let is_unknown = |name: &str| schema.get("properties").is_some_and(|known| known.get(name).is_none());
    match given.iter().find(|(name, _)| is_unknown(name)) {
        Some((name, _)) => Err(Problem::bad(format!("unknown parameter `{name}`"))),
        None => serde_urlencoded::from_str(query).map_err(bad),
    }
}

/// An unknown field is refused: a misspelt `scope` would otherwise mean no scope.
fn from_json<I: DeserializeOwned>(body: &[u8]) -> Answer<I> {
    let (mut json, mut unknown) =
        (serde_json::Deserializer::from_slice(if body.is_empty() { b"{}" } else { body }), None);
    let mut note = |path: serde_ignored::Path| _ = unknown.get_or_insert_with(|| path.to_string());
    let input = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(&mut json, &mut note));
    if let Some(field) = unknown {
        return Err(Problem::bad(format!("unknown field `{field}`")));
    }
    let input = input.map_err(Problem::bad)?;
    json.end().map(|()| input).map_err(Problem::bad)
}
