//! Who decided on held entries, and when.

use std::sync::Arc;

use super::Review;
use super::paging::paged;
use crate::error::Result;
use crate::held::ReviewRecord;
use crate::selection::Selection;

impl Review {
    /// A handle whose releases and discards are recorded under this name. Without one, they are
    /// recorded under the account that runs the process.
    pub fn as_reviewer(&self, name: &str) -> Self {
        Self { state: Arc::clone(&self.state), reviewer: Some(name.into()) }
    }

    /// The selected reviews whose number is below `before`, newest first, read a few at a time.
    /// They go as far back as the log's retention.
    pub fn reviews(
        &self,
        selection: Selection,
        before: Option<i64>,
    ) -> impl Iterator<Item = Result<ReviewRecord>> {
        paged(move |last: Option<&ReviewRecord>| {
            self.expire_challenges()?;
            self.state.reviews(&selection, last.map(|last| last.number).or(before), 256)
        })
    }

    /// The reviews of the entries with these ids in the queue. Those of one entry come oldest first.
    pub fn reviews_of(&self, held: &[&str]) -> Result<Vec<ReviewRecord>> {
        self.state.reviews_of(held)
    }

    pub(super) fn reviewer(&self) -> String {
        self.reviewer.as_deref().map_or_else(own_account, str::to_owned)
    }
}

fn own_account() -> String {
    let mut names = ["USER", "LOGNAME", "USERNAME"].into_iter().filter_map(|name| std::env::var(name).ok());
    match names.find(|name| !name.is_empty()) {
        Some(name) => format!("{name} (local account)"),
        None => "a local account".to_owned(),
    }
}
