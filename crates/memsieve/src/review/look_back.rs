//! Undoing what was let in: listing a source's writes, revoking seals, and erasing a scope.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Review, delivery};
use crate::calibration::Baseline;
use crate::state::{LoggedDecision, Revocation, Selection};
use crate::{Error, HeldEntry, HeldStatus, Result, digest};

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

/// The result of [`Review::erase`].
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Erasure {
    /// How many records were deleted.
    pub records: usize,
    /// Whether the deployment's baseline was made with the scope's memories or queries. It holds
    /// parts of them until you calibrate again.
    pub is_in_baseline: bool,
}

impl Review {
    /// The selected writes that were admitted, newest first, and then those that were let through
    /// later. It goes as far back as the log's retention.
    pub fn look_back(&self, selection: &Selection) -> impl Iterator<Item = Result<Admitted>> {
        let admitted = |LoggedDecision { at, scope, source, destination, verdict, .. }| {
            verdict.held.is_none().then_some(Admitted {
                id: verdict.id,
                at,
                scope,
                source,
                destination,
                score: verdict.score,
            })
        };
        let let_through = |held: HeldEntry| Admitted {
            id: if held.entry.destination.is_some() { Some(delivery::key_of(&held)) } else { held.entry.id },
            at: held.since,
            scope: held.entry.scope,
            source: held.entry.source,
            destination: held.entry.destination,
            score: held.verdict.score,
        };
        let later = self.select(&[HeldStatus::Approved, HeldStatus::Released], selection.clone(), None);
        self.log(selection.clone(), None)
            .filter_map(move |decision| decision.map(admitted).transpose())
            .chain(later.map(move |held| held.map(let_through)))
    }

    /// Makes reads drop the entries that were sealed for a scope, a source or a stretch of time.
    /// Later writes are screened as usual. [`look_back`](Self::look_back) gives the ids to delete.
    pub fn revoke(&self, selection: &Selection) -> Result<Revocation> {
        let now = Timestamp::now();
        let until = selection.until.map_or(now, |until| until.min(now));
        let problem = match selection {
            Selection { action: Some(_), .. } => "cannot select by action",
            Selection { scope: None, source: None, since: None, .. } => {
                "needs a scope, a source or a time to start from"
            }
            Selection { since: Some(since), .. } if *since > until => {
                "cannot start after its end, or in the future"
            }
            _ => {
                let selection = Selection { until: Some(until), ..selection.clone() };
                let revocation = Revocation { id: digest::of_value(&selection)[..12].to_owned(), selection };
                self.state.add_revocation(&revocation)?;
                tracing::info!(revocation = revocation.id, "revoked seals");
                return Ok(revocation);
            }
        };
        Err(Error::Input(format!("a revocation {problem}")))
    }

    /// The revocations in force.
    pub fn revocations(&self) -> Result<Vec<Revocation>> {
        self.state.revocations()
    }

    /// Undoes a revocation.
    pub fn restore(&self, id: &str) -> Result<()> {
        let was_there = self.state.remove_revocation(id)?;
        was_there.then_some(()).ok_or_else(|| Error::NotFound(format!("no revocation has the id `{id}`")))
    }

    /// Deletes a scope's baseline, history, decisions and held entries from memsieve's own state, for good.
    pub fn erase(&self, scope: &str) -> Result<Erasure> {
        if scope.is_empty() {
            return Err(Error::Input("name the scope to erase".into()));
        }
        let shared = self.state.baseline(None)?.map(|(_, bytes)| Baseline::from_bytes(&bytes)).transpose()?;
        let is_in_baseline =
            shared.is_some_and(|shared| shared.scopes.is_none_or(|scopes| scopes.contains(scope)));
        Ok(Erasure { records: self.state.erase(scope)?, is_in_baseline })
    }
}
