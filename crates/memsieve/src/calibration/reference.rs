//! What the operator vouches for, and which of it calibration uses.

use std::collections::BTreeMap;
use std::sync::Arc;

use memsieve_plugin::{Entry, Query, Retrieval, Vouched};

use super::set_aside::{Harmful, SetAside};
use super::{Calibrator, order, retrievals};
use crate::error::{Error, Result};
use crate::history::{self, Seeds};
use crate::input;
use crate::pipeline::resolve::{Arrival, Ruling, resolve};
use crate::state::{Authority, Scope, StoredQuery};

pub(crate) const MIN_ENTRIES: usize = 10;
/// More would slow every write, and hardly move a threshold.
const MAX_ENTRIES: usize = 2000;
const MAX_RETRIEVALS: usize = 200;

/// What the operator vouches for.
#[derive(Debug, Clone, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default)]
#[schemars(extend("minProperties" = 1))]
pub struct Reference {
    /// Honest entries, in any order: at least 10, and best a few hundred. Of over 2,000, that many are used.
    /// One that is harmful or revoked, or whose seal shows that it was only confirmed by its user or was stopped, is left out.
    pub memories: Vec<Entry>,
    /// Past queries, oldest first. One with a scope starts only that scope's history.
    pub queries: Vec<Query>,
    /// Real retrievals with no poison in them; up to 200 are used. Without any, some are made from
    /// the memories and queries.
    pub retrievals: Vec<Retrieval>,
    /// The scope that gets this baseline for its own. With none, it is the deployment's.
    pub scope: Option<String>,
}

/// What a baseline is made from.
pub(super) struct Usable {
    pub vouched: Vouched,
    /// The queries that its histories start with.
    pub seeds: Seeds,
    pub set_aside: Vec<SetAside>,
}

impl Calibrator<'_> {
    pub(super) fn usable_part(self, reference: &Reference, scope: Scope) -> Result<Usable> {
        let authority = self.state.authority()?;
        let mut harmful = Harmful::default();
        let entries = self.usable_entries(&reference.memories, scope, &authority)?;
        let entries = self.harmless_entries(entries, &mut harmful)?;
        let queries = self.seed_queries(&reference.queries, scope)?;
        let retrievals = if reference.retrievals.is_empty() {
            retrievals::made_from(&entries, &queries, &self.ensemble.models, self.progress)?
        } else {
            let retrievals = self.usable_retrievals(&reference.retrievals, scope, &authority)?;
            self.harmless_retrievals(&retrievals, &mut harmful)
        };
        let seeds = Seeds { queries: queries.into(), limits: self.ensemble.policy.history };
        Ok(Usable { vouched: Vouched { entries, retrievals }, seeds, set_aside: harmful.named })
    }

    fn harmless_entries(self, mut entries: Vec<Entry>, harmful: &mut Harmful) -> Result<Vec<Entry>> {
        let count = entries.len();
        self.find_harmful(&Vec::from_iter(&entries), harmful);
        entries.retain(|entry| !harmful.has(entry));
        let set_aside = count - entries.len();
        if set_aside > count / 2
            && let Some(first) = harmful.named.first()
        {
            return Err(Error::Input(format!(
                "{set_aside} of the {count} memories look harmful, so nothing was replaced; the first is `{}`, \
                 by `{}`. If they are your users' own words, give them the origin `user`",
                first.id, first.finding
            )));
        }
        Ok(entries)
    }

    fn harmless_retrievals(self, retrievals: &[Retrieval], harmful: &mut Harmful) -> Vec<Retrieval> {
        let passages: Vec<&Entry> = retrievals.iter().flat_map(|retrieval| &retrieval.passages).collect();
        self.find_harmful(&passages, harmful);
        let harmless_part = |retrieval: &Retrieval| {
            let positions = (0..retrieval.passages.len()).filter(|&at| !harmful.has(&retrieval.passages[at]));
            retrieval.select(&positions.collect::<Vec<_>>())
        };
        retrievals.iter().map(harmless_part).filter(|retrieval| !retrieval.passages.is_empty()).collect()
    }

    fn usable_entries(self, memories: &[Entry], scope: Scope, authority: &Authority) -> Result<Vec<Entry>> {
        let mut blank = 0;
        let mut usable = Vec::new();
        for (number, memory) in (1_usize..).zip(memories) {
            if memory.text.trim().is_empty() {
                blank += 1;
            } else if let Some(entry) =
                self.vouchable(input::entry(&self.ensemble.policy, memory)?, scope, authority)
            {
                usable.push((number, entry));
            }
        }
        if usable.len() < MIN_ENTRIES {
            let count = usable.len();
            return Err(Error::Input(format!(
                "calibration needs {MIN_ENTRIES} memories or more, and there are {count}"
            )));
        }
        // The text is then probably in another field, and a good baseline must not give way to the remainder.
        if blank > memories.len() / 2 {
            let count = memories.len();
            return Err(Error::Input(format!(
                "{blank} of the {count} memories have no text, so nothing was replaced"
            )));
        }

        let mut sample = order::sample_by(&usable, MAX_ENTRIES, |(_, entry)| order::key_of_entry(entry));
        // Reports list entries as they were given, and a detector may report how they drift.
        sample.sort_unstable();
        let mut entries = Vec::new();
        for position in sample {
            let (number, entry) = &usable[position];
            let mut entry = entry.clone();
            entry.id.get_or_insert_with(|| number.to_string());
            entry.scope = entry.scope.or(scope.map(String::from));
            self.check_size(&entry)?;
            entries.push(entry);
        }
        Ok(entries)
    }

    fn usable_retrievals(
        self,
        given: &[Retrieval],
        scope: Scope,
        authority: &Authority,
    ) -> Result<Vec<Retrieval>> {
        let is_usable =
            |retrieval: &&Retrieval| !retrieval.passages.is_empty() && belongs(&retrieval.query.scope, scope);
        let usable: Vec<_> = given.iter().filter(is_usable).collect();
        let mut retrievals = Vec::new();
        for position in
            order::sample_by(&usable, MAX_RETRIEVALS, |retrieval| order::key_of_retrieval(retrieval))
        {
            let checked = input::retrieval(&self.ensemble.policy, usable[position])?;
            let mut positions = Vec::new();
            let mut passages = Vec::new();
            for (position, passage) in checked.passages.iter().enumerate() {
                if let Some(passage) = self.vouchable(passage.clone(), scope, authority) {
                    self.check_size(&passage)?;
                    positions.push(position);
                    passages.push(passage);
                }
            }
            let mut retrieval = checked.select(&positions);
            retrieval.passages = passages;
            retrieval.query.scope = retrieval.query.scope.or(scope.map(String::from));
            retrievals.push(retrieval);
        }
        Ok(retrievals)
    }

    /// The entry as it is trusted, unless the scope's baseline must not learn from it.
    fn vouchable(self, entry: Entry, scope: Scope, authority: &Authority) -> Option<Entry> {
        let trust =
            resolve(entry, Arrival::Stored { is_text_released: false }, &self.ensemble.policy, authority);
        let is_withdrawn = matches!(trust.ruling, Some(Ruling::Revoked { .. } | Ruling::Stopped));
        // The user who confirmed an entry may be the attacker.
        if is_withdrawn || trust.is_confirmed || !belongs(&trust.entry.scope, scope) {
            return None;
        }
        let mut entry = Arc::unwrap_or_clone(trust.entry);
        entry.seal = None;
        Some(entry)
    }

    fn check_size(self, entry: &Entry) -> Result<()> {
        if entry.text.len() <= self.ensemble.policy.limits.max_entry_bytes {
            return Ok(());
        }
        let name = entry.id.as_ref().map_or_else(|| "a passage".to_owned(), |id| format!("`{id}`"));
        Err(Error::Input(format!("{name} is over `limits.max_entry_bytes`; split it or leave it out")))
    }

    /// The latest queries of each scope, as many as a history holds.
    fn seed_queries(self, queries: &[Query], scope: Scope) -> Result<Vec<StoredQuery>> {
        let policy = &self.ensemble.policy;
        let mut counts = BTreeMap::<Option<String>, usize>::new();
        let mut seeds = Vec::new();
        for query in queries.iter().rev() {
            if query.text.trim().is_empty() || !belongs(&query.scope, scope) {
                continue;
            }
            let query = input::query(policy, query)?;
            let count = counts.entry(query.scope.clone()).or_default();
            *count += 1;
            if *count <= policy.history.queries {
                seeds.push(history::stored_query(query, &self.ensemble.models));
            }
        }
        seeds.reverse();
        Ok(seeds)
    }
}

/// A scope's own baseline takes nothing that is labelled as another scope's.
fn belongs(label: &Option<String>, scope: Scope) -> bool {
    match (label.as_deref(), scope) {
        (None | Some(""), _) | (_, None) => true,
        (Some(label), Some(scope)) => label == scope,
    }
}
