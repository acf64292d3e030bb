//! The decision log.

use std::time::Duration;

use jiff::Timestamp;

use super::Review;
use super::paging::paged;
use crate::error::Result;
use crate::selection::Selection;
use crate::state::{Activity, LoggedDecision, Matching};

impl Review {
    /// The latest decisions, oldest first.
    pub fn decisions(&self, limit: usize) -> Result<Vec<LoggedDecision>> {
        Ok(self
            .state
            .decisions(&Selection::default(), Matching::Record, None, limit)?
            .into_iter()
            .rev()
            .collect())
    }

    /// The selected decisions whose number is below `before`, newest first, read a few at a time.
    pub fn log(
        &self,
        selection: Selection,
        before: Option<i64>,
    ) -> impl Iterator<Item = Result<LoggedDecision>> {
        self.log_by(selection, Matching::Record, before)
    }

    pub(super) fn log_by(
        &self,
        selection: Selection,
        matching: Matching,
        before: Option<i64>,
    ) -> impl Iterator<Item = Result<LoggedDecision>> {
        paged(move |last: Option<&LoggedDecision>| {
            self.state.decisions(&selection, matching, last.map(|last| last.number).or(before), 256)
        })
    }

    /// The share of the `latest` writes that score above nine in ten reference entries, leaving out those before
    /// `since`. It is `None` if none of them had a baseline.
    pub fn drift(&self, since: Timestamp, latest: usize) -> Result<Option<f64>> {
        self.state.drift(since, latest)
    }

    /// The selected decisions, counted by stretches of time of this length. Empty ones are left out.
    pub fn activity(&self, selection: &Selection, step: Duration) -> Result<Vec<Activity>> {
        self.state.activity(selection, step.as_secs().clamp(1, u32::MAX.into()) as i64)
    }
}
