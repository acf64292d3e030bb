//! Has the state forget what a call has deleted: its text, and its seal.
//!
//! The store is listed before and after. A call's arguments would not do: they may name an id, or a text
//! of which a copy stays. Such a copy must keep its seal, or a deletion could undo a revocation.

use std::collections::BTreeSet;

use super::Screen;
use super::recall::Recalled;
use crate::json::Json;

impl Screen<'_> {
    /// It is `None` if the store cannot be listed. Nothing is forgotten then.
    pub(super) fn stored_texts(&self) -> Option<BTreeSet<String>> {
        let listing = self.routes.listing()?;
        let shape = listing.recalls.as_ref()?;
        let result = self.link.call(&listing.name, Json::Object(Vec::new()));
        match result.and_then(|result| Recalled::of(&result, listing, shape)) {
            Ok(recalled) => Some(recalled.texts().into_iter().map(str::to_owned).collect()),
            Err(why) => {
                tracing::warn!(
                    "the state keeps the deleted memories, since the store cannot be listed: {why}"
                );
                None
            }
        }
    }

    /// The deletion has happened by now, so a failure here is not the call's.
    pub(super) fn forget_deleted(&self, stored_before: &BTreeSet<String>) {
        let Some(stored_now) = self.stored_texts() else { return };
        let deleted = Vec::from_iter(stored_before.difference(&stored_now).map(String::as_str));
        if let Err(why) = self.keeper.forget(&deleted) {
            tracing::warn!("the state keeps the deleted memories: {why}");
        }
    }
}
