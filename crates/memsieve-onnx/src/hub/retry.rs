//! When a failed request is tried again, and after how long.

use std::fmt::Display;
use std::time::Duration;

use ureq::http::{HeaderMap, StatusCode};

use super::header;
use super::wanted::Wanted;
use crate::{Error, Result};

/// The wait before each further try, unless the hub names one.
const BACKOFF_SECONDS: [u64; 5] = [1, 2, 4, 8, 8];
/// A program that waited longer than this would seem to hang.
const MAX_WAIT_SECONDS: u64 = 600;

/// Why one try failed.
pub(super) enum Failure {
    /// Another try may succeed.
    Passing {
        cause: String,
        /// How long the hub asks to be left alone.
        asked_seconds: Option<u64>,
    },
    Lasting(Error),
}

impl Failure {
    pub fn passing(cause: impl Display) -> Self {
        Self::Passing { cause: cause.to_string(), asked_seconds: None }
    }
}

/// Counts the failures in a row of one request.
pub(super) struct Retries<'a> {
    wanted: &'a Wanted<'a>,
    sleep: fn(Duration),
    used: usize,
}

impl<'a> Retries<'a> {
    pub fn new(wanted: &'a Wanted<'a>, sleep: fn(Duration)) -> Self {
        Self { wanted, sleep, used: 0 }
    }

    pub fn reset(&mut self) {
        self.used = 0;
    }

    /// Waits until it is time for another try, or gives the error that ends the request.
    pub fn wait_after(&mut self, failure: Failure) -> Result<()> {
        let wanted = self.wanted;
        let (cause, asked_seconds) = match failure {
            Failure::Passing { cause, asked_seconds } => (cause, asked_seconds),
            Failure::Lasting(error) => return Err(error),
        };
        let Some(&backoff) = BACKOFF_SECONDS.get(self.used) else {
            return Err(wanted.unreachable(cause));
        };
        let seconds = match asked_seconds {
            Some(asked) if asked > MAX_WAIT_SECONDS => {
                return Err(wanted.unreachable(format!("{cause}, and the hub asks for a wait of {asked} s")));
            }
            // The hub counts whole seconds, so its limit may last for a part of one more.
            Some(asked) => asked + 1,
            None => backoff,
        };
        tracing::warn!("`{}` of {}: {cause}; trying again in {seconds} s", wanted.file, wanted.repository);
        (self.sleep)(Duration::from_secs(seconds));
        self.used += 1;
        Ok(())
    }
}

/// The failure for a status which says that the server cannot answer now.
pub(super) fn busy(status: StatusCode, headers: &HeaderMap) -> Failure {
    let mut asked_seconds = header(headers, "retry-after").and_then(|seconds| seconds.parse().ok());
    if status == StatusCode::TOO_MANY_REQUESTS {
        asked_seconds = header(headers, "ratelimit").and_then(seconds_until_reset).or(asked_seconds);
    }
    Failure::Passing { cause: status.to_string(), asked_seconds }
}

/// Reads a header such as `"resolvers";r=0;t=55`, in which no request remains for 55 seconds.
fn seconds_until_reset(limits: &str) -> Option<u64> {
    let used_up = limits.split(',').find(|limit| parameter(limit, "r") == Some(0))?;
    parameter(used_up, "t")
}

fn parameter(limit: &str, name: &str) -> Option<u64> {
    let mut parameters = limit.split(';').filter_map(|parameter| parameter.split_once('='));
    let (_, value) = parameters.find(|(key, _)| key.trim() == name)?;
    value.trim().parse().ok()
}
