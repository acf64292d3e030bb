//! Listing and counting the held entries that match a selection.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::State;
use super::database::{Param, Row};
use super::queue::{HELD, held_entry};
use super::selecting::{self, Matching};
use crate::error::Result;
use crate::held::{HeldEntry, HeldStatus};
use crate::selection::Selection;

/// The order of a list of held entries, by when each was first held.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Order {
    /// The entry that has waited longest comes first.
    #[default]
    OldestFirst,
    /// The latest entry comes first.
    NewestFirst,
}

/// How many held entries match a selection.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Tally {
    /// Their number.
    pub count: usize,
    /// The highest `arrival` among them. An entry with a higher one was not counted.
    pub last_arrival: i64,
}

/// Enough of a held entry to decide on that very one later.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct HeldLabel {
    /// Its id in the queue.
    pub id: String,
    /// It changes if the entry is closed and then held again.
    pub arrival: i64,
    /// The entry's source.
    pub source: Option<String>,
}

/// Which held entries are meant.
#[derive(Clone, Copy)]
pub(crate) struct Listing<'a> {
    pub statuses: &'a [HeldStatus],
    pub selection: &'a Selection,
    pub matching: Matching,
    pub order: Order,
}

impl<'a> Listing<'a> {
    pub fn new(statuses: &'a [HeldStatus], selection: &'a Selection) -> Self {
        Self { statuses, selection, matching: Matching::Record, order: Order::OldestFirst }
    }

    /// `status` is the SQL that gives a row's status.
    fn conditions(self, status: &str, params: &mut Vec<Param<'a>>) -> String {
        let statuses = Vec::from_iter(self.statuses.iter().map(|status| status.name())).join("', '");
        let selected = selecting::conditions(self.selection, self.matching, "since", params);
        format!("{status} IN ('{statuses}') AND {selected}")
    }
}

impl State {
    /// One page of a listing, starting after the entry with the id `after`.
    pub fn held(&self, listing: Listing, after: Option<&str>, limit: usize) -> Result<Vec<HeldEntry>> {
        self.page_of(listing, after, limit, HELD, held_entry)
    }

    pub fn held_labels(&self, listing: Listing, after: Option<&str>, limit: usize) -> Result<Vec<HeldLabel>> {
        self.page_of(listing, after, limit, "id, arrival, source", |mut row| {
            Ok(HeldLabel { id: row.text()?, arrival: row.integer()?, source: row.label()? })
        })
    }

    pub fn held_tally(&self, listing: Listing) -> Result<Tally> {
        let mut params = Vec::new();
        let conditions = listing.conditions("status", &mut params);
        let sql = format!("SELECT count(*), coalesce(max(arrival), 0) FROM held WHERE {conditions}");
        let mut row = self.read_one(&sql, &params)?;
        Ok(Tally { count: row.count()?, last_arrival: row.integer()? })
    }

    fn page_of<T>(
        &self,
        listing: Listing,
        after: Option<&str>,
        limit: usize,
        columns: &str,
        item: impl FnMut(Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut params = vec![Param::from(after), limit.into()];
        // The `|| ''` keeps the index on the status out, by which each page would sort the whole queue.
        let conditions = listing.conditions("status || ''", &mut params);
        let (beyond, start, direction) = match listing.order {
            Order::OldestFirst => (">", 0, "ASC"),
            Order::NewestFirst => ("<", i64::MAX, "DESC"),
        };
        let sql = format!(
            "SELECT {columns} FROM held WHERE {conditions}
                AND seq {beyond} coalesce((SELECT seq FROM held WHERE id = ?1), {start})
                ORDER BY seq {direction} LIMIT ?2"
        );
        self.read(&sql, &params, item)
    }
}
