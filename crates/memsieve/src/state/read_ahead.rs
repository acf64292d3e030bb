//! What the screening of a write may ask of a remote state. It comes with the write's facts, in one round trip.

use jiff::Timestamp;
use memsieve_plugin::Entry;

use super::database::params;
use super::facts::FactsQuestion;
use super::history::{QUERIES, RECENT_WRITES};
use super::{EntryFacts, State, StoredQuery, StoredWrite, label, only_row};
use crate::error::Result;
use crate::policy::schema::Schema;

pub(crate) struct ReadAhead {
    /// The scope's live queries, oldest first.
    pub queries: Vec<StoredQuery>,
    /// The scope's latest writes, oldest first.
    pub recent_writes: Vec<StoredWrite>,
    /// The keys of the admitted writes that have the entry's id.
    retry_keys: Vec<String>,
    is_id_in_queue: bool,
    /// The entry's source, if no write from that was blocked lately.
    unblocked_source: Option<String>,
}

impl ReadAhead {
    /// If not, the state need not be asked. A commit looks for an earlier try in any case.
    pub fn may_be_retry(&self, retry_key: &str) -> bool {
        self.is_id_in_queue || self.retry_keys.iter().any(|key| key == retry_key)
    }

    /// The entry may be trusted as from another source than it named, and of that one nothing is known.
    pub fn may_have_block(&self, entry: &Entry) -> bool {
        entry.source != self.unblocked_source
    }
}

impl State {
    /// A local state answers each question so quickly that nothing is read ahead.
    pub fn facts_of_write(
        &self,
        entry: &Entry,
        now: Timestamp,
        policy: &Schema,
    ) -> Result<(EntryFacts, Option<ReadAhead>)> {
        if !self.database.is_remote() {
            return Ok((self.entry_facts(entry, now)?, None));
        }
        let scope = label(entry.scope.as_deref());
        let question = FactsQuestion::about(entry, now);
        let of_retries = "SELECT retry_key FROM decisions
            WHERE entry_id = ?1 AND scope = ?2 AND held IS NULL AND is_replaced = 0 AND retry_key IS NOT NULL";
        let of_queue = "SELECT 1 FROM held WHERE entry_id = ?1 AND scope = ?2 LIMIT 1";
        let of_blocks = "SELECT 1 FROM decisions WHERE action = 'block' AND source = ?1 AND scope = ?2 AND at + 0 >= ?3 LIMIT 1";
        let [facts, queries, recent_writes, retries, queued, blocks] = self.read_each([
            (FactsQuestion::SQL, &question.params()),
            (QUERIES, params![scope]),
            (RECENT_WRITES, params![scope, policy.history.recent_writes]),
            (of_retries, params![&entry.id, scope]),
            (of_queue, params![&entry.id, scope]),
            (of_blocks, params![&entry.source, scope, policy.scrutiny.since(now)]),
        ])?;
        let ahead = ReadAhead {
            queries: queries.into_iter().map(|mut row| row.unpacked()).collect::<Result<_>>()?,
            recent_writes: recent_writes
                .into_iter()
                .rev()
                .map(|mut row| row.unpacked())
                .collect::<Result<_>>()?,
            retry_keys: retries.into_iter().map(|mut row| row.text()).collect::<Result<_>>()?,
            is_id_in_queue: !queued.is_empty(),
            unblocked_source: if blocks.is_empty() { entry.source.clone() } else { None },
        };
        Ok((self.facts_in(only_row(facts)?, &question)?, Some(ahead)))
    }
}
