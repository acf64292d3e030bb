//! A stopped entry, and the stages of its life.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use memsieve_plugin::Entry;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Verdict;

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
    /// It was rejected, and the queue no longer has its text.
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

    /// Where an entry goes when it is let through.
    pub(crate) fn once_let_through(entry: &Entry) -> Self {
        if entry.destination.is_some() { Self::Approved } else { Self::Released }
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
    /// The id of the screening that gave that verdict.
    #[serde(skip)]
    pub(crate) screening: String,
    /// Whether a later write has since been stored under its id.
    #[serde(skip)]
    pub(crate) is_superseded: bool,
}
