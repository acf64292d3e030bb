//! Withdrawing the seals of entries that were let in.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::digest;
use crate::error::{Error, Result};
use crate::seal::Admission;
use crate::selection::Selection;

/// Withdraws the seals that were issued to a scope, to a source or in a stretch of time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Revocation {
    /// By this it can be undone.
    pub id: String,
    /// The seals that it covers. `until` is always set.
    #[serde(flatten)]
    pub selection: Selection,
    #[serde(skip)]
    pub(crate) extent: Extent,
}

/// Where a revocation ends. The writers' clocks may be ahead, so a time alone cannot say that.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Extent {
    /// It covers only admissions of a lower revocation order.
    pub order: i64,
    /// Whether it covers all that was admitted before it, whatever time the writer gave that.
    pub is_open_ended: bool,
    /// The number of the last decision that was logged before it.
    pub last_decision: i64,
}

/// The revocations in force.
#[derive(Default)]
pub(crate) struct Revocations {
    /// This number rises whenever a revocation is made or undone.
    pub order: i64,
    pub all: Vec<Revocation>,
}

impl Revocation {
    /// The state gives it its order when it stores it.
    pub(crate) fn new(wanted: &Selection, now: Timestamp) -> Result<Self> {
        let refuse = |problem| Err(Error::Input(format!("a revocation {problem}")));
        let until = wanted.until.map_or(now, |until| until.min(now));
        if wanted.action.is_some() {
            return refuse("cannot select by action");
        }
        if wanted.scope.is_none() && wanted.source.is_none() && wanted.since.is_none() {
            return refuse("needs a scope, a source or a time to start from");
        }
        if wanted.since.is_some_and(|since| since > until) {
            return refuse("cannot start after its end, or in the future");
        }
        let selection = Selection { until: Some(until), ..wanted.clone() };
        let is_open_ended = until.as_second() == now.as_second();
        let id = digest::of_value(&(&selection, is_open_ended))[..12].to_owned();
        Ok(Self { id, selection, extent: Extent { is_open_ended, ..Extent::default() } })
    }

    /// What it selects among the writes that came before it.
    pub(crate) fn reach(&self) -> Selection {
        let until = if self.extent.is_open_ended { None } else { self.selection.until };
        Selection { until, ..self.selection.clone() }
    }

    /// Whether it covers an admission into this scope.
    pub(crate) fn covers(&self, scope: Option<&str>, admission: &Admission) -> bool {
        let Selection { since, until, .. } = self.selection;
        let second = admission.at.as_second();
        let is_after_start = since.is_none_or(|since| since.as_second() <= second);
        let is_before_end =
            self.extent.is_open_ended || until.is_none_or(|until| second <= until.as_second());
        admission.revocation_order < self.extent.order
            && is_after_start
            && is_before_end
            && self.selection.matches_labels(scope, admission.source.as_deref())
    }

    /// Whether it covers a stored entry of unknown age. Only the revocation of a source for all time does.
    pub(crate) fn covers_unsealed(&self, scope: Option<&str>, source: Option<&str>) -> bool {
        let Selection { source: revoked_source, since, .. } = &self.selection;
        revoked_source.is_some() && since.is_none() && self.selection.matches_labels(scope, source)
    }
}
