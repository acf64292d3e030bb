//! Listing and counting held entries.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::Review;
use super::paging::paged;
use crate::error::Result;
use crate::held::{HeldEntry, HeldStatus};
use crate::selection::Selection;
use crate::state::{HeldLabel, Listing, Matching, Order, Tally};

impl Review {
    /// The entries with one of these statuses, oldest first, read a few at a time.
    pub fn list<'a>(&'a self, statuses: &'a [HeldStatus]) -> impl Iterator<Item = Result<HeldEntry>> + 'a {
        self.select(statuses, Selection::default(), None)
    }

    /// Those of them that are selected, starting after the one with the id `after`.
    pub fn select<'a>(
        &'a self,
        statuses: &'a [HeldStatus],
        selection: Selection,
        after: Option<&'a str>,
    ) -> impl Iterator<Item = Result<HeldEntry>> + 'a {
        self.select_in_order(statuses, selection, Order::OldestFirst, after)
    }

    /// The same, in either order.
    pub fn select_in_order<'a>(
        &'a self,
        statuses: &'a [HeldStatus],
        selection: Selection,
        order: Order,
        after: Option<&'a str>,
    ) -> impl Iterator<Item = Result<HeldEntry>> + 'a {
        self.select_by(statuses, selection, Matching::Record, order, after)
    }

    pub(super) fn select_by<'a>(
        &'a self,
        statuses: &'a [HeldStatus],
        selection: Selection,
        matching: Matching,
        order: Order,
        after: Option<&'a str>,
    ) -> impl Iterator<Item = Result<HeldEntry>> + 'a {
        paged(move |last: Option<&HeldEntry>| {
            self.expire_challenges()?;
            let listing = Listing { statuses, selection: &selection, matching, order };
            self.state.held(listing, last.map(|last| &*last.id).or(after), 32)
        })
    }

    /// How many entries have each status.
    pub fn counts(&self) -> Result<BTreeMap<HeldStatus, usize>> {
        self.state.held_counts(Timestamp::now())
    }

    /// How many of the entries with one of these statuses are selected.
    pub fn tally(&self, statuses: &[HeldStatus], selection: &Selection) -> Result<Tally> {
        self.expire_challenges()?;
        self.state.held_tally(Listing::new(statuses, selection))
    }

    /// As [`select`](Self::select), but it reads no text and no verdict, and so is quick for very many.
    pub fn labels<'a>(
        &'a self,
        statuses: &'a [HeldStatus],
        selection: Selection,
        after: Option<&'a str>,
    ) -> impl Iterator<Item = Result<HeldLabel>> + 'a {
        paged(move |last: Option<&HeldLabel>| {
            self.expire_challenges()?;
            let after = last.map(|last| &*last.id).or(after);
            self.state.held_labels(Listing::new(statuses, &selection), after, 1024)
        })
    }
}
