//! The host's public face: one [`Guard`] for a deployment.

mod builder;
mod future;
mod reload;

use std::collections::BTreeMap;
use std::sync::Arc;

use memsieve_plugin::{Entry, Query, Retrieval};
use parking_lot::{Mutex, RwLock};

pub use self::builder::GuardBuilder;
use crate::ensemble::{Registry, Workload};
use crate::gate::{Adoption, Calibration, Diagnosis, Flip, Gate, LookAhead, Replay, View};
use crate::models::ModelInfo;
use crate::state::Selection;
use crate::{Error, Filtered, Policy, Reference, Result, Review, Verdict};

/// Screens what an agent writes to its memory and reads from it.
///
/// Clones are cheap, and are the same guard. Several guards, in several processes, may use one state folder.
#[derive(Clone)]
pub struct Guard(Arc<Shared>);

struct Shared {
    gate: RwLock<Arc<Gate>>,
    /// Locked for the length of a reload, so that reloads take turns.
    registry: Mutex<Registry>,
    review: Review,
}

impl Guard {
    /// Starts to set up a guard.
    pub fn builder(policy: Policy) -> GuardBuilder {
        GuardBuilder::new(policy)
    }

    fn new(gate: Gate, registry: Registry) -> Self {
        let review = gate.review.clone();
        Self(Arc::new(Shared { gate: RwLock::new(Arc::new(gate)), registry: Mutex::new(registry), review }))
    }

    /// Screens one write. If it is admitted, store it with the verdict's seal; if not, it is already
    /// in the [held queue](Self::review).
    ///
    /// A retry, with the same id, text and labels, gets the same verdict and changes nothing.
    pub fn check(&self, entry: &Entry) -> Result<Verdict> {
        self.through_gate(|gate| gate.check(entry))
    }

    /// Screens writes in order. Each sees those before it, exactly as if they were made one by one,
    /// but the detectors work on several at a time.
    pub fn check_all<'a>(&self, entries: impl IntoIterator<Item = &'a Entry>) -> Vec<Result<Verdict>> {
        self.check_each(entries).collect()
    }

    /// The same, with each verdict as soon as it is made. An entry that the iterator does not reach leaves no trace.
    pub fn check_each<'a>(
        &self,
        entries: impl IntoIterator<Item = &'a Entry>,
    ) -> impl Iterator<Item = Result<Verdict>> {
        let (entries, mut ahead) = (Vec::from_iter(entries), LookAhead::default());
        (0..entries.len()).map(move |at| {
            let mut head_start = ahead.next(&self.gate(), &entries[at..]);
            self.through_gate(|gate| gate.check_with(entries[at], head_start.as_mut()))
        })
    }

    /// Decides which retrieved passages the agent may see, and records the query in its scope's history.
    ///
    /// Give each passage the seal that was stored with it. Nothing is held or changed in your store.
    pub fn filter(&self, retrieval: &Retrieval) -> Result<Filtered> {
        self.through_gate(|gate| gate.filter(retrieval))
    }

    /// As [`filter`](Self::filter), for entries that answer no user's search: a listing, a fetch by
    /// id, or candidates that are yet to be ranked. They are not compared with each other, and the
    /// query, which may be empty, is not recorded.
    pub fn filter_each(&self, retrieval: &Retrieval) -> Result<Filtered> {
        self.through_gate(|gate| gate.read(retrieval, View::OneByOne))
    }

    /// Adds a search to its scope's query history. [`filter`](Self::filter) does this for you.
    pub fn record_query(&self, query: &Query) -> Result<()> {
        self.gate().record_query(query)
    }

    /// Learns what honest entries look like, and stores that in place of the earlier baseline.
    pub fn calibrate(&self, reference: &Reference) -> Result<Calibration> {
        self.gate().calibrate(reference)
    }

    /// Takes over a store that already holds memories: calibrates on those that are not plainly
    /// poison, then does as [`seal_stored`](Self::seal_stored) with all of them.
    pub fn adopt(&self, store: &Reference) -> Result<Adoption> {
        self.gate().adopt(store)
    }

    /// Screens memories that are already stored, and gives a seal for each that lacks a current one.
    /// Those that the policy stops are held for review.
    pub fn seal_stored(&self, memories: &[Entry]) -> Result<Adoption> {
        self.gate().seal_stored(memories)
    }

    /// Whether a scope has a baseline, its own or the deployment's. It is an error if that no longer fits.
    pub fn is_calibrated(&self, scope: Option<&str>) -> Result<bool> {
        self.screening_id(scope)?;
        Ok(self.review().state.baseline_id(scope)?.is_some())
    }

    /// A hash of the policy, detectors, models and baseline that a scope's entries are screened by.
    /// Make it part of the key of any cache of verdicts.
    pub fn screening_id(&self, scope: Option<&str>) -> Result<String> {
        self.through_gate(|gate| Ok(gate.screening(scope)?.id.clone()))
    }

    /// Judges the selected logged writes again under this guard's policy, newest first, and stores nothing.
    /// `on_flip` gets each whose action would differ, and says whether to go on.
    pub fn replay(&self, selection: Selection, on_flip: impl FnMut(Flip) -> bool) -> Result<Replay> {
        self.gate().replay(selection, on_flip)
    }

    /// What each detector has done since the policy was loaded.
    pub fn workloads(&self) -> BTreeMap<String, Workload> {
        self.gate().members.iter().map(|member| (member.name.clone(), member.workload())).collect()
    }

    /// The held entries, the decision log and the keys.
    pub fn review(&self) -> &Review {
        &self.0.review
    }

    /// The models in use, and the device that each got.
    pub fn models(&self) -> Vec<ModelInfo> {
        self.gate().models.loaded.clone()
    }

    /// The data that a detector offers for use outside memsieve, such as the watermark's green list.
    pub fn export(&self, detector: &str) -> Result<serde_json::Value> {
        self.gate().export(detector)
    }

    /// Tries each model on a known input, and all detectors on a write and a read. Those two go into
    /// the state like any others, so use a guard without a state folder.
    pub fn diagnose(&self) -> Result<Diagnosis> {
        self.gate().diagnose()
    }

    fn gate(&self) -> Arc<Gate> {
        Arc::clone(&self.0.gate.read())
    }

    /// A call runs under one policy from start to end. If a reload swaps the baseline just before
    /// the call looks it up, nothing has been stored yet, and it starts again under the new policy.
    fn through_gate<T>(&self, mut call: impl FnMut(&Gate) -> Result<T>) -> Result<T> {
        let gate = self.gate();
        match call(&gate) {
            Err(Error::StaleBaseline { .. }) if !Arc::ptr_eq(&gate, &self.gate()) => self.through_gate(call),
            result => result,
        }
    }
}
