//! Undoing what was let in: listing a source's writes, revoking seals, and erasing a scope.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::Review;
use crate::baseline::Baseline;
use crate::error::{Error, Result};
use crate::held::{HeldEntry, HeldStatus};
use crate::revocation::Revocation;
use crate::selection::Selection;
use crate::state::{LoggedDecision, Matching, Order};

/// A write that reached its store.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Admitted {
    /// The id that it was written with, or delivered under.
    pub id: Option<String>,
    /// When.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub at: Timestamp,
    /// Its scope.
    pub scope: Option<String>,
    /// Its source.
    pub source: Option<String>,
    /// Its store.
    pub destination: Option<String>,
    /// Its verdict's score.
    pub score: f64,
}

/// The result of [`Review::erase`] and of [`Review::forget`].
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Erasure {
    /// How many records were deleted, or lost their text.
    pub records: usize,
    /// Whether a baseline that stays may have been made with some of the text. It holds parts of that
    /// until you calibrate again.
    pub is_in_baseline: bool,
}

impl Admitted {
    /// An id that a later write has taken holds other text, which must not be deleted. So it is left out.
    fn at_once(decision: LoggedDecision) -> Option<Self> {
        let LoggedDecision { at, scope, source, destination, verdict, is_replaced, .. } = decision;
        if verdict.held.is_some() || !verdict.is_admitted() || is_replaced {
            return None;
        }
        Some(Self { id: verdict.id, at, scope, source, destination, score: verdict.score })
    }

    fn from_queue(held: HeldEntry) -> Option<Self> {
        if held.is_replaced {
            return None;
        }
        Some(Self {
            id: held.stored_id(),
            at: held.since,
            scope: held.entry.scope,
            source: held.entry.source,
            destination: held.entry.destination,
            score: held.verdict.score,
        })
    }
}

impl Review {
    /// The selected writes that were admitted, newest first, and then those that were let through
    /// later. It goes as far back as the log's retention, and leaves out ids that were
    /// [forgotten](Self::forget) or that a later write has taken.
    pub fn look_back(&self, selection: &Selection) -> impl Iterator<Item = Result<Admitted>> {
        self.admitted(selection.clone(), Matching::Record, None)
    }

    /// The same for the writes that a revocation covers. These are the ids to delete.
    pub fn revoked_writes(&self, revocation: &Revocation) -> impl Iterator<Item = Result<Admitted>> {
        self.admitted(revocation.reach(), Matching::AnyAdmission, Some(revocation.extent.last_decision + 1))
    }

    fn admitted(
        &self,
        selection: Selection,
        matching: Matching,
        before: Option<i64>,
    ) -> impl Iterator<Item = Result<Admitted>> {
        let logged = self.log_by(selection.clone(), matching, before);
        let let_through = self.select_by(
            &[HeldStatus::Approved, HeldStatus::Released],
            selection,
            matching,
            Order::OldestFirst,
            None,
        );
        let at_once = logged.map(|decision| decision.map(Admitted::at_once));
        let later = let_through.map(|held| held.map(Admitted::from_queue));
        at_once.chain(later).filter_map(Result::transpose)
    }

    /// Makes reads drop the entries that were admitted for a scope, a source or a stretch of time.
    /// Later writes are screened as usual. [`revoked_writes`](Self::revoked_writes) gives the ids to delete.
    pub fn revoke(&self, selection: &Selection) -> Result<Revocation> {
        let now = Timestamp::now();
        let revocation = self.state.add_revocation(Revocation::new(selection, now)?, now)?;
        tracing::info!(revocation = revocation.id, "revoked seals");
        Ok(revocation)
    }

    /// The revocations in force.
    pub fn revocations(&self) -> Result<Vec<Revocation>> {
        self.state.revocations()
    }

    /// Undoes a revocation.
    pub fn restore(&self, id: &str) -> Result<()> {
        if !self.state.remove_revocation(id, Timestamp::now())? {
            return Err(Error::NotFound(format!("no revocation has the id `{id}`")));
        }
        Ok(())
    }

    /// Deletes a scope's baseline, history, conversations, decisions, held entries, reviews and kept seals from memsieve's own state, for good.
    pub fn erase(&self, scope: &str) -> Result<Erasure> {
        if scope.is_empty() {
            return Err(Error::Input("name the scope to erase".into()));
        }
        let is_in_baseline = match self.state.baseline(None)? {
            Some(shared) => {
                Baseline::from_stored(&shared)?.scopes.is_none_or(|scopes| scopes.contains(scope))
            }
            None => false,
        };
        Ok(Erasure { records: self.state.erase(scope)?, is_in_baseline })
    }
}
