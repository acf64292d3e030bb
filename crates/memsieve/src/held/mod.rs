//! A stopped entry, and the stages of its life.

mod record;
mod transitions;

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use memsieve_plugin::Entry;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::record::{ReviewOutcome, ReviewRecord};
pub(crate) use self::transitions::{Event, Position, WaitsFor};
use crate::digest;
use crate::seal::{Admission, Clearance};
use crate::verdict::Verdict;

/// Where a stopped entry stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum HeldStatus {
    /// The policy stopped it, and a person decides.
    Held,
    /// Its user is asked to confirm it. With no answer in time, it becomes `Held`.
    Challenged,
    /// A detector failed on it. It is screened again once the detectors work.
    Waiting,
    /// It passed that second screening, and waits to be released into the store.
    Cleared,
    /// It was let through, and waits for its destination to collect it.
    Approved,
    /// It was handed out to be stored.
    Released,
    /// It was rejected, or its memory was deleted. The state no longer has its text.
    Discarded,
}

impl HeldStatus {
    /// The statuses of entries that still need something done. These are kept for ever.
    pub const OPEN: [Self; 5] = [Self::Held, Self::Challenged, Self::Waiting, Self::Cleared, Self::Approved];
    /// Those of them that a reviewer can still release or discard.
    pub const UNDECIDED: [Self; 4] = [Self::Held, Self::Challenged, Self::Waiting, Self::Cleared];
    /// Every status.
    pub const ALL: [Self; 7] = [
        Self::Held,
        Self::Challenged,
        Self::Waiting,
        Self::Cleared,
        Self::Approved,
        Self::Released,
        Self::Discarded,
    ];

    /// The name used in output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Challenged => "challenged",
            Self::Approved => "approved",
            Self::Waiting => "waiting",
            Self::Cleared => "cleared",
            Self::Released => "released",
            Self::Discarded => "discarded",
        }
    }
}

impl fmt::Display for HeldStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for HeldStatus {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let known = Self::ALL.into_iter().find(|status| status.name() == name);
        known.ok_or("use held, challenged, waiting, cleared, approved, released or discarded")
    }
}

/// A stopped entry.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct HeldEntry {
    /// Its id in the queue.
    pub id: String,
    /// Where it stands.
    pub status: HeldStatus,
    /// When it got that status.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub since: Timestamp,
    /// The entry as it was written; once released, with its new seal.
    pub entry: Entry,
    /// Its latest verdict.
    pub verdict: Verdict,
    /// An entry that was closed and is held again keeps its id, but gets a new number here. It is
    /// the microsecond at which it came, by its writer's clock.
    #[serde(skip)]
    pub arrival: i64,
    #[serde(skip)]
    pub(crate) grounds: Grounds,
    /// Whether a later write was stored under its id while it was held.
    #[serde(skip)]
    pub(crate) is_superseded: bool,
    /// Whether it reached its store, and a later write has since taken its place there.
    #[serde(skip)]
    pub(crate) is_replaced: bool,
}

/// What the queue keeps so that it can seal an entry later. This type is part of the state's format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Grounds {
    /// The clearance that the entry gets if its user confirms it.
    pub clearance: Clearance,
    /// Its first admission, if it came with a good seal.
    pub first_admission: Option<Admission>,
    pub ancestors: Vec<Admission>,
}

impl Default for Grounds {
    fn default() -> Self {
        Self { clearance: Clearance::passed_earlier(), first_admission: None, ancestors: Vec::new() }
    }
}

impl HeldEntry {
    /// The id under which it goes into its store.
    pub(crate) fn stored_id(&self) -> Option<String> {
        match self.entry.destination {
            Some(_) => Some(self.delivery_key()),
            None => self.entry.id.clone(),
        }
    }

    /// Its own id, unless it has none or a later write has taken that.
    pub(crate) fn delivery_key(&self) -> String {
        match &self.entry.id {
            Some(id) if !self.is_superseded => id.clone(),
            _ => uuid_of(&self.id),
        }
    }
}

/// Many vector stores take no other kind of id. This is version 8, whose bits are the maker's own.
fn uuid_of(held_id: &str) -> String {
    let hex = digest::of_bytes(held_id.as_bytes());
    format!("{}-{}-8{}-8{}-{}", &hex[..8], &hex[8..12], &hex[12..15], &hex[15..18], &hex[18..30])
}
