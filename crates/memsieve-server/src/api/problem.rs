//! Why a request got no answer. None of these is a verdict, so the caller stores and shows nothing.

use std::fmt::Display;

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use memsieve::Error;
use schemars::JsonSchema;
use serde::Serialize;

use crate::sharing::Refusal;

/// Only a reviewer, a user or a collector makes room in the held queue, so a quick retry is of no use.
const RETRY_AFTER_FULL_QUEUE: u16 = 60;

pub type Answer<T> = Result<T, Problem>;

/// Why there is no answer. Store nothing, and show nothing.
#[derive(Serialize, JsonSchema)]
pub struct Problem {
    #[serde(skip)]
    status: StatusCode,
    /// In seconds. It is sent with a 429 or a 503.
    #[serde(skip)]
    retry_after: u16,
    error: String,
}

impl Problem {
    pub fn new(status: StatusCode, error: impl Display) -> Self {
        Self { status, retry_after: 1, error: error.to_string() }
    }

    pub fn bad(error: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, error)
    }

    pub fn forbidden(error: impl Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, error)
    }

    pub fn no_token() -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "send a valid token, as `Authorization: Bearer TOKEN`")
    }

    pub fn overloaded() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the service is overloaded; try again")
    }

    pub fn internal(cause: impl Display) -> Self {
        tracing::error!("a request failed: {cause}");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "the request failed; see the service's log")
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Input(_) => StatusCode::BAD_REQUEST,
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Conflict(_) => StatusCode::CONFLICT,
            Error::QueueFull { .. } => {
                let problem = Self::new(StatusCode::TOO_MANY_REQUESTS, error);
                return Self { retry_after: RETRY_AFTER_FULL_QUEUE, ..problem };
            }
            Error::Policy(_) | Error::Detector { .. } => StatusCode::UNPROCESSABLE_ENTITY,
            _ => {
                tracing::error!("{error}");
                StatusCode::SERVICE_UNAVAILABLE
            }
        };
        Self::new(status, error)
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::OverShare => Self::new(
                StatusCode::TOO_MANY_REQUESTS,
                "this token, or this scope of it, has its share of the service; send fewer requests at once",
            ),
            Refusal::Full => Self::overloaded(),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Some((header::RETRY_AFTER, self.retry_after.into()))
            }
            _ => None,
        };
        let mut response = (self.status, Json(self)).into_response();
        response.headers_mut().extend(advice);
        response
    }
}
