//! Who decided on a held entry, and when.

use std::fmt;

use jiff::Timestamp;
use memsieve_plugin::Origin;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Event;
use crate::action::Action;

/// One decision on a held entry. The entry's text is not in it.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ReviewRecord {
    /// Later reviews have higher numbers.
    pub number: i64,
    /// When it was made.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub at: Timestamp,
    /// The entry's id in the queue.
    pub held: String,
    /// What was decided.
    pub outcome: ReviewOutcome,
    /// Who released or discarded the entry. A user's answer and an expiry name nobody.
    pub reviewer: Option<String>,
    /// The entry's scope.
    pub scope: Option<String>,
    /// The entry's origin.
    pub origin: Origin,
    /// The entry's source.
    pub source: Option<String>,
    /// The entry's own id.
    pub id: Option<String>,
    /// The action that had stopped the entry.
    pub action: Action,
}

/// What a review decided.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ReviewOutcome {
    /// A reviewer let the entry through.
    Released,
    /// A reviewer rejected it.
    Discarded,
    /// Its user said yes.
    Confirmed,
    /// Its user said no.
    Declined,
    /// Its user did not answer in time, so it waits for a reviewer.
    Expired,
}

impl ReviewOutcome {
    /// It is `None` for an event that is no review.
    pub(crate) fn of(event: Event) -> Option<Self> {
        match event {
            Event::ReleasedByReviewer => Some(Self::Released),
            Event::DiscardedByReviewer => Some(Self::Discarded),
            Event::ConfirmedByUser => Some(Self::Confirmed),
            Event::DeclinedByUser => Some(Self::Declined),
            Event::Expired => Some(Self::Expired),
            _ => None,
        }
    }

    /// The name used in output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Released => "released",
            Self::Discarded => "discarded",
            Self::Confirmed => "confirmed",
            Self::Declined => "declined",
            Self::Expired => "expired",
        }
    }
}

impl fmt::Display for ReviewRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outcome = self.outcome.name();
        match (&self.reviewer, self.outcome) {
            (Some(reviewer), _) => write!(f, "{outcome} by {reviewer}")?,
            (None, ReviewOutcome::Confirmed | ReviewOutcome::Declined) => write!(f, "{outcome} by its user")?,
            (None, _) => f.write_str(outcome)?,
        }
        write!(f, " at {}", self.at)
    }
}
