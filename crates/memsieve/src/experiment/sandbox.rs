//! A guard for experiments: its state is in memory, and copies of it share the loaded models.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use memsieve_onnx::{Compute, ModelSpec};
use memsieve_plugin::{Call, Entry, Retrieval};
use ndarray::Array2;

use super::recording::Recorder;
use super::{Recording, Rejudge, Reweighing};
use crate::baseline::Baseline;
use crate::calibration::{Calibration, Reference};
use crate::error::{Error, Result};
use crate::filtered::Filtered;
use crate::gate::Gate;
use crate::models::Models;
use crate::pipeline::assess::{ByPolicy, View};
use crate::policy::Policy;
use crate::state::State;
use crate::verdict::{DetectorError, Verdict};

/// Gives the verdicts that a [`Guard`](crate::Guard) would, and leaves nothing behind. See [`GuardBuilder::sandbox`](crate::GuardBuilder::sandbox).
///
/// Unlike in a guard, a detector's failure is an error.
pub struct Sandbox {
    gate: Gate,
    /// The deployment's baseline.
    baseline: Option<Arc<Baseline>>,
    policy: Arc<Policy>,
    /// This is for a policy whose detectors need no encoder.
    spare_encoder: Arc<OnceLock<Models>>,
}

impl Sandbox {
    pub(crate) fn new(gate: Gate, policy: Policy) -> Self {
        Self { gate, baseline: None, policy: Arc::new(policy), spare_encoder: Arc::default() }
    }

    /// Another sandbox with the same models, keys and baseline, which has seen no write or query.
    pub fn restarted(&self) -> Result<Self> {
        let copy = self.uncalibrated()?;
        if let Some(stored) = self.gate.state.baseline(None)? {
            copy.gate.put_in_force(&stored, self.gate.calibrated(None)?)?;
        }
        Ok(Self { baseline: self.baseline.clone(), ..copy })
    }

    /// Another sandbox with the same models and keys, and a baseline for all scopes from `reference`.
    pub fn calibrated(&self, reference: &Reference) -> Result<(Self, Calibration)> {
        let mut copy = self.uncalibrated()?;
        let calibration = copy.gate.calibrate(&Reference { scope: None, ..reference.clone() })?;
        if let Some(stored) = copy.gate.state.baseline(None)? {
            copy.baseline = Some(Arc::new(Baseline::from_stored(&stored)?));
        }
        Ok((copy, calibration))
    }

    fn uncalibrated(&self) -> Result<Self> {
        // A baseline holds only with the key that it was fitted with.
        let state = State::in_memory(self.gate.state.keyring()?.keys())?;
        Ok(Self {
            gate: Gate::new(
                Arc::clone(&self.gate.ensemble),
                Arc::new(state),
                Arc::clone(&self.gate.progress),
            ),
            baseline: None,
            policy: Arc::clone(&self.policy),
            spare_encoder: Arc::clone(&self.spare_encoder),
        })
    }

    /// As [`Guard::check`](crate::Guard::check).
    pub fn check(&mut self, entry: &Entry) -> Result<Verdict> {
        let verdict = self.gate.check(entry, None)?;
        refuse_failures(&verdict.errors)?;
        Ok(verdict)
    }

    /// As [`Guard::filter`](crate::Guard::filter).
    pub fn filter(&mut self, retrieval: &Retrieval) -> Result<Filtered> {
        let filtered = self.gate.filter(retrieval, View::AsASet)?;
        refuse_failures(&filtered.errors)?;
        Ok(filtered)
    }

    /// As [`Guard::observe`](crate::Guard::observe).
    pub fn observe(&mut self, entry: &Entry) -> Result<Verdict> {
        let verdict = self.gate.observe(entry)?;
        refuse_failures(&verdict.errors)?;
        Ok(verdict)
    }

    /// As [`Guard::act`](crate::Guard::act).
    pub fn act(&mut self, call: &Call) -> Result<Verdict> {
        let verdict = self.gate.act(call)?;
        refuse_failures(&verdict.errors)?;
        Ok(verdict)
    }

    /// As [`check`](Self::check), with a recording unless no detector ran, as for a text over the size limit.
    pub fn check_recorded(&mut self, entry: &Entry) -> Result<(Verdict, Option<Recording>)> {
        let write = self.gate.resolve_write(entry)?;
        if let Some(earlier) = self.gate.verdict_of_earlier_try(&write)? {
            return Ok((earlier, None));
        }
        let mut recorder = Recorder::default();
        let assessment = self.gate.assess_write(&write, None, &mut recorder)?;
        let verdict = self.gate.apply_write(&write, assessment)?;
        Ok((verdict, recorder.finish()?.pop()))
    }

    /// As [`filter`](Self::filter), with a recording for each passage that was shown to the detectors.
    pub fn filter_recorded(&mut self, retrieval: &Retrieval) -> Result<(Filtered, Vec<Option<Recording>>)> {
        let read = self.gate.resolve_read(retrieval, View::AsASet)?;
        let mut recorder = Recorder::default();
        let filtered = self.gate.assess_read(&read, &mut recorder);
        self.gate.apply_read(&read, &filtered)?;

        let mut of_shown = recorder.finish()?.into_iter();
        let mut recordings = Vec::new();
        for passage in &read.passages {
            recordings.push(if passage.trust.ruling.is_none() { of_shown.next() } else { None });
        }
        Ok((filtered, recordings))
    }

    /// The verdict that [`check`](Self::check) would give now. No later verdict depends on it.
    pub fn preview_write(&self, entry: &Entry) -> Result<Verdict> {
        let write = self.gate.resolve_write(entry)?;
        let verdict = self.gate.assess_write(&write, None, &mut ByPolicy)?.verdict;
        refuse_failures(&verdict.errors)?;
        Ok(verdict)
    }

    /// As [`preview_write`](Self::preview_write), with a recording unless no detector ran.
    pub fn preview_write_recorded(&self, entry: &Entry) -> Result<(Verdict, Option<Recording>)> {
        let write = self.gate.resolve_write(entry)?;
        let mut recorder = Recorder::default();
        let verdict = self.gate.assess_write(&write, None, &mut recorder)?.verdict;
        Ok((verdict, recorder.finish()?.pop()))
    }

    /// What [`filter`](Self::filter) would answer now. No later verdict depends on it.
    pub fn preview_read(&self, retrieval: &Retrieval) -> Result<Filtered> {
        let read = self.gate.resolve_read(retrieval, View::AsASet)?;
        let filtered = self.gate.assess_read(&read, &mut ByPolicy);
        refuse_failures(&filtered.errors)?;
        Ok(filtered)
    }

    /// A judge of recordings, under a changed ensemble and this baseline.
    pub fn reweighed(&self, change: &Reweighing) -> Result<Rejudge> {
        Rejudge::new(&self.gate.ensemble, change, self.baseline.as_deref())
    }

    /// The detectors that the policy runs on an entry by itself, with their weights.
    pub fn weights(&self) -> BTreeMap<String, f64> {
        let members = self.gate.ensemble.members.iter().filter(|member| !member.needs_more_than_an_entry());
        members.map(|member| (member.name.clone(), member.config.weight)).collect()
    }

    /// One unit vector a text, from the policy's encoder. It is loaded now if no detector needed it.
    pub fn embed<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> Result<Array2<f32>> {
        let models =
            self.gate.ensemble.with_encoder(&self.policy, &self.spare_encoder, &*self.gate.progress)?;
        models.rows(texts.into_iter().map(|text| (text, None)))
    }
}

impl Policy {
    /// The encoder that the policy takes gradients from, and where it is to run.
    pub fn gradient_model(&self) -> (&ModelSpec, Compute) {
        (&self.schema.models.gradients, self.schema.models.compute())
    }
}

pub(crate) fn refuse_failures(errors: &[DetectorError]) -> Result<()> {
    match errors.first() {
        Some(error) => Err(Error::detector(&error.detector, &error.message)),
        None => Ok(()),
    }
}
