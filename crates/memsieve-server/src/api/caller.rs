//! Who is calling. The state is asked each time, so that a revocation holds at once.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode, header};
use memsieve::operate::{Role, Token};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::call::Access;
use super::problem::{Answer, Problem};
use crate::Service;
use crate::listener::{Connection, Stage};
use crate::sharing::{Room, Rooms, Turn};

const STRANGERS_AT_ONCE: usize = 8;
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Callers {
    /// The tokens that were good when last used, by the hash of the secret. This gives no right. It only says whose
    /// share pays for the lookup, so that a flood of lookups delays no other token.
    known: Mutex<HashMap<[u8; 32], Token>>,
    /// All other lookups share these threads.
    strangers: Arc<Semaphore>,
}

/// A request that counts as one of its token's open ones.
pub struct Ticket {
    _open_request: OwnedSemaphorePermit,
    _stage: Stage,
}

impl Default for Callers {
    fn default() -> Self {
        Self { known: Mutex::default(), strangers: Arc::new(Semaphore::new(STRANGERS_AT_ONCE)) }
    }
}

impl Access {
    pub fn room(self, rooms: &Rooms) -> &Room {
        match self {
            Self::Any | Self::Agent => &rooms.agents,
            Self::Monitor => &rooms.monitors,
            Self::Operator => &rooms.operators,
        }
    }

    fn admits(self, role: &Role) -> bool {
        matches!(
            (self, role),
            (Self::Any, _)
                | (_, Role::Operator)
                | (Self::Agent, Role::Agent { .. })
                | (Self::Monitor, Role::Monitor)
        )
    }
}

pub async fn authorise(
    service: &Service,
    access: Access,
    headers: &HeaderMap,
    connection: &Connection,
) -> Answer<(Token, Ticket)> {
    let secret = secret_in(headers)?;
    let hash = Sha256::digest(secret).into();
    let room = access.room(&service.rooms);
    let ticket_for = |token: &Token| -> Answer<Ticket> {
        Ok(Ticket { _open_request: room.open_request(&token.id)?, _stage: connection.begin_request() })
    };

    let known = service.callers.known.lock().get(&hash).filter(|token| access.admits(&token.role)).cloned();
    let early_ticket = known.as_ref().map(ticket_for).transpose()?;
    let turn = turn_to_look_up(service, room, known.as_ref());
    let turn = tokio::time::timeout(LOOKUP_TIMEOUT, turn).await.map_err(|_| Problem::overloaded())?;
    let Some(token) = look_up(service, secret, turn).await? else {
        service.callers.known.lock().remove(&hash);
        return Err(Problem::no_token());
    };
    if !access.admits(&token.role) {
        return Err(Problem::forbidden("this token may not use this route"));
    }

    if let Some(ticket) = early_ticket {
        return Ok((token, ticket));
    }
    service.callers.known.lock().insert(hash, token.clone());
    let ticket = ticket_for(&token)?;
    Ok((token, ticket))
}

fn secret_in(headers: &HeaderMap) -> Answer<&str> {
    // Another origin has no way to send a token, since there are no cookies and no CORS. This is a second lock.
    if headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin" && site != "none") {
        return Err(Problem::forbidden("a page from another origin may not call this service"));
    }
    let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    match given {
        Some((scheme, secret)) if scheme.eq_ignore_ascii_case("bearer") => Ok(secret.trim()),
        _ => Err(Problem::no_token()),
    }
}

async fn turn_to_look_up(service: &Service, room: &Room, known: Option<&Token>) -> Turn {
    if let Some(token) = known {
        return room.turn_to_look_up(&token.id).await;
    }
    let mut turn = Turn::default();
    turn.wait_for(Arc::clone(&service.callers.strangers)).await;
    turn
}

async fn look_up(service: &Service, secret: &str, turn: Turn) -> Answer<Option<Token>> {
    let review = service.guard.review().clone();
    let secret = secret.to_owned();
    let lookup = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        review.token(&secret)
    });
    lookup.await.map_err(Problem::internal)?.map_err(|error| {
        tracing::error!("{error}");
        Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the state cannot be used now")
    })
}
