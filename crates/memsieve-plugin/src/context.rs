//! What the host hands to a detector with each entry. History is fetched only when it is asked for.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::boundary::protocol::Ask;
use crate::host::ask;
use crate::{
    Conversation, Entry, Error, Host, Lineage, Neighbourhood, Queries, RecentWrite, RecentWrites, Result,
    SealStatus,
};

/// The circumstances of one inspection.
///
/// Its history is that of the entry's scope. The baseline and the calibration queries may serve other
/// scopes too, so ask [`Entry::may_quote`] before quoting from them.
pub struct Context<'a, Baseline> {
    /// Models and keys.
    pub host: Host<'a>,
    /// When the entry is being screened.
    pub moment: Moment,
    /// What the host made of the entry's seal.
    pub seal: SealStatus,
    pub(crate) baseline: Option<&'a Baseline>,
}

impl<Baseline> Context<'_, Baseline> {
    /// What [`fit`](crate::Detector::fit) learned. Before calibration, `?` makes the detector sit out.
    pub fn baseline(&self) -> Result<&Baseline> {
        self.baseline.ok_or(Error::NotCalibrated)
    }

    /// The scope's query history.
    pub fn queries(&self) -> Result<Queries> {
        ask!(self.host, Ask::Queries, Queries)
    }

    /// The scope's latest writes, stopped ones too, without the entry itself.
    pub fn recent_writes(&self) -> Result<RecentWrites> {
        ask!(self.host, Ask::RecentWrites, RecentWrites)
    }

    /// The same writes with no vectors. If no detector asks for those, the host need not embed every write.
    pub fn recent_writes_without_vectors(&self) -> Result<Vec<RecentWrite>> {
        ask!(self.host, Ask::RecentWritesWithoutVectors, Writes)
    }

    /// Whether each of these reference entries has been deleted since calibration. Give each its `scope`, and its
    /// text or the [excerpt](crate::text::excerpt) of that.
    ///
    /// A detector whose baseline keeps texts must ask before it compares an entry with one, or quotes one.
    pub fn are_deleted(&self, reference_entries: Vec<Entry>) -> Result<Vec<bool>> {
        ask!(self.host, Ask::AreDeleted(reference_entries), Flags)
    }

    /// The entry's place among the others of its scope, and the trusted answers that bear on it.
    ///
    /// Only an audit knows this. Declare [`Need::Neighbourhood`](crate::Need::Neighbourhood) to ask for it.
    pub fn neighbourhood(&self) -> Result<Neighbourhood> {
        ask!(self.host, Ask::Neighbourhood, Neighbourhood)
    }

    /// What the model had seen before this write, read or call. It is empty if the caller named no conversation.
    pub fn conversation(&self) -> Result<Arc<Conversation>> {
        ask!(self.host, Ask::Conversation, Conversation)
    }

    /// What the host has worked out about this write or call from its conversation.
    pub fn lineage(&self) -> Result<Lineage> {
        ask!(self.host, Ask::Lineage, Lineage)
    }
}

/// When an entry or a call is screened.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Moment {
    /// Before an entry is stored, or as it is observed.
    Write,
    /// After it is retrieved.
    Read,
    /// In a sweep of the whole store.
    Audit,
    /// Before the agent makes a tool call.
    Act,
}
