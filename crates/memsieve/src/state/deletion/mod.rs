//! Removes the text of a deleted memory, or of a discarded entry, from every table that can hold it.
//!
//! A memory's own records are found by its id, and all others by a digest of its scope and text. Whatever
//! lowers trust stays, so that writing a text again after deleting it gains nothing.

mod copies;
mod history;
mod indexing;
mod log;
mod queue;
mod references;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use memsieve_plugin::{Entry, text};

use self::copies::Versions;
pub(super) use self::indexing::{index_earlier_records, index_held_entry};
pub(super) use self::references::KnownReferences;
pub(crate) use self::references::{ReferenceFormat, ReferenceMemories};
use super::database::{Durability, Param, Row, Session, Turn, with_lists};
use super::{Standing, State, label, observations, recalls};
use crate::digest;
use crate::error::Result;
use crate::held::HeldEntry;
use crate::quotations::DeletedTexts;

/// All writes wait meanwhile, and a backup may read for minutes.
pub(super) const SCRUB_PATIENCE: Duration = Duration::from_secs(1);

/// A memory that its store no longer has.
pub(crate) struct DeletedMemory {
    pub entry: Entry,
    /// What its seal says, if it came with a good one.
    pub sealed_as: Option<Standing>,
}

/// What a deletion did.
#[derive(Default)]
pub(crate) struct Removal {
    pub records: usize,
    pub is_in_baseline: bool,
}

/// The texts of one scope of which no copy is left in a store.
struct Gone<'a> {
    scope: &'a str,
    digests: BTreeSet<String>,
    /// The start of each, as far as it is known. That of an earlier version is learned from its records.
    excerpts: BTreeSet<String>,
}

impl Gone<'_> {
    fn has(&self, text: &str) -> bool {
        self.digests.contains(&digest::of_text(self.scope, text))
    }

    fn learn(&mut self, text: &str) {
        if self.has(text) {
            self.excerpts.insert(text::excerpt(text).to_owned());
        }
    }
}

impl State {
    pub fn forget_memories(
        &self,
        memories: &[DeletedMemory],
        format: &dyn ReferenceFormat,
        now: Timestamp,
    ) -> Result<Removal> {
        let mut by_scope = BTreeMap::<&str, Vec<&DeletedMemory>>::new();
        for memory in memories {
            by_scope.entry(label(memory.entry.scope.as_deref())).or_default().push(memory);
        }
        let mut removal = Removal::default();
        // Each scope has a transaction of its own, so that a call with very many keeps nobody else waiting.
        for (scope, memories) in &by_scope {
            let (records, digests, is_in_baseline) =
                self.write(Turn::Scope(scope), Durability::Synced, |db| {
                    let mut references = references::Pruning::new(&self.known_references, format);
                    let (records, digests) = forget_in_scope(db, scope, memories, &mut references, now)?;
                    Ok((records, digests, references.finish(db)?))
                })?;
            removal.records += records + self.forget_in_other_conversations(&digests)?;
            removal.is_in_baseline |= is_in_baseline;
        }
        self.database.scrub(SCRUB_PATIENCE)?;
        Ok(removal)
    }

    /// Conversations of other scopes may have recalled these texts. Each of those scopes is taken in turn.
    pub(super) fn forget_in_other_conversations(&self, digests: &Digests) -> Result<usize> {
        let mut scopes = BTreeSet::new();
        let sql = "SELECT DISTINCT scope FROM observations WHERE text_digest IN (?*)";
        for (sql, params) in with_lists(sql, &[], digests) {
            scopes.extend(self.read(&sql, &params, |mut row| row.text())?);
        }
        let mut records = 0;
        for scope in &scopes {
            let remove = |db: &mut dyn Session| remove_observed(db, scope, digests);
            records += self.write(Turn::Scope(scope), Durability::Synced, remove)?.len();
        }
        Ok(records)
    }
}

/// Returns how many records had the texts, and the digests of those that are gone.
fn forget_in_scope(
    db: &mut dyn Session,
    scope: &str,
    memories: &[&DeletedMemory],
    references: &mut references::Pruning,
    now: Timestamp,
) -> Result<(usize, Digests)> {
    let places: Places = memories.iter().filter_map(|memory| place_of(&memory.entry)).collect();
    let own_writes = log::writes_in(db, scope, &places)?;
    let own_held = queue::entries_in(db, scope, &places)?;
    let baselines = references.of_scope(db, scope)?;
    let adopted = baselines.iter().flat_map(|baseline| baseline.memories_in(scope, &places));
    let own_entries = Vec::from_iter(own_held.iter().map(|held| &held.entry).chain(adopted));
    let versions = Versions::of(scope, memories, &own_writes, &own_entries);

    // Its own records go first, so that all which remain with its text are of copies.
    let mut records = log::remove_own(db, own_writes)?;
    for held in &own_held {
        records += queue::remove_deleted(db, held, true, now)?;
    }
    let mut gone = versions.gone(db, &baselines)?;
    let entries = Vec::from_iter(memories.iter().map(|memory| &memory.entry).chain(own_entries));
    entries.iter().for_each(|entry| gone.learn(&entry.text));

    records += queue::remove_by_text(db, &mut gone, memories, now)?;
    records += references.withdraw(db, &baselines, &gone)?;
    records += remove_traces(db, &mut gone)?;

    // An earlier version is known by its excerpt alone, which is all of it unless it is long.
    let whole_texts = entries.iter().map(|entry| &entry.text).filter(|text| gone.has(text));
    for text in BTreeSet::from_iter(whole_texts.chain(&gone.excerpts)) {
        keep_distrust(db, scope, text, versions.standings_of(text), now)?;
    }
    Ok((records, gone.digests))
}

/// A discarded entry never was a memory. So a baseline, or any other write of its text, is left alone.
/// It returns the text's digest if the text is gone.
pub(super) fn remove_discarded(db: &mut dyn Session, held: &HeldEntry, now: Timestamp) -> Result<Digests> {
    let entry = &held.entry;
    let scope = label(entry.scope.as_deref());
    queue::remove_content(db, held)?;
    let digests = BTreeSet::from([digest::of_text(scope, &entry.text)]);
    if !log::stored_copies(db, scope, &digests)?.is_empty() || queue::has_any(db, scope, &digests)? {
        return Ok(Digests::new());
    }
    keep_distrust(db, scope, &entry.text, &[Standing { origin: entry.origin, is_confirmed: false }], now)?;
    let mut gone = Gone { scope, digests, excerpts: BTreeSet::new() };
    gone.learn(&entry.text);
    remove_traces(db, &mut gone)?;
    Ok(gone.digests)
}

/// The history no longer shows where the text came from. So it is noted as if a read had shown it, and
/// gains no trust by being written again.
fn keep_distrust(
    db: &mut dyn Session,
    scope: &str,
    text: &str,
    standings: &[Standing],
    now: Timestamp,
) -> Result<()> {
    let is_distrusted = |standing: &&Standing| standing.origin.is_outside() || standing.is_confirmed;
    let scope = if scope.is_empty() { None } else { Some(scope) };
    for standing in standings.iter().filter(is_distrusted) {
        recalls::add(db, scope, &recalls::digest_of(scope, text), *standing, now)?;
    }
    Ok(())
}

/// Removes the texts from the records that all writes of a text share, and from those of other entries.
fn remove_traces(db: &mut dyn Session, gone: &mut Gone) -> Result<usize> {
    if gone.digests.is_empty() {
        return Ok(0);
    }
    let mut records = log::remove_by_text(db, gone)?;
    records += history::remove_writes(db, gone)?;
    for text in remove_observed(db, gone.scope, &gone.digests)? {
        gone.learn(&text);
        records += 1;
    }
    records += history::remove_queries(db, gone)?;
    let texts = DeletedTexts::new(gone.excerpts.iter().map(String::as_str));
    records += log::remove_quotations(db, gone.scope, &texts)?;
    Ok(records + queue::remove_quotations(db, gone, &texts)?)
}

/// Takes the texts out of one scope's conversations, and returns them.
fn remove_observed(db: &mut dyn Session, scope: &str, digests: &Digests) -> Result<Vec<Arc<str>>> {
    let sql = "SELECT seq, body FROM observations WHERE text_digest IN (?*) AND scope = ?1";
    let rows = rows_among(db, sql, &[scope.into()], digests)?;
    rows.into_iter().map(|mut row| observations::remove_text(db, row.integer()?, row)).collect()
}

/// Each is of a scope and a text.
pub(super) type Digests = BTreeSet<String>;

/// Ids, each with the name of its store.
type Places<'a> = BTreeSet<(&'a str, &'a str)>;

fn place_of(entry: &Entry) -> Option<(&str, &str)> {
    Some((entry.id.as_deref()?, label(entry.destination.as_deref())))
}

/// Runs a query that has a [list](with_lists).
fn rows_among(
    db: &mut dyn Session,
    sql: &str,
    fixed: &[Param],
    values: &BTreeSet<impl AsRef<str>>,
) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (sql, params) in with_lists(sql, fixed, values) {
        rows.extend(db.query(&sql, &params)?);
    }
    Ok(rows)
}
