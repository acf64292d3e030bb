//! Fits each detector on all but one fold, and has it look at that fold.

use std::collections::BTreeMap;
use std::sync::Arc;

use memsieve_onnx::Progress;
use memsieve_plugin::boundary::Instance;
use memsieve_plugin::{Entry, Moment, Retrieval, SealStatus, Vouched};
use rayon::prelude::*;

use super::Calibrator;
use super::order::{self, folds};
use crate::baseline::{Baseline, FOLDS, Fitted, Folds, counted_passages};
use crate::ensemble::{Ensemble, Failure, Member, Outcome, Surroundings};
use crate::error::{Error, Result};
use crate::history::{History, Seeds};
use crate::pipeline::assess::joined;
use crate::state::Scope;
use crate::statistics::{Reading, Readings};

/// One run of calibration.
pub(super) struct Run<'a> {
    pub ensemble: &'a Ensemble,
    pub progress: &'a dyn Progress,
    pub reference: Arc<Vouched>,
    pub seeds: Seeds,
    /// The entries' positions, in the order in which they are taken to have been written.
    write_order: Arc<[usize]>,
}

/// A detector's model of the whole reference, and its held-out outcomes.
pub(super) struct CrossFit {
    model: Option<Vec<u8>>,
    /// There is one for each entry.
    pub writes: Vec<Outcome>,
    /// There is one for each passage of each retrieval.
    pub reads: Vec<Outcome>,
}

/// The key is a detector's name.
pub(super) type CrossFits = BTreeMap<String, CrossFit>;

/// For each text of a reference entry, the detector that was fitted without it.
type Unaware<'a> = BTreeMap<&'a str, &'a Arc<Instance>>;

impl<'a> Run<'a> {
    pub fn new(
        Calibrator { ensemble, progress, .. }: Calibrator<'a>,
        reference: Vouched,
        seeds: Seeds,
    ) -> Self {
        let write_order = order::positions_by(&reference.entries, order::key_of_entry).into();
        Self { ensemble, progress, reference: Arc::new(reference), seeds, write_order }
    }

    fn passages(&self) -> impl Iterator<Item = &Entry> {
        self.reference.retrievals.iter().flat_map(|retrieval| &retrieval.passages)
    }

    pub fn counted_passages(&self) -> impl Iterator<Item = (usize, &Entry)> {
        counted_passages(&self.reference)
    }

    pub fn steps_per_detector(&self) -> u64 {
        (self.reference.entries.len() + self.passages().count()) as u64
    }

    pub fn cross_fit_all(&self) -> Result<CrossFits> {
        let members: Vec<_> =
            self.ensemble.members.iter().filter(|member| !member.needs_more_than_an_entry()).collect();
        let steps = members.len() as u64 * self.steps_per_detector();
        self.progress.task("calibrating", Some(steps), || {
            members.par_iter().map(|member| Ok((member.name.clone(), self.cross_fit(member)?))).collect()
        })
    }

    pub fn cross_fit(&self, member: &Member) -> Result<CrossFit> {
        let Vouched { entries, retrievals } = &*self.reference;
        let model = self.fit(member, Arc::clone(&self.reference))?;
        let entry_folds = folds(entries.iter().map(|entry| entry.text.as_str()));
        let retrieval_folds = folds(retrievals.iter().map(|retrieval| retrieval.query.text.as_str()));

        let mut without_fold = Vec::new();
        for fold in 0..FOLDS {
            let mut fold_model = None;
            if model.is_some() {
                let entries = outside(entries, &entry_folds, fold);
                let retrievals = outside(retrievals, &retrieval_folds, fold);
                fold_model = self.fit(member, Arc::new(Vouched { entries, retrievals }))?;
            }
            without_fold.push(member.with_model(fold_model)?);
        }
        let mut unaware = Unaware::new();
        for (entry, &fold) in entries.iter().zip(&entry_folds) {
            unaware.insert(&entry.text, &without_fold[fold]);
        }

        let mut writes = Vec::new();
        for (position, entry) in entries.iter().enumerate() {
            let surroundings = self.surroundings_of_entry(position);
            writes.push(self.inspect(
                member,
                unaware[entry.text.as_str()],
                entry,
                Moment::Write,
                &surroundings,
            )?);
        }
        let mut reads = Vec::new();
        for (retrieval, &fold) in retrievals.iter().zip(&retrieval_folds) {
            reads.extend(self.inspect_retrieval(member, retrieval, &without_fold[fold], &unaware)?);
        }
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
        let surroundings = member.surroundings_for(
            &self.surroundings_of_entry(self.write_order[0]),
            vouched.entries.iter().chain(passages),
        );
        match member.start(bytes, surroundings, move |host| instance.fit(vouched, host)).wait() {
            Ok(model) => Ok(model),
            Err(Failure::SatOut(_) | Failure::NotCalibrated) => Ok(None),
            Err(failure) => Err(Error::detector(&member.name, failure)),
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
        self.progress.advance(1);
        let outcome = member
            .inspect(instance, &Arc::new(entry.clone()), moment, SealStatus::Missing, surroundings)
            .wait();
        if let Err(Failure::Failed(_, message)) = outcome {
            let name = entry.id.as_deref().unwrap_or("a passage");
            return Err(Error::detector(&member.name, format!("on `{name}`: {message}")));
        }
        Ok(outcome)
    }

    /// Looks at a retrieval as if no passage had a seal, which is when a read is screened the most.
    /// `instance` has not seen the retrieval.
    fn inspect_retrieval(
        &self,
        member: &Member,
        retrieval: &Retrieval,
        instance: &Arc<Instance>,
        unaware: &Unaware,
    ) -> Result<Vec<Outcome>> {
        let retrieval = Arc::new(retrieval.clone());
        let surroundings = self.ensemble.surroundings(History::at_read(None, &self.seeds, &retrieval, None));
        let in_set = member.inspect_retrieval(instance, &retrieval, &surroundings).wait();
        if let Err(Failure::Failed(_, message)) = in_set {
            return Err(Error::detector(&member.name, message));
        }
        let mut outcomes = Vec::new();
        for (position, passage) in retrieval.passages.iter().enumerate() {
            // A passage may also be a reference entry.
            let instance = unaware.get(passage.text.as_str()).unwrap_or(&instance);
            let alone = self.inspect(member, instance, passage, Moment::Read, &surroundings)?;
            outcomes.push(joined(alone, &in_set, position));
        }
        Ok(outcomes)
    }

    pub fn surroundings_of_entry(&self, position: usize) -> Surroundings {
        self.ensemble.surroundings(History::at_calibration(
            &self.seeds,
            &self.reference,
            &self.write_order,
            position,
        ))
    }

    /// One detector's part of the baseline.
    pub fn part_of(&self, member: &Member, fit: &CrossFit) -> Fitted {
        let on_writes =
            fit.writes.iter().zip(&self.reference.entries).map(|(outcome, entry)| readings(outcome, entry));
        let on_reads =
            self.counted_passages().map(|(position, passage)| readings(&fit.reads[position], passage));
        Fitted {
            fitted_with: member.fingerprint.clone(),
            model: fit.model.clone().map(Into::into),
            on_writes: on_writes.collect(),
            on_reads: on_reads.collect(),
        }
    }

    pub fn baseline(&self, fits: &CrossFits, scope: Scope) -> Result<Baseline> {
        let Vouched { entries, retrievals } = &*self.reference;
        let seed_queries = self.seeds.queries.iter().map(|seed| &seed.query);
        let queries = seed_queries.chain(retrievals.iter().map(|retrieval| &retrieval.query));
        let entry_scopes = entries.iter().chain(self.passages()).map(|entry| &entry.scope);
        let scopes = entry_scopes.chain(queries.map(|query| &query.scope));
        let mut baseline = Baseline {
            scope: scope.map(String::from),
            scopes: Some(scopes.flatten().cloned().collect()),
            queries: self.seeds.queries.to_vec(),
            folds: Folds {
                of_writes: folds(entries.iter().map(|entry| entry.text.as_str())),
                of_reads: folds(self.counted_passages().map(|(_, passage)| passage.text.as_str())),
            },
            ..Baseline::default()
        };
        for member in &self.ensemble.members {
            if let Some(fit) = fits.get(&member.name) {
                baseline.detectors.insert(member.name.clone(), self.part_of(member, fit));
            }
        }
        baseline.keep_reference(&self.reference)?;
        Ok(baseline)
    }
}

fn outside<T: Clone>(items: &[T], folds: &[usize], fold: usize) -> Vec<T> {
    items.iter().zip(folds).filter(|(_, own)| **own != fold).map(|(item, _)| item.clone()).collect()
}

fn readings(outcome: &Outcome, entry: &Entry) -> Option<Readings> {
    let findings = outcome.as_ref().ok()?;
    Some(findings.iter().map(|finding| Reading::of(finding, entry.text.len())).collect())
}
