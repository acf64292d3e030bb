//! A request's input: its body, within the bounds on time and memory, and what that or its query string says.

use std::time::Duration;

use axum::body::Body;
use axum::http::StatusCode;
use http_body_util::BodyExt;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Input;
use super::problem::{Answer, Problem};
use crate::sharing::{Ledger, PIECE_BYTES, Place};

const BODY_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Received {
    pub bytes: Vec<u8>,
    /// A token pays for what has arrived, and not for what it announces.
    pieces: Vec<Place>,
}

pub async fn receive(mut body: Body, limit: usize, memory: &Ledger, token: &str) -> Answer<Received> {
    let whole = async {
        let mut received = Received::default();
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|_| Problem::bad("the body broke off"))?;
            let Some(data) = frame.data_ref() else { continue };
            let length = received.bytes.len() + data.len();
            if length > limit {
                let problem = format!("the body is over {} MiB", limit >> 20);
                return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, problem));
            }
            while (received.pieces.len() + 1) * PIECE_BYTES < length {
                received.pieces.push(memory.take(token, None)?);
            }
            received.bytes.extend_from_slice(data);
        }
        Ok(received)
    };
    let in_time = tokio::time::timeout(BODY_TIMEOUT, whole).await;
    in_time.map_err(|_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly"))?
}

impl Received {
    pub fn is_long(&self) -> bool {
        self.bytes.len() > PIECE_BYTES
    }

    /// The scope that the body or its query names. It only chooses a share, so a body that is wrong has none.
    pub fn scope(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Scoped {
            scope: Option<String>,
            query: Option<Box<Scoped>>,
        }
        let scoped: Scoped = serde_json::from_slice(&self.bytes).ok()?;
        let mut scope = scoped.scope.or_else(|| scoped.query?.scope)?;
        // Its copies in the ledgers are not paid for, so they must be short.
        scope.truncate(scope.floor_char_boundary(256));
        Some(scope)
    }
}

/// An unknown parameter is refused, or a misspelt filter would select everything.
pub fn from_query<I: Input>(query: Option<&str>) -> Answer<I> {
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
pub fn from_json<I: DeserializeOwned>(body: &[u8]) -> Answer<I> {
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
