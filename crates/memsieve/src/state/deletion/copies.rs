//! Tells whether a deleted text is gone, or lives on in another memory.
//!
//! Without this, anybody could write a copy of a trusted memory, delete the copy, and then contradict the original.

use std::collections::{BTreeMap, BTreeSet};

use memsieve_plugin::{Entry, Origin};

use super::log::{self, LoggedWrite};
use super::references::BaselineOfScope;
use super::{DeletedMemory, Gone};
use crate::digest;
use crate::error::Result;
use crate::state::Standing;
use crate::state::database::Session;

/// The texts that the deleted memories of one scope had, now or earlier. The key is a text's digest.
pub(super) struct Versions<'a> {
    scope: &'a str,
    all: BTreeMap<String, Version>,
}

#[derive(Default)]
struct Version {
    /// How it was trusted, by its seal and by its records. It is empty if neither says.
    standings: Vec<Standing>,
    /// Whether a record has it under a deleted id. Only then is a write under another id known to be another memory.
    is_found_by_id: bool,
}

impl Version {
    fn origin(&self) -> Option<Origin> {
        self.standings.iter().map(|standing| standing.origin).max()
    }

    /// `is_apart` says that the copy cannot be the record of the deleted memory itself.
    fn lives_on_in(&self, copy: Origin, is_apart: bool) -> bool {
        let Some(own) = self.origin() else { return false };
        let is_another_memory = self.is_found_by_id && is_apart;
        (is_another_memory && copy >= own) || (copy > own && !copy.is_outside())
    }
}

impl<'a> Versions<'a> {
    /// `writes` and `entries` are the records under the deleted ids.
    pub fn of(
        scope: &'a str,
        memories: &[&DeletedMemory],
        writes: &[LoggedWrite],
        entries: &[&Entry],
    ) -> Self {
        let mut all = BTreeMap::<String, Version>::new();
        for DeletedMemory { entry, sealed_as } in memories {
            all.entry(digest::of_text(scope, &entry.text)).or_default().standings.extend(sealed_as);
        }
        let logged = writes.iter().filter_map(|write| Some((write.text_digest.clone()?, write.standing)));
        let others = entries.iter().map(|entry| {
            (digest::of_text(scope, &entry.text), Standing { origin: entry.origin, is_confirmed: false })
        });
        for (digest, standing) in logged.chain(others) {
            let version = all.entry(digest).or_default();
            version.standings.push(standing);
            version.is_found_by_id = true;
        }
        // A memory may be named by its id alone, and every record whose text was removed has the empty one.
        all.remove(&digest::of_text(scope, ""));
        Self { scope, all }
    }

    pub fn standings_of(&self, text: &str) -> &[Standing] {
        let version = self.all.get(&digest::of_text(self.scope, text));
        version.map_or(&[], |version| &version.standings)
    }

    /// Those that no other memory has, as far as the log and the baselines show.
    pub fn gone(&self, db: &mut dyn Session, baselines: &[BaselineOfScope]) -> Result<Gone<'a>> {
        let mut digests: BTreeSet<String> = self.all.keys().cloned().collect();
        for copy in log::stored_copies(db, self.scope, &digests)? {
            let version = self.all.get(&copy.text_digest);
            if version.is_some_and(|version| version.lives_on_in(copy.origin, copy.has_id)) {
                digests.remove(&copy.text_digest);
            }
        }
        for (digest, version) in &self.all {
            // A baseline may have learned from the deleted memory itself, but never with a higher origin.
            let mut copies = baselines.iter().flat_map(|baseline| baseline.memories_with(digest));
            if copies.any(|copy| version.lives_on_in(copy.origin, Some(copy.origin) > version.origin())) {
                digests.remove(digest);
            }
        }
        Ok(Gone { scope: self.scope, digests, excerpts: BTreeSet::new() })
    }
}
