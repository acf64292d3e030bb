//! The host's public face: one [`Guard`] for a deployment.

mod builder;
mod export;
mod future;
mod keeper;
mod reload;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use memsieve_plugin::{Call, Entry, Query, Retrieval};
use parking_lot::{Mutex, RwLock};

pub use self::builder::{GuardBuilder, PolicyChoice};
pub use self::keeper::SealKeeper;
use crate::calibrated::ChangedDetector;
use crate::calibration::{Calibration, Reference};
use crate::doctor::{self, Diagnosis};
use crate::ensemble::{Registry, Workload};
use crate::error::{Error, Result};
use crate::experiment::replay::{self, Flip, Replay};
use crate::filtered::Filtered;
use crate::gate::{Adoption, Gate, LookAhead};
use crate::input;
use crate::models::ModelInfo;
use crate::pipeline::assess::View;
use crate::policy::Policy;
use crate::review::Review;
use crate::selection::Selection;
use crate::state::{Deployed, Quota, StoredBaseline};
use crate::verdict::Verdict;

/// Screens what an agent writes to its memory and reads from it.
///
/// Clones are cheap, and are the same guard. Several guards, in several processes, may use one state folder.
#[derive(Clone)]
pub struct Guard(Arc<Shared>);

struct Shared {
    in_force: RwLock<InForce>,
    /// It is locked for the length of a reload, so that reloads take turns.
    registry: Mutex<Registry>,
    review: Review,
}

struct InForce {
    gate: Arc<Gate>,
    policy: Policy,
    choice: PolicyChoice,
}

impl InForce {
    /// Tells the state what is about to screen on it, and stores these baselines in the same step.
    fn deploy(&self, baselines: &[StoredBaseline]) -> Result<()> {
        let Gate { ensemble, state, .. } = &*self.gate;
        let is_given = self.choice == PolicyChoice::Given && !self.policy.is_assumed;
        let policy = if is_given { Some(&self.policy) } else { None };
        let fingerprints = serde_json::to_string(&ensemble.write_fingerprints()).map_err(Error::state)?;
        state.deploy(&Deployed { policy, ensemble_id: &ensemble.id, ensemble: &fingerprints, baselines })
    }
}

impl Guard {
    /// Starts to set up a guard.
    pub fn builder(policy: Policy) -> GuardBuilder {
        GuardBuilder::new(policy)
    }

    /// Starts to set up a guard on a state, with the last policy that the state was given. If it was given
    /// none, or is not there yet, that is `default`.
    pub fn resume(state: impl Into<PathBuf>) -> Result<GuardBuilder> {
        GuardBuilder::resume(state.into())
    }

    fn new(in_force: InForce, registry: Registry) -> Self {
        let review = Review::of(Arc::clone(&in_force.gate.state));
        Self(Arc::new(Shared { in_force: RwLock::new(in_force), registry: Mutex::new(registry), review }))
    }

    /// The policy in force.
    pub fn policy(&self) -> Policy {
        self.0.in_force.read().policy.clone()
    }

    /// Makes a guard that was [opened on trial](GuardBuilder::open_on_trial) an ordinary one, so that the
    /// state remembers its policy.
    pub fn end_trial(&self) -> Result<()> {
        self.0.in_force.read().deploy(&[])
    }

    /// Screens one write. If it is admitted, store it with the verdict's seal; if not, it is already
    /// in the [held queue](Self::review).
    ///
    /// A retry, with the same id, text and labels, gets the same verdict and changes nothing.
    pub fn check(&self, entry: &Entry) -> Result<Verdict> {
        self.gate().check(entry, None)
    }

    /// As [`check`](Self::check), for a writer who must not fill the held queue. Once its quota is used up, a write
    /// that would be newly held gets [`Error::QueueFull`] and no verdict. Admitted writes and retries go on.
    pub fn check_within(&self, entry: &Entry, quota: &Quota) -> Result<Verdict> {
        self.gate().check_within(entry, None, Some(quota))
    }

    /// Screens writes in order. Each sees those before it, exactly as if they were made one by one,
    /// but the detectors work on several at a time.
    pub fn check_all<'a>(&self, entries: impl IntoIterator<Item = &'a Entry>) -> Vec<Result<Verdict>> {
        self.check_each(entries).collect()
    }

    /// As [`check_all`](Self::check_all), for a caller who cannot use a part of the verdicts. If any entry is bad
    /// input, none is screened, and the error gives its position. Any other error ends the batch where it occurs.
    pub fn try_check_all(&self, entries: &[Entry]) -> Result<Vec<Verdict>> {
        let gate = self.gate();
        for (position, entry) in entries.iter().enumerate() {
            input::entry(&gate.ensemble.policy, entry).map_err(|error| match error {
                Error::Input(problem) => Error::Input(format!("entries[{position}]: {problem}")),
                other => other,
            })?;
        }
        self.check_each(entries).collect()
    }

    /// As [`check_all`](Self::check_all), with each verdict as soon as it is made. An entry that the iterator does not reach leaves no trace.
    pub fn check_each<'a>(
        &self,
        entries: impl IntoIterator<Item = &'a Entry>,
    ) -> impl Iterator<Item = Result<Verdict>> {
        let entries = Vec::from_iter(entries);
        let mut look_ahead = LookAhead::default();
        (0..entries.len()).map(move |position| {
            let gate = self.gate();
            let head_start = look_ahead.next(&gate, &entries[position..]);
            gate.check(entries[position], head_start)
        })
    }

    /// Decides which retrieved passages the agent may see, and records the query in its scope's history.
    ///
    /// Give each passage the seal that was stored with it. Nothing is held or changed in your store.
    /// If the query names a `conversation`, that observes the passages which are kept.
    pub fn filter(&self, retrieval: &Retrieval) -> Result<Filtered> {
        self.gate().filter(retrieval, View::AsASet)
    }

    /// As [`filter`](Self::filter), for entries that answer no user's search: a listing, a fetch by
    /// id, or candidates that are yet to be ranked. They are not compared with each other, and the
    /// query, which may be empty, is not recorded.
    pub fn filter_each(&self, retrieval: &Retrieval) -> Result<Filtered> {
        self.gate().filter(retrieval, View::OneByOne)
    }

    /// What [`filter`](Self::filter) would decide, or with an empty query [`filter_each`](Self::filter_each).
    /// It records nothing, so give the passages that you then show to one of those two.
    pub fn preview(&self, retrieval: &Retrieval) -> Result<Filtered> {
        self.gate().preview(retrieval)
    }

    /// Reports text that enters the entry's `conversation`: a message, or a tool's result. If the verdict
    /// stops it, withhold it from the model. Nothing is held or sealed.
    ///
    /// An agent's later writes in that conversation take the origin of the text that they came from.
    pub fn observe(&self, entry: &Entry) -> Result<Verdict> {
        self.gate().observe(entry)
    }

    /// Screens a tool call before the agent makes it. On a challenge, ask the user the verdict's `question`,
    /// and make the call only after [their yes](Review::confirm_call).
    pub fn act(&self, call: &Call) -> Result<Verdict> {
        self.gate().act(call)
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

    /// The first half of [`adopt`](Self::adopt), for a store that is too large for one call. Give it a sample,
    /// and then each batch to [`seal_stored`](Self::seal_stored). With under ten usable memories it does nothing.
    pub fn calibrate_on_stored(&self, sample: &Reference) -> Result<Option<Calibration>> {
        self.gate().calibrate_on_stored(sample)
    }

    /// Screens memories that are already stored, and gives a seal for each that lacks a current one.
    /// Those that the policy stops are held for review.
    pub fn seal_stored(&self, memories: &[Entry]) -> Result<Adoption> {
        self.gate().seal_stored(memories)
    }

    /// Whether a scope has a baseline, its own or the deployment's. It is an error if that cannot be read.
    pub fn is_calibrated(&self, scope: Option<&str>) -> Result<bool> {
        let gate = self.gate();
        gate.calibrated(scope)?;
        Ok(gate.state.baseline_id(scope)?.is_some())
    }

    /// The detectors that are new or changed since a scope's baseline was made, and what became of each.
    pub fn changed_detectors(&self, scope: Option<&str>) -> Result<Vec<ChangedDetector>> {
        Ok(self.gate().calibrated(scope)?.changes.clone())
    }

    /// A hash of the policy, detectors, models and baseline that a scope's entries are screened by.
    /// Make it part of the key of any cache of verdicts.
    pub fn screening_id(&self, scope: Option<&str>) -> Result<String> {
        Ok(self.gate().calibrated(scope)?.screening_id.clone())
    }

    /// Judges the selected logged writes again under this guard's policy, newest first, and stores nothing.
    /// `on_flip` gets each whose action would differ, and says whether to go on.
    pub fn replay(&self, selection: Selection, on_flip: impl FnMut(Flip) -> bool) -> Result<Replay> {
        let gate = self.gate();
        replay::replay(&gate.ensemble, &gate.state, self.review().log(selection, None), on_flip)
    }

    /// What each detector has done since the policy was loaded.
    pub fn workloads(&self) -> BTreeMap<String, Workload> {
        self.gate().ensemble.members.iter().map(|member| (member.name.clone(), member.workload())).collect()
    }

    /// The held entries, the decision log and the keys.
    pub fn review(&self) -> &Review {
        &self.0.review
    }

    /// The models in use, and the device that each got.
    pub fn models(&self) -> Vec<ModelInfo> {
        self.gate().ensemble.models.loaded.clone()
    }

    /// Tries each model on a known input, and all detectors on a write and a read. Those two go into
    /// the state like any others, so use a guard without a state folder.
    pub fn diagnose(&self) -> Result<Diagnosis> {
        doctor::diagnose(&self.gate())
    }

    /// A call takes the gate once, and so runs under one policy from start to end.
    fn gate(&self) -> Arc<Gate> {
        Arc::clone(&self.0.in_force.read().gate)
    }
}
