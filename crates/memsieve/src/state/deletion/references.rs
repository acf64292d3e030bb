//! A deletion in the baselines.
//!
//! A memory is taken out of those that a baseline keeps for refitting. What the detectors learned from it is opaque
//! to the host, so a digest is noted instead, and they [ask](State::are_deleted) before they rely on a memory.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use memsieve_plugin::Entry;
use quick_cache::sync::Cache;

use super::{Gone, Places, place_of};
use crate::error::Result;
use crate::state::database::{Param, Session, Turn, params, with_lists};
use crate::state::{Scope, State, StoredBaseline, label};

/// The memories that a baseline keeps, by the digest of their text. Several may have one text.
pub(crate) type ReferenceMemories = HashMap<String, Vec<Entry>>;

/// What the state must be told about a baseline's bytes.
pub(crate) trait ReferenceFormat {
    /// It is `None` if the baseline does not say what it was made from.
    fn memories(&self, baseline: &StoredBaseline) -> Option<ReferenceMemories>;
    /// The baseline's bytes, without the memories that have these digests.
    fn without(&self, baseline: &StoredBaseline, digests: &BTreeSet<String>) -> Result<Vec<u8>>;
}

/// Spares most deletions the reading of a baseline. The key is its id and its length, which each pruning changes.
pub(in crate::state) struct KnownReferences(Cache<(String, i64), Option<Arc<ReferenceMemories>>>);

impl Default for KnownReferences {
    fn default() -> Self {
        Self(Cache::new(64))
    }
}

/// A baseline that may have learned from a scope: its own, or the deployment's.
pub(super) struct BaselineOfScope {
    id: String,
    memories: Option<Arc<ReferenceMemories>>,
}

impl BaselineOfScope {
    pub fn memories_with(&self, digest: &str) -> &[Entry] {
        self.memories.as_ref().and_then(|memories| memories.get(digest)).map_or(&[], Vec::as_slice)
    }

    /// The memories that were adopted under these ids. Calibration numbers those that come without one, so only the
    /// id of a memory that names its store is believed.
    pub fn memories_in<'a>(&'a self, scope: &str, places: &Places) -> impl Iterator<Item = &'a Entry> {
        self.memories.iter().flat_map(|memories| memories.values().flatten()).filter(move |memory| {
            let is_in_place = place_of(memory).is_some_and(|place| places.contains(&place));
            is_in_place && memory.destination.is_some() && label(memory.scope.as_deref()) == scope
        })
    }
}

/// Gathers what one transaction takes out of the baselines, so that each is written once.
pub(super) struct Pruning<'a> {
    known: &'a KnownReferences,
    format: &'a dyn ReferenceFormat,
    /// The key is a baseline's id.
    withdrawn: BTreeMap<String, BTreeSet<String>>,
    may_be_in_unknown: bool,
}

impl<'a> Pruning<'a> {
    pub fn new(known: &'a KnownReferences, format: &'a dyn ReferenceFormat) -> Self {
        Self { known, format, withdrawn: BTreeMap::new(), may_be_in_unknown: false }
    }

    pub fn of_scope(&self, db: &mut dyn Session, scope: &str) -> Result<Vec<BaselineOfScope>> {
        let mut baselines = Vec::new();
        for mut row in
            db.query("SELECT id, length(body) FROM baselines WHERE scope IN ('', ?1)", params![scope])?
        {
            let id = row.text()?;
            let key = (id.clone(), row.integer()?);
            let read = || load(db, &id).map(|stored| self.format.memories(&stored?).map(Arc::new));
            let memories = self.known.0.get_or_insert_with(&key, read)?;
            baselines.push(BaselineOfScope { id, memories });
        }
        Ok(baselines)
    }

    /// Returns how many memories the baselines are known to have had.
    pub fn withdraw(
        &mut self,
        db: &mut dyn Session,
        baselines: &[BaselineOfScope],
        gone: &Gone,
    ) -> Result<usize> {
        // The baselines' turn is taken only if one has the text, so a calibration may have replaced this one by then.
        let sql = "INSERT INTO deleted_references (baseline, digest, scope) SELECT id, ?2, ?3 FROM baselines WHERE id = ?1
            ON CONFLICT (baseline, digest) DO NOTHING";
        let mut count = 0;
        for baseline in baselines {
            for digest in &gone.digests {
                match &baseline.memories {
                    Some(memories) if !memories.contains_key(digest) => continue,
                    Some(_) => {
                        self.withdrawn.entry(baseline.id.clone()).or_default().insert(digest.clone());
                        count += 1;
                    }
                    None => self.may_be_in_unknown = true,
                }
                db.also_take(Turn::Baselines);
                db.run(sql, params![&baseline.id, digest, gone.scope])?;
            }
        }
        Ok(count)
    }

    /// Returns whether any baseline was, or may have been, made with one of the memories.
    pub fn finish(self, db: &mut dyn Session) -> Result<bool> {
        for (id, digests) in &self.withdrawn {
            // The id stays, since every scale does. A new one would make all seals earlier ones.
            let Some(stored) = load(db, id)? else { continue };
            let bytes = self.format.without(&stored, digests)?;
            db.run("UPDATE baselines SET body = ?2 WHERE id = ?1", params![id, bytes])?;
        }
        Ok(self.may_be_in_unknown || !self.withdrawn.is_empty())
    }
}

fn load(db: &mut dyn Session, id: &str) -> Result<Option<StoredBaseline>> {
    let Some(mut row) = db.query("SELECT scope, id, body FROM baselines WHERE id = ?1", params![id])?.pop()
    else {
        return Ok(None);
    };
    Ok(Some(StoredBaseline { scope: row.label()?, id: row.text()?, bytes: row.bytes()? }))
}

impl State {
    /// Whether each of these texts was deleted since the baseline that is in force for a scope was made.
    pub fn are_deleted(&self, scope: Scope, digests: &[String]) -> Result<Vec<bool>> {
        let sql = concat!(
            "SELECT digest FROM deleted_references WHERE baseline = ",
            baseline_in_force!(),
            " AND digest IN (?*)"
        );
        let fixed = [Param::from(label(scope))];
        let mut deleted = BTreeSet::new();
        for (sql, params) in with_lists(sql, &fixed, digests) {
            deleted.extend(self.read(&sql, &params, |mut row| row.text())?);
        }
        Ok(digests.iter().map(|digest| deleted.contains(digest)).collect())
    }
}
