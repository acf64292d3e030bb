//! What memsieve remembers, behind one trait. Each method is atomic, also between processes.

mod sqlite;

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use memsieve_plugin::{Entry, Origin, Query, RecentWrite};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

pub(crate) use self::sqlite::Sqlite;
use crate::policy::schema::History;
use crate::{Result, SealKey, Verdict};

/// Entries and queries with no scope share one, which is `None` throughout.
pub(crate) type Scope<'a> = Option<&'a str>;

pub(crate) trait State: Send + Sync {
    /// Whether it outlives the process.
    fn is_lasting(&self) -> bool;

    /// The seal keys, oldest first. There is at least one.
    fn keys(&self) -> Result<Vec<SealKey>>;
    fn add_key(&self, key: &SealKey) -> Result<()>;

    /// The id of the scope's own baseline, or else of the deployment's.
    fn baseline_id(&self, scope: Scope) -> Result<Option<String>>;
    /// The same baseline's id and bytes.
    fn baseline(&self, scope: Scope) -> Result<Option<(String, Vec<u8>)>>;
    /// The scopes that have a baseline of their own; `None` is the deployment.
    fn calibrated_scopes(&self) -> Result<Vec<Option<String>>>;
    fn put_baselines(&self, baselines: &[StoredBaseline]) -> Result<()>;

    /// The scope's live queries, oldest first.
    fn queries(&self, scope: Scope) -> Result<Vec<StoredQuery>>;
    /// Adds a query in place of the same text from the same source, and drops the oldest beyond the limits.
    fn add_query(&self, query: &StoredQuery, limits: History) -> Result<()>;
    /// The scope's recent writes, oldest first.
    fn recent_writes(&self, scope: Scope) -> Result<Vec<StoredWrite>>;

    fn earlier_verdict(&self, retry_key: &str) -> Result<Option<Verdict>>;
    /// Records all that follows from a verdict; a held entry is on disk when this returns.
    /// If the same retry key was committed meanwhile, it changes nothing and returns that verdict.
    fn commit(&self, commit: &Commit<'_>) -> Result<Option<Verdict>>;
    /// The latest decisions, oldest first.
    fn decisions(&self, limit: usize) -> Result<Vec<LoggedDecision>>;

    /// Held entries with one of these statuses, oldest first, starting after the one with id `after`.
    fn held(&self, statuses: &[HeldStatus], after: Option<&str>, limit: usize) -> Result<Vec<HeldEntry>>;
    fn held_entry(&self, id: &str) -> Result<Option<HeldEntry>>;
    /// Takes an entry that waits for none but these detectors and whose next screening is due, and
    /// postpones the one after that.
    fn claim_waiting(&self, now: Timestamp, detectors: &[&str]) -> Result<Option<HeldEntry>>;
    /// Stores an entry's resolution, unless it is already resolved. Returns whether it did.
    fn resolve(&self, resolved: &HeldEntry) -> Result<bool>;
}

pub(crate) struct StoredBaseline {
    pub scope: Option<String>,
    pub id: String,
    pub bytes: Vec<u8>,
}

/// An embedding, with the encoder that made it, so that two spaces are never mixed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Vector {
    pub encoder: String,
    /// One row.
    #[serde(with = "memsieve_plugin::vectors")]
    pub values: Array2<f32>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StoredQuery {
    pub query: Query,
    pub vector: Option<Vector>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StoredWrite {
    /// The same for a write and its retries. `None` for an entry with no id.
    pub key: Option<String>,
    pub write: RecentWrite,
    pub vector: Option<Vector>,
}

/// All that one verdict changes.
pub(crate) struct Commit<'a> {
    pub at: Timestamp,
    pub entry: &'a Entry,
    pub verdict: &'a Verdict,
    /// Set if a retry should get this verdict again.
    pub retry_key: Option<&'a str>,
    pub recent: Option<StoredWrite>,
    pub held_id: &'a str,
    /// The entry's status in the held queue. `None` means that the caller stores it, which settles
    /// an earlier hold that was only for a detector's failure.
    pub hold: Option<HeldStatus>,
    /// Set for a second screening, which is dropped if the entry is no longer waiting for one.
    pub only_if_waiting: bool,
    pub max_recent_writes: usize,
    /// Decisions and resolved entries older than this are deleted.
    pub forget_before: Timestamp,
}

/// Where a stopped entry stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum HeldStatus {
    /// The policy stopped it, and a person decides.
    Held,
    /// A detector failed on it. It is screened again once the detectors work.
    Waiting,
    /// It passed that second screening, and waits to be released into the store.
    Cleared,
    /// It was handed out to be stored.
    Released,
    /// It was rejected, and the queue no longer has its text.
    Discarded,
}

impl HeldStatus {
    /// The statuses of entries that still need something done. These are kept for ever.
    pub const OPEN: [Self; 3] = [Self::Held, Self::Waiting, Self::Cleared];
    /// Every status.
    pub const ALL: [Self; 5] = [Self::Held, Self::Waiting, Self::Cleared, Self::Released, Self::Discarded];

    /// The name used in output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Held => "held",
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
        known.ok_or("use held, waiting, cleared, released or discarded")
    }
}

/// A stopped entry.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct HeldEntry {
    /// Its id in the queue.
    pub id: String,
    /// Where it stands.
    pub status: HeldStatus,
    /// When it got that status.
    pub since: Timestamp,
    /// The entry as it was written; once released, with its new seal.
    pub entry: Entry,
    /// Its latest verdict.
    pub verdict: Verdict,
}

/// A line of the decision log. The entry's text is not in it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LoggedDecision {
    /// When it was made.
    pub at: Timestamp,
    /// The entry's scope.
    pub scope: Option<String>,
    /// The entry's origin.
    pub origin: Origin,
    /// The entry's source.
    pub source: Option<String>,
    /// The verdict.
    pub verdict: Verdict,
}
