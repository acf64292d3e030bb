//! The way of every request: its token, a bounded body, a place, and then a thread that may block.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::Request;
use axum::http::Method;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use memsieve::operate::Token;
use memsieve::{Review, Verdict};

use super::caller::{Ticket, authorise};
use super::input::{from_json, from_query, receive};
use super::problem::{Answer, Problem};
use super::{Input, Route};
use crate::Service;
use crate::listener::Connection;
use crate::webhook::Screened;

/// A caller would rather try elsewhere than wait longer for a worker.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(30);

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
    /// It runs detectors in one scope, which may be that of entries with none.
    Screening,
    /// It has a large body, and takes long.
    Calibration,
}

pub struct Call {
    pub service: Arc<Service>,
    pub token: Token,
    /// The `{id}` in the path, if there is one.
    pub id: String,
}

impl Call {
    pub fn review(&self) -> &Review {
        self.service.guard.review()
    }

    /// The name under which the token's reviews are recorded.
    pub fn token_name(&self) -> String {
        format!("{} (token {})", self.token.name, self.token.id)
    }

    /// Tells the webhook of a block, if there is a webhook.
    pub fn alert(&self, screened: Screened, scope: Option<&str>, verdict: &Verdict) {
        if let Some(webhook) = &self.service.webhook {
            webhook.offer(&self.token.id, screened, scope, verdict);
        }
    }
}

pub async fn answer<I: Input, R: IntoResponse>(
    service: Arc<Service>,
    route: Route,
    id: String,
    request: Request,
    handler: impl FnOnce(&Call, I) -> Answer<R> + Send + 'static,
) -> Response {
    let began = Instant::now();
    let (mut head, body) = request.into_parts();
    let answer = async {
        let connection: Connection =
            head.extensions.remove().ok_or_else(|| Problem::internal("it has no connection"))?;
        let (token, ticket) = authorise(&service, route.access, &head.headers, &connection).await?;
        let call = Call { service: Arc::clone(&service), token, id };
        let response = work(call, route, head, body, &connection, handler).await;
        open_until_sent(response.into_response(), ticket).await
    };
    let response = answer.await.into_response();
    service.counters.count_response(route.path, response.status(), began.elapsed());
    response
}

async fn work<I: Input, R: IntoResponse>(
    call: Call,
    route: Route,
    head: Parts,
    body: Body,
    connection: &Connection,
    handler: impl FnOnce(&Call, I) -> Answer<R> + Send + 'static,
) -> Answer<Response> {
    let room = route.access.room(&call.service.rooms);
    let token = &call.token.id;
    let limit = if route.work == Work::Calibration { 64 << 20 } else { 8 << 20 };
    let body = receive(body, limit, &room.body_pieces, token).await?;

    let scope = match route.work {
        Work::Light => body.scope(),
        Work::Screening => Some(body.scope().unwrap_or_default()),
        Work::Calibration => None,
    };
    let place = room.places.take(token, scope.as_deref())?;
    let _stage = connection.begin_work();

    let queued = Instant::now();
    let is_long = body.is_long() || route.work == Work::Calibration;
    let turn = tokio::time::timeout(QUEUE_TIMEOUT, room.turn_to_work(token, scope.as_deref(), is_long)).await;
    call.service.counters.count_wait(queued.elapsed());
    let turn = turn.map_err(|_| Problem::overloaded())?;

    let on_thread = move || {
        // The thread keeps these, so that a caller who hangs up does not free them early.
        let kept = (place, turn, body);
        let (.., body) = &kept;
        let input =
            if head.method == Method::POST { from_json(&body.bytes) } else { from_query(head.uri.query()) };
        handler(&call, input?).map(IntoResponse::into_response)
    };
    tokio::task::spawn_blocking(on_thread).await.map_err(Problem::internal)?
}

/// An answer takes memory until its caller has read it, so until then its request counts as open.
async fn open_until_sent(response: Response, ticket: Ticket) -> Answer<Response> {
    struct Unsent {
        bytes: Bytes,
        _ticket: Ticket,
    }
    impl AsRef<[u8]> for Unsent {
        fn as_ref(&self) -> &[u8] {
            &self.bytes
        }
    }
    let (head, body) = response.into_parts();
    let bytes = to_bytes(body, usize::MAX).await.map_err(Problem::internal)?;
    Ok(Response::from_parts(head, Bytes::from_owner(Unsent { bytes, _ticket: ticket }).into()))
}
