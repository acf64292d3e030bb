//! The names under which the state knows a write.

use memsieve_plugin::Entry;

use crate::digest;
use crate::lineage::Traced;

pub(crate) struct WriteNames {
    /// Its id in the held queue, which its retries share.
    pub held_id: String,
    /// A write with the same key gets the same verdict again.
    pub retry_key: Option<String>,
    /// Without an id of the caller's, nothing tells a retry from a twin.
    has_id: bool,
}

impl WriteNames {
    /// Takes the entry as the caller gave it.
    ///
    /// The retry key has all that a verdict depends on, so a write is judged afresh under another policy or
    /// baseline, or with another source, context, seal or attribution. It lacks the vector, since a hosted encoder gives
    /// slightly different numbers each time.
    pub fn of_write(entry: &Entry, screening_id: &str, traced: Option<&Traced>) -> Self {
        let mut names = Self::of_stored(entry);
        let attribution = traced.and_then(|traced| traced.lineage.attribution.as_ref());
        // The same words from another page are held apart, so that each held entry agrees with its verdict.
        if let Some(found) = attribution.filter(|found| found.origin.is_outside()) {
            let lineage = (&names.held_id, found.origin, &found.source, &entry.conversation_scope);
            names.held_id = digest::of_value(&lineage)[..20].to_owned();
        }
        if names.has_id {
            let Entry { source, seal, context, .. } = entry;
            let attributed = attribution.map(|found| (found.origin, &found.source, found.is_from_stopped));
            let key = digest::of_value(&(&names.held_id, source, seal, context, attributed, screening_id));
            names.retry_key = Some(key[..24].to_owned());
        }
        names
    }

    pub fn of_stored(entry: &Entry) -> Self {
        let Entry { id, scope, origin, text, destination, .. } = entry;
        let digest = match id {
            Some(_) => digest::of_value(&(scope, id, origin, text, destination)),
            None => digest::of_value(entry),
        };
        Self::of_held(&digest[..20], entry)
    }

    pub fn of_held(held_id: &str, entry: &Entry) -> Self {
        Self { held_id: held_id.to_owned(), retry_key: None, has_id: entry.id.is_some() }
    }

    /// Its name in its scope's history, which is the same for its retries.
    pub fn history_key(&self) -> Option<&str> {
        if self.has_id { Some(&self.held_id) } else { None }
    }
}
