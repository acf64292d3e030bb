//! Calibration: fits each detector to what the operator vouches for, and scores each entry and
//! retrieval with a model that has not seen it.

mod cross_fit;
mod report;
mod retrievals;

use std::collections::BTreeMap;
use std::sync::Arc;

use memsieve_plugin::{Entry, Query, Retrieval, Vouched};

use self::cross_fit::Run;
pub use self::report::{Calibration, DetectorReport, RungReport};
use super::Gate;
use crate::history::{self, Seeds};
use crate::seal::Keyring;
use crate::state::{StoredBaseline, StoredQuery};
use crate::{Error, Result, digest};

pub(super) const MIN_ENTRIES: usize = 10;
/// More would slow every write, and hardly move a threshold.
const MAX_ENTRIES: usize = 2000;
const MAX_RETRIEVALS: usize = 200;

/// What the operator vouches for.
#[derive(Debug, Clone, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct Reference {
    /// Honest entries, oldest first: at least 10, and best a few hundred. Of over 2,000, that many are used.
    /// One whose seal shows that it was only confirmed by its user, or was stopped, is left out.
    pub memories: Vec<Entry>,
    /// Past queries, oldest first. One with a scope starts only that scope's history.
    pub queries: Vec<Query>,
    /// Real retrievals with no poison in them; up to 200 are used. Without any, some are made from
    /// the memories and queries.
    pub retrievals: Vec<Retrieval>,
    /// The scope that gets this baseline for its own. With none, it is the deployment's.
    pub scope: Option<String>,
}

/// A baseline that is not yet in force.
pub(crate) struct Candidate {
    pub baseline: StoredBaseline,
    pub calibration: Calibration,
}

impl Gate {
    pub fn calibrate(&self, reference: &Reference) -> Result<Calibration> {
        let Candidate { baseline, calibration } = self.fit(reference)?;
        self.review.state.put_baselines(&[baseline]).map(|()| calibration)
    }

    pub fn fit(&self, reference: &Reference) -> Result<Candidate> {
        let _span = tracing::info_span!("calibrate", scope = reference.scope).entered();
        let scope = reference.scope.as_deref().filter(|scope| !scope.is_empty());
        let entries = self.usable_entries(&reference.memories, scope)?;
        let seeds = Seeds {
            queries: self.seed_queries(&reference.queries, scope)?.into(),
            limits: self.policy.history,
        };
        let mut retrievals = self.usable_retrievals(&reference.retrievals, scope)?;
        if reference.retrievals.is_empty() {
            retrievals = retrievals::made_from(&entries, &seeds.queries, &self.models, &*self.progress)?;
        }
        let run = Run { gate: self, vouched: Arc::new(Vouched { entries, retrievals }), seeds };

        let passages = run.counted_passages().into_iter().filter(|&counts| counts).count();
        if !reference.retrievals.is_empty() && passages < MIN_ENTRIES {
            return Err(Error::Input(format!(
                "the retrievals need {MIN_ENTRIES} passages or more, and have {passages}; add some, or leave them out"
            )));
        }

        let fitted = run.cross_fit_all()?;
        let baseline = run.baseline(&fitted, scope);
        let bytes = baseline.to_bytes()?;
        let id = digest::of_bytes(&bytes);
        let calibration = run.report(&self.screening_with(Some((&id, &baseline)))?, &fitted)?;
        Ok(Candidate { baseline: StoredBaseline { scope: baseline.scope, id, bytes }, calibration })
    }

    fn usable_entries(&self, memories: &[Entry], scope: Option<&str>) -> Result<Vec<Entry>> {
        let keyring = self.review.keyring()?;
        let is_usable = |(_, entry): &(usize, &Entry)| {
            !entry.text.trim().is_empty()
                && belongs(&entry.scope, scope)
                && can_be_vouched_for(entry, &keyring)
        };
        let usable: Vec<_> = (1..).zip(memories).filter(is_usable).collect();
        if usable.len() < MIN_ENTRIES {
            return Err(Error::Input(format!(
                "calibration needs {MIN_ENTRIES} memories or more, and there are {}",
                usable.len()
            )));
        }
        let prepare = |&(position, entry): &(usize, &Entry)| {
            let mut entry = self.checked_write(entry)?;
            entry.id.get_or_insert_with(|| position.to_string());
            entry.scope = entry.scope.or(scope.map(String::from));
            self.check_size(&entry).map(|()| entry)
        };
        evenly_spaced(&usable, MAX_ENTRIES).map(prepare).collect()
    }

    fn usable_retrievals(&self, retrievals: &[Retrieval], scope: Option<&str>) -> Result<Vec<Retrieval>> {
        let usable: Vec<_> = retrievals
            .iter()
            .filter(|retrieval| !retrieval.passages.is_empty() && belongs(&retrieval.query.scope, scope))
            .collect();
        let keyring = self.review.keyring()?;
        let prepare = |retrieval: &&Retrieval| {
            let checked = self.checked_read(retrieval)?;
            let is_own = |&at: &usize| {
                belongs(&checked.passages[at].scope, scope)
                    && can_be_vouched_for(&checked.passages[at], &keyring)
            };
            let own: Vec<usize> = (0..checked.passages.len()).filter(is_own).collect();
            let mut retrieval = checked.select(&own);
            retrieval.query.scope = retrieval.query.scope.or(scope.map(String::from));
            retrieval.passages.iter().try_for_each(|passage| self.check_size(passage)).map(|()| retrieval)
        };
        evenly_spaced(&usable, MAX_RETRIEVALS).map(prepare).collect()
    }

    fn check_size(&self, entry: &Entry) -> Result<()> {
        if entry.text.len() <= self.policy.limits.max_entry_bytes {
            return Ok(());
        }
        let name = entry.id.as_ref().map_or_else(|| "a passage".to_owned(), |id| format!("`{id}`"));
        Err(Error::Input(format!("{name} is over `limits.max_entry_bytes`; split it or leave it out")))
    }

    /// The latest queries of each scope, as many as a history holds.
    fn seed_queries(&self, queries: &[Query], scope: Option<&str>) -> Result<Vec<StoredQuery>> {
        let (mut counts, mut seeds) = (BTreeMap::<_, usize>::new(), Vec::new());
        for query in
            queries.iter().rev().filter(|query| !query.text.trim().is_empty() && belongs(&query.scope, scope))
        {
            let query = self.checked_search(query)?;
            let count = counts.entry(query.scope.clone()).or_default();
            *count += 1;
            if *count <= self.policy.history.queries {
                seeds.push(history::stored_query(query, &self.models));
            }
        }
        seeds.reverse();
        Ok(seeds)
    }
}

/// The user who confirmed an entry may be the attacker.
fn can_be_vouched_for(entry: &Entry, keyring: &Keyring) -> bool {
    !keyring.verify(entry).is_ok_and(|claims| claims.is_confirmed || claims.is_stopped)
}

/// A scope's own baseline takes nothing that is marked as another scope's.
fn belongs(own: &Option<String>, scope: Option<&str>) -> bool {
    scope.is_none() || own.as_deref().is_none_or(|own| own.is_empty() || Some(own) == scope)
}

/// All of the items, or `at_most` of them from throughout.
fn evenly_spaced<T>(items: &[T], at_most: usize) -> impl Iterator<Item = &T> {
    let count = items.len().min(at_most);
    (0..count).map(move |step| &items[step * items.len() / count])
}
