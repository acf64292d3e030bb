//! Undoing what was let in: listing a source's writes, revoking seals, and erasing a scope.

use std::time::Duration;

use jiff::Timestamp;
use memsieve_plugin::Entry;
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
        let admitted = |LoggedDecision { number, at, scope, source, destination, verdict, .. }| {
            let own = Admitted { id: verdict.id, at, scope, source, destination, score: verdict.score };
            self.unless_replaced(verdict.held.is_none().then_some(own), |latest, _| latest > number)
        };
        let let_through = |held: HeldEntry| {
            let id =
                if held.entry.destination.is_some() { Some(delivery::key_of(&held)) } else { held.entry.id };
            let Entry { scope, source, destination, .. } = held.entry;
            let own = Admitted { id, at: held.since, scope, source, destination, score: held.verdict.score };
            self.unless_replaced(Some(own), |_, at| at > held.since)
        };
        let later = self.select(&[HeldStatus::Approved, HeldStatus::Released], selection.clone(), None);
        let all = self.log(selection.clone(), None).map(move |decision| admitted(decision?));
        all.chain(later.map(move |held| let_through(held?))).filter_map(Result::transpose)
    }

    /// An id that a later write has taken in its store holds other text, which must not be deleted.
    fn unless_replaced(
        &self,
        write: Option<Admitted>,
        is_later: impl Fn(i64, Timestamp) -> bool,
    ) -> Result<Option<Admitted>> {
        let Some(Admitted { id: Some(id), destination: Some(store), scope, .. }) = &write else {
            return Ok(write);
        };
        let latest = self.state.latest_at(store, scope.as_deref(), id)?;
        Ok(write.filter(|_| !latest.is_some_and(|(number, at)| is_later(number, at))))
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
                // Seals count whole seconds, and a write made after this call must not be covered.
                if until.as_second() == now.as_second() {
                    std::thread::sleep(
                        Duration::from_secs(1)
                            - Duration::from_nanos(now.subsec_nanosecond().unsigned_abs().into()),
                    );
                }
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
