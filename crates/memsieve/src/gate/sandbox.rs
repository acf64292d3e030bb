//! A guard for experiments: its state is in memory, and copies of it share the loaded models.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use memsieve_onnx::{Compute, ModelSpec};
use memsieve_plugin::{Entry, Need, Retrieval};
use ndarray::Array2;
use parking_lot::Mutex;
use quick_cache::sync::Cache;

use super::{Calibration, Gate, Purpose, Recording, Rejudge, Reweighing};
use crate::calibration::Baseline;
use crate::models::Models;
use crate::state::{State, StoredBaseline};
use crate::{DetectorError, Filtered, Policy, Reference, Result, Review, Verdict, ensemble};

/// Gives the verdicts that a [`Guard`](crate::Guard) would, and leaves nothing behind. See [`GuardBuilder::sandbox`](crate::GuardBuilder::sandbox).
///
/// Unlike in a guard, a detector's failure is an error.
pub struct Sandbox {
    /// The three share one state.
    live: Gate,
    recorded: Gate,
    preview: Gate,
    /// The deployment's baseline, with its id.
    baseline: Option<Arc<(String, Baseline)>>,
    policy: Arc<Policy>,
    /// For a policy whose detectors need no encoder.
    spare_encoder: Arc<OnceLock<Models>>,
}

impl Sandbox {
    pub(crate) fn new(gate: &Gate, policy: Policy) -> Result<Self> {
        let [live, recorded, preview] = gate.on_empty_state()?;
        Ok(Self {
            live,
            recorded,
            preview,
            baseline: None,
            policy: Arc::new(policy),
            spare_encoder: Arc::default(),
        })
    }

    /// Another sandbox with the same models, keys and baseline, which has seen no write or query.
    pub fn restarted(&self) -> Result<Self> {
        let copy = self.uncalibrated()?;
        if let Some((id, bytes)) = self.live.review.state.baseline(None)? {
            copy.live.review.state.put_baselines(&[StoredBaseline { scope: None, id: id.clone(), bytes }])?;
            let screening = self.live.screening(None)?;
            for gate in [&copy.live, &copy.recorded, &copy.preview] {
                gate.screenings.insert(Some(id.clone()), Arc::clone(&screening));
            }
        }
        Ok(Self { baseline: self.baseline.clone(), ..copy })
    }

    /// Another sandbox with the same models and keys, and a baseline for all scopes from `reference`.
    pub fn calibrated(&self, reference: &Reference) -> Result<(Self, Calibration)> {
        let copy = self.uncalibrated()?;
        let calibration = copy.live.calibrate(&Reference { scope: None, ..reference.clone() })?;
        let parse =
            |(id, bytes): (String, Vec<u8>)| Baseline::from_bytes(&bytes).map(|own| Arc::new((id, own)));
        let baseline = copy.live.review.state.baseline(None)?.map(parse).transpose()?;
        Ok((Self { baseline, ..copy }, calibration))
    }

    fn uncalibrated(&self) -> Result<Self> {
        let [live, recorded, preview] = self.live.on_empty_state()?;
        let (policy, spare_encoder) = (Arc::clone(&self.policy), Arc::clone(&self.spare_encoder));
        Ok(Self { live, recorded, preview, baseline: None, policy, spare_encoder })
    }

    /// As [`Guard::check`](crate::Guard::check).
    pub fn check(&mut self, entry: &Entry) -> Result<Verdict> {
        let verdict = self.live.check(entry)?;
        refuse_failures(&verdict.errors).map(|()| verdict)
    }

    /// As [`Guard::filter`](crate::Guard::filter).
    pub fn filter(&mut self, retrieval: &Retrieval) -> Result<Filtered> {
        let filtered = self.live.filter(retrieval)?;
        refuse_failures(&filtered.errors).map(|()| filtered)
    }

    /// As [`check`](Self::check), with a recording unless no detector ran, as for a text over the size limit.
    pub fn check_recorded(&mut self, entry: &Entry) -> Result<(Verdict, Option<Recording>)> {
        let verdict = self.recorded.check(entry);
        let recording = self.recorded.take_recordings().into_iter().next();
        Ok((verdict?, recording.map(Recording::complete).transpose()?))
    }

    /// As [`filter`](Self::filter), with a recording for each passage that was shown to the detectors.
    pub fn filter_recorded(&mut self, retrieval: &Retrieval) -> Result<(Filtered, Vec<Option<Recording>>)> {
        let filtered = self.recorded.filter(retrieval);
        let mut recordings = self.recorded.take_recordings().into_iter().peekable();
        let filtered = filtered?;
        let recording_of = |(passage, verdict): (&Entry, &crate::PassageVerdict)| {
            let is_own = |next: &Recording| next.entry.id == verdict.id && next.entry.text == passage.text;
            recordings.next_if(is_own).map(Recording::complete).transpose()
        };
        let recordings = retrieval.passages.iter().zip(&filtered.passages).map(recording_of);
        let recordings = recordings.collect::<Result<_>>()?;
        Ok((filtered, recordings))
    }

    /// The verdict that [`check`](Self::check) would give now. No later verdict depends on it.
    pub fn preview_write(&self, entry: &Entry) -> Result<Verdict> {
        let verdict = self.preview.check(entry)?;
        refuse_failures(&verdict.errors).map(|()| verdict)
    }

    /// What [`filter`](Self::filter) would answer now. No later verdict depends on it.
    pub fn preview_read(&self, retrieval: &Retrieval) -> Result<Filtered> {
        let filtered = self.preview.filter(retrieval)?;
        refuse_failures(&filtered.errors).map(|()| filtered)
    }

    /// A judge of recordings, under a changed ensemble and this baseline.
    pub fn reweighed(&self, change: &Reweighing) -> Result<Rejudge> {
        self.live.reweighed(change, self.baseline.as_deref().map(|(id, baseline)| (id.as_str(), baseline)))
    }

    /// The detectors that the policy runs, with their weights.
    pub fn weights(&self) -> BTreeMap<String, f64> {
        self.live.members.iter().map(|member| (member.name.clone(), member.config.weight)).collect()
    }

    /// One unit vector a text, from the policy's encoder. It is loaded now if no detector needed it.
    pub fn embed<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> Result<Array2<f32>> {
        let models = self.live.models_for(&self.policy, &self.spare_encoder, &[Need::Encoder])?;
        models.rows(texts.into_iter().map(|text| (text, None)))
    }
}

impl Policy {
    /// The encoder that the policy takes gradients from, and where it is to run.
    pub fn gradient_model(&self) -> (&ModelSpec, Compute) {
        (&self.schema.models.gradients, self.schema.models.compute())
    }
}

fn refuse_failures(errors: &[DetectorError]) -> Result<()> {
    errors.first().map_or(Ok(()), |error| Err(ensemble::failed(&error.detector, &error.message)))
}

impl Gate {
    /// A live guard, a recorded one and a previewing one, on one new state.
    fn on_empty_state(&self) -> Result<[Self; 3]> {
        let state: Arc<State> = Arc::new(State::in_memory()?);
        // A baseline holds only with the key that it was fitted with.
        let keys = match &self.review.supplied_keys[..] {
            [] => self.review.state.keys()?,
            supplied => supplied.to_vec(),
        };
        let gate = |purpose| Self {
            policy: Arc::clone(&self.policy),
            members: self.members.clone(),
            fingerprints: self.fingerprints.clone(),
            models: Arc::clone(&self.models),
            detector_key: self.detector_key.clone(),
            review: Review { state: Arc::clone(&state), supplied_keys: keys.clone() },
            screenings: Cache::new(self.screenings.capacity() as usize),
            progress: Arc::clone(&self.progress),
            purpose,
            keyring: Mutex::default(),
            long_call: Default::default(),
        };
        Ok([Purpose::Live, Purpose::Recorded(Mutex::default()), Purpose::Preview].map(gate))
    }
}
