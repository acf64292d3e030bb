//! Fits each detector on all but one fold, and has it look at that fold.

use std::collections::BTreeMap;
use std::sync::Arc;

use memsieve_plugin::boundary::Instance;
use memsieve_plugin::{Entry, Moment, Retrieval, SealStatus, Vouched};
use rayon::prelude::*;

use crate::Result;
use crate::calibration::{Baseline, FOLDS, Fitted, Reading, Readings};
use crate::ensemble::{self, Failure, Member, Outcome, Surroundings};
use crate::gate::Gate;
use crate::gate::read::joined;
use crate::history::{History, Seeds};

/// One run of calibration.
pub(super) struct Run<'a> {
    pub gate: &'a Gate,
    pub vouched: Arc<Vouched>,
    pub seeds: Seeds,
}

/// A detector's model of everything, and its held-out outcomes.
pub(super) struct CrossFit {
    model: Option<Vec<u8>>,
    /// One for each entry.
    pub writes: Vec<Outcome>,
    /// One for each passage of each retrieval.
    pub reads: Vec<Outcome>,
}

impl Run<'_> {
    pub fn passages(&self) -> impl Iterator<Item = &Entry> {
        self.vouched.retrievals.iter().flat_map(|retrieval| &retrieval.passages)
    }

    /// Which passages enter the sample. One that many queries retrieve must not set what is normal.
    pub fn counted_passages(&self) -> Vec<bool> {
        const MAX_COPIES: usize = 2;
        let mut copies = BTreeMap::<&str, usize>::new();
        self.passages()
            .map(|passage| {
                *copies.entry(&passage.text).and_modify(|count| *count += 1).or_insert(1) <= MAX_COPIES
            })
            .collect()
    }

    pub fn cross_fit_all(&self) -> Result<Vec<CrossFit>> {
        let members = &self.gate.members;
        let steps = members.len() * (self.vouched.entries.len() + self.passages().count());
        self.gate.progress.task("calibrating", Some(steps as u64), || {
            members.par_iter().map(|member| self.cross_fit(member)).collect()
        })
    }

    fn cross_fit(&self, member: &Member) -> Result<CrossFit> {
        let Vouched { entries, retrievals } = &*self.vouched;
        let model = self.fit(member, Arc::clone(&self.vouched))?;
        let entry_folds = folds(entries.iter().map(|entry| entry.text.as_str()));
        let retrieval_folds = folds(retrievals.iter().map(|retrieval| retrieval.query.text.as_str()));

        let fit_without = |fold| {
            let others = || Vouched {
                entries: outside(entries, &entry_folds, fold),
                retrievals: outside(retrievals, &retrieval_folds, fold),
            };
            member.with_model(if model.is_some() { self.fit(member, Arc::new(others()))? } else { None })
        };
        let instances = (0..FOLDS).map(fit_without).collect::<Result<Vec<_>>>()?;
        let unaware_of: BTreeMap<&str, &Arc<Instance>> = entries
            .iter()
            .zip(&entry_folds)
            .map(|(entry, &fold)| (entry.text.as_str(), &instances[fold]))
            .collect();

        let write = |(at, entry): (usize, &Entry)| {
            self.inspect(
                member,
                unaware_of[entry.text.as_str()],
                entry,
                Moment::Write,
                &self.surroundings_of_entry(at),
            )
        };
        let writes = entries.iter().enumerate().map(write).collect::<Result<_>>()?;
        let read = |(retrieval, &fold): (_, &usize)| {
            self.inspect_retrieval(member, retrieval, &instances[fold], &unaware_of)
        };
        let reads = retrievals.iter().zip(&retrieval_folds).map(read).collect::<Result<Vec<_>>>()?.concat();
        Ok(CrossFit { model, writes, reads })
    }

    fn fit(&self, member: &Member, vouched: Arc<Vouched>) -> Result<Option<Vec<u8>>> {
        if vouched.entries.is_empty() {
            return Ok(None);
        }
        // Each entry brings a share of a short text's deadline.
        let bytes = vouched.entries.iter().chain(self.passages()).map(|entry| entry.text.len() + 4096).sum();
        let instance = Arc::clone(&member.bare);
        let passages = vouched.retrievals.iter().flat_map(|retrieval| &retrieval.passages);
        let surroundings =
            member.about(&self.surroundings_of_entry(0), vouched.entries.iter().chain(passages));
        match member.start(bytes, &surroundings, move |host| instance.fit(vouched, host)).wait() {
            Err(Failure::SatOut(_)) => Ok(None),
            fitted => fitted.map_err(|failure| ensemble::failed(&member.name, failure)),
        }
    }

    fn inspect(
        &self,
        member: &Member,
        instance: &Arc<Instance>,
        entry: &Entry,
        moment: Moment,
        surroundings: &Surroundings,
    ) -> Result<Outcome> {
        self.gate.progress.advance(1);
        match member
            .inspect(instance, &Arc::new(entry.clone()), moment, SealStatus::Missing, surroundings)
            .wait()
        {
            Err(Failure::Failed(_, message)) => Err(ensemble::failed(
                &member.name,
                format!("on `{}`: {message}", entry.id.as_deref().unwrap_or("a passage")),
            )),
            outcome => Ok(outcome),
        }
    }

    /// As if no passage had a seal, which is when a read is screened the most. `instance` has not
    /// seen the retrieval, and `unaware_of` has one for each passage that is also a reference entry.
    fn inspect_retrieval(
        &self,
        member: &Member,
        retrieval: &Retrieval,
        instance: &Arc<Instance>,
        unaware_of: &BTreeMap<&str, &Arc<Instance>>,
    ) -> Result<Vec<Outcome>> {
        let retrieval = Arc::new(retrieval.clone());
        let surroundings = self.gate.surroundings(History::at_read(None, &self.seeds, &retrieval, None));
        let in_set = member.inspect_retrieval(instance, &retrieval, &surroundings).wait();
        if let Err(Failure::Failed(_, message)) = in_set {
            return Err(ensemble::failed(&member.name, message));
        }
        let inspect = |(position, passage): (usize, &Entry)| {
            let instance = unaware_of.get(passage.text.as_str()).unwrap_or(&instance);
            Ok(joined(
                self.inspect(member, instance, passage, Moment::Read, &surroundings)?,
                &in_set,
                position,
            ))
        };
        retrieval.passages.iter().enumerate().map(inspect).collect()
    }

    pub fn surroundings_of_entry(&self, at: usize) -> Surroundings {
        self.gate.surroundings(History::at_calibration(&self.seeds, &self.vouched, at))
    }

    pub fn baseline(&self, fitted: &[CrossFit], scope: Option<&str>) -> Baseline {
        let counted = self.counted_passages();
        let parts = self.gate.members.iter().zip(&self.gate.fingerprints).zip(fitted).map(
            |((member, fingerprint), fit)| {
                let fitted = Fitted {
                    fitted_with: fingerprint.clone(),
                    model: fit.model.clone().map(Into::into),
                    on_writes: readings(&fit.writes, self.vouched.entries.iter()),
                    on_reads: readings(&fit.reads, self.passages())
                        .into_iter()
                        .zip(&counted)
                        .filter(|(_, counts)| **counts)
                        .map(|(readings, _)| readings)
                        .collect(),
                };
                (member.name.clone(), fitted)
            },
        );
        let queries = self.seeds.queries.iter().map(|seed| &seed.query);
        let queries = queries.chain(self.vouched.retrievals.iter().map(|retrieval| &retrieval.query));
        let entries = self.vouched.entries.iter().chain(self.passages());
        let scopes = entries.map(|entry| &entry.scope).chain(queries.map(|query| &query.scope));
        Baseline {
            scopes: Some(scopes.flatten().cloned().collect()),
            scope: scope.map(String::from),
            queries: self.seeds.queries.to_vec(),
            detectors: parts.collect(),
        }
    }
}

/// Each text's fold. Copies of one text share it, or each would be scored by a model that has seen it.
fn folds<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<usize> {
    let mut known = BTreeMap::new();
    let fold_of = |text| {
        let next = known.len() % FOLDS;
        *known.entry(text).or_insert(next)
    };
    texts.map(fold_of).collect()
}

fn outside<T: Clone>(items: &[T], folds: &[usize], fold: usize) -> Vec<T> {
    items.iter().zip(folds).filter(|(_, own)| **own != fold).map(|(item, _)| item.clone()).collect()
}

fn readings<'a>(outcomes: &[Outcome], entries: impl Iterator<Item = &'a Entry>) -> Vec<Option<Readings>> {
    let of = |(outcome, entry): (&Outcome, &Entry)| {
        Some(outcome.as_ref().ok()?.iter().map(|finding| Reading::of(finding, entry.text.len())).collect())
    };
    outcomes.iter().zip(entries).map(of).collect()
}
