//! What memsieve remembers, behind one trait. Each method is atomic, also between processes.

mod held;
mod sqlite;

use jiff::Timestamp;
use memsieve_plugin::{Entry, Origin, Query, RecentWrite};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

pub use self::held::{HeldEntry, HeldStatus};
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

    /// Notes what a scope was shown, and forgets what was last shown before `forget_before`.
    fn add_recalls(
        &self,
        scope: Scope,
        recalls: &[Recall],
        at: Timestamp,
        forget_before: Timestamp,
    ) -> Result<()>;
    /// Each standing with which the text of this digest was shown since then.
    fn recalled(&self, scope: Scope, digest: &str, since: Timestamp) -> Result<Vec<Standing>>;

    fn earlier_verdict(&self, retry_key: &str) -> Result<Option<Verdict>>;
    /// Records all that follows from a verdict; a held entry is on disk when this returns.
    /// If the same retry key was committed meanwhile, it changes nothing and returns that verdict.
    fn commit(&self, commit: &Commit<'_>) -> Result<Option<Verdict>>;
    /// Notes that the entry has taken its id's place in its store, as [`commit`](Self::commit) does for an admitted one.
    fn supersede(&self, entry: &Entry) -> Result<()>;
    /// The latest decisions, oldest first.
    fn decisions(&self, limit: usize) -> Result<Vec<LoggedDecision>>;

    /// Held entries with one of these statuses, oldest first, starting after the one with id `after`.
    fn held(&self, statuses: &[HeldStatus], after: Option<&str>, limit: usize) -> Result<Vec<HeldEntry>>;
    fn held_entry(&self, id: &str) -> Result<Option<HeldEntry>>;
    /// Takes an entry that waits for none but these detectors and whose next screening is due, and
    /// postpones the one after that.
    fn claim_waiting(&self, now: Timestamp, detectors: &[&str]) -> Result<Option<HeldEntry>>;
    /// Some of the challenges whose time for an answer has passed.
    fn overdue_challenges(&self, now: Timestamp) -> Result<Vec<HeldEntry>>;
    /// Takes a destination's oldest approved entry that nobody else has taken, and keeps others
    /// from it until `until`.
    fn claim_approved(
        &self,
        destination: &str,
        now: Timestamp,
        until: Timestamp,
    ) -> Result<Option<HeldEntry>>;
    /// Stores an entry's next stage, if it still has the status `from`. Returns whether it did.
    ///
    /// Once its user has answered, the same write again is a new one, and no retry.
    fn advance(&self, held: &HeldEntry, from: HeldStatus, is_answer: bool) -> Result<bool>;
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
    /// The caller's own.
    #[serde(default)]
    pub supplied: Option<Vector>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StoredWrite {
    /// The same for a write and its retries. `None` for an entry with no id.
    pub key: Option<String>,
    pub write: RecentWrite,
    pub vector: Option<Vector>,
    /// The caller's own.
    #[serde(default)]
    pub supplied: Option<Vector>,
}

/// How far a text is trusted.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Standing {
    pub origin: Origin,
    /// Whether it is in the store only because its user confirmed it.
    pub is_confirmed: bool,
}

/// A passage that a read let through.
pub(crate) struct Recall {
    pub digest: String,
    pub standing: Standing,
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
    /// an earlier hold of the same write.
    pub hold: Option<HeldStatus>,
    pub screening: &'a str,
    /// The end of the time for an answer, if it is challenged.
    pub answer_by: Timestamp,
    /// Set for a second screening, which is dropped if the entry is no longer waiting for one.
    pub only_if_waiting: bool,
    pub max_recent_writes: usize,
    /// Decisions and resolved entries older than this are deleted.
    pub forget_before: Timestamp,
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
