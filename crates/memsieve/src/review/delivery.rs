//! Gets an entry that was let through, by any process, into its store exactly once.
//!
//! No transaction spans the queue and the user's store. So an entry is handed out until it is
//! acknowledged, always under the same id, and storing it again only overwrites it.

use jiff::{SignedDuration, Timestamp};
use memsieve_plugin::Entry;

use super::Review;
use crate::error::Result;
use crate::held::{Event, HeldEntry};
use crate::pipeline::apply;

/// How long other processes leave an entry to the one that took it.
const LEASE: SignedDuration = SignedDuration::from_secs(60);

/// An entry on its way from the held queue to its store.
#[derive(Debug, Clone, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Delivery {
    /// Its id in the queue, for [`Review::acknowledge`].
    pub held: String,
    /// The id to store it under, in place of whatever is there. It is the entry's own id, unless
    /// it has none or a later write has taken that: then it is a new UUID.
    pub key: String,
    /// The entry, with its seal.
    pub entry: Entry,
}

impl Review {
    /// The next entry that waits for the store of this name. Store it, then [`acknowledge`](Self::acknowledge)
    /// it. If you do not, it is handed out again after a minute.
    pub fn next_delivery(&self, destination: &str) -> Result<Option<Delivery>> {
        self.next_delivery_in(destination, |_| true)
    }

    /// The same, of the scopes that are wanted. An empty name stands for entries with no scope.
    pub fn next_delivery_in(
        &self,
        destination: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Option<Delivery>> {
        let now = Timestamp::now();
        let delivery =
            |held: HeldEntry| Delivery { key: held.delivery_key(), held: held.id, entry: held.entry };
        Ok(self.state.claim_approved(destination, is_wanted, now, now + LEASE)?.map(delivery))
    }

    /// Records that a delivery is in its store. Saying so twice does no harm.
    pub fn acknowledge(&self, held: &str) -> Result<()> {
        if let Some(held) = self.state.held_entry(held)? {
            apply::decision(&self.state, held, Event::Acknowledged, None)?;
        }
        Ok(())
    }
}
