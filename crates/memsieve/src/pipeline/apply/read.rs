//! What every read writes: the digests of the texts that it let through, and its query.

use jiff::Timestamp;
use memsieve_plugin::{Origin, Query};

use crate::ensemble::Ensemble;
use crate::error::Result;
use crate::filtered::Filtered;
use crate::history;
use crate::pipeline::assess::{Passage, View};
use crate::state::{Standing, State};

pub(crate) fn read(
    state: &State,
    ensemble: &Ensemble,
    search: &Query,
    passages: &[Passage],
    filtered: &Filtered,
    view: View,
) -> Result<()> {
    let mut recalls = Vec::new();
    for Passage { trust, .. } in filtered.keep(passages) {
        // An operator's text cannot gain trust by being stored again.
        if trust.entry.origin < Origin::Operator || trust.is_confirmed {
            let standing = Standing { origin: trust.entry.origin, is_confirmed: trust.is_confirmed };
            recalls.push((trust.entry.text.as_str(), standing));
        }
    }
    if !recalls.is_empty() {
        state.add_recalls(
            search.scope.as_deref(),
            &recalls,
            Timestamp::now(),
            ensemble.policy.retention(),
        )?;
    }
    if view == View::AsASet {
        query(state, ensemble, search.clone())?;
    }
    tracing::info!(dropped = filtered.passages.iter().filter(|passage| !passage.kept).count(), "filtered");
    Ok(())
}

/// Adds a search to its scope's history.
pub(crate) fn query(state: &State, ensemble: &Ensemble, search: Query) -> Result<()> {
    if search.text.trim().is_empty() {
        return Ok(());
    }
    state.add_query(&history::stored_query(search, &ensemble.models), ensemble.policy.history)
}
