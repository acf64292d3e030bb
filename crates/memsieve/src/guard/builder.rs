//! Sets up a [`Guard`].

use std::path::{Path, PathBuf};
use std::sync::Arc;

use memsieve_onnx::{Progress, Silent};
use memsieve_plugin::boundary::protocol::Plugin;
use memsieve_plugin::{Detector, Moment};

use super::{Guard, InForce};
use crate::auditor::{AuditPlan, Auditor};
use crate::ensemble::{self, DetectorInfo, Loaded, Member, Registry};
use crate::error::Result;
use crate::experiment::Sandbox;
use crate::gate::Gate;
use crate::policy::Policy;
use crate::policy::schema::AUDIT;
use crate::seal::SealKey;
use crate::state::{Missing, Remembered, State};

/// Sets up a [`Guard`].
pub struct GuardBuilder {
    policy: Policy,
    choice: PolicyChoice,
    registry: Registry,
    state: Option<PathBuf>,
    missing_state: Missing,
    seal_keys: Vec<SealKey>,
    progress: Arc<dyn Progress>,
}

/// How a builder came by its policy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum PolicyChoice {
    /// The caller gave it.
    Given,
    /// It is the last one that the state was given.
    Remembered,
    /// It is `default`, since the state was never given one.
    Default,
}

impl GuardBuilder {
    pub(super) fn new(policy: Policy) -> Self {
        Self {
            policy,
            choice: PolicyChoice::Given,
            registry: Registry::built_in(),
            state: None,
            missing_state: Missing::Create,
            seal_keys: Vec::new(),
            progress: Arc::new(Silent),
        }
    }

    pub(super) fn resume(place: PathBuf) -> Result<Self> {
        let Remembered { policy, inherited_log_days } = remembered_in(&place)?;
        let (policy, choice) = match policy {
            Some(policy) => (policy, PolicyChoice::Remembered),
            None => {
                let mut policy = Policy::load("default")?;
                policy.is_assumed = true;
                // A longer log was kept under some other policy. None of it goes until a policy is given.
                if inherited_log_days > policy.schema.log.retention_days + 1 {
                    policy.schema.log.retention_days = u16::MAX;
                }
                (policy, PolicyChoice::Default)
            }
        };
        Ok(Self { choice, ..Self::new(policy) }.state(place))
    }

    /// The policy that it will load.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// How it came by that policy.
    pub fn policy_choice(&self) -> PolicyChoice {
        self.choice
    }

    /// Keeps the state in this folder, which is made if need be, or with the `postgres` feature at this
    /// `postgres://` URL or keyword string. Without either, the state is in memory, and held entries and keys end
    /// with the guard.
    pub fn state(mut self, folder: impl Into<PathBuf>) -> Self {
        self.state = Some(folder.into());
        self
    }

    /// Refuses to make a new state, unless in a folder that exists and is empty. A program that only reads
    /// should ask for this: under a mistyped path, it would know no seal and no revocation.
    pub fn require_state(mut self) -> Self {
        self.missing_state = Missing::CreateInEmptyFolder;
        self
    }

    /// Uses these keys, oldest first, in place of the state's own. The last one signs.
    ///
    /// The state's own keys then verify nothing, and it refuses a guard that is given no keys.
    pub fn seal_keys(mut self, keys: impl IntoIterator<Item = SealKey>) -> Self {
        self.seal_keys = keys.into_iter().collect();
        self
    }

    /// Reports downloads and calibration to `progress`.
    pub fn progress(mut self, progress: Arc<dyn Progress>) -> Self {
        self.progress = progress;
        self
    }

    /// Lets the policy name a detector of your own, with no library to load.
    pub fn link<D: Detector>(mut self) -> Self {
        self.registry.link::<D>();
        self
    }

    /// The same, for a binding to another language.
    #[doc(hidden)]
    pub fn link_plugin(mut self, name: &str, plugin: Arc<dyn Plugin>) -> Self {
        self.registry.link_plugin(name, plugin);
        self
    }

    /// Loads the policy's detectors and checks their settings, without any model or state.
    pub fn inventory(&self) -> Result<Vec<DetectorInfo>> {
        ensemble::inventory(&self.policy, &self.registry)
    }

    /// Loads the detectors and their models, first fetching what is not cached, and opens the state.
    /// The state remembers a policy that was given.
    pub fn open(self) -> Result<Guard> {
        let guard = self.open_on_trial()?;
        guard.end_trial()?;
        Ok(guard)
    }

    /// The same, but the state keeps the policy that it remembers, until [`Guard::end_trial`]. Use it to
    /// [`replay`](Guard::replay) under a policy that you only consider.
    pub fn open_on_trial(self) -> Result<Guard> {
        let gate = self.gate(self.state.as_deref(), screens_entries)?;
        Ok(Guard::new(
            InForce { gate: Arc::new(gate), policy: self.policy, choice: self.choice },
            self.registry,
        ))
    }

    /// Loads the same for experiments. No state folder is opened, even if one was given.
    pub fn sandbox(self) -> Result<Sandbox> {
        Ok(Sandbox::new(self.gate(None, screens_entries)?, self.policy))
    }

    /// Loads the same to audit a store, with the detectors that need a whole store. The state keeps the
    /// policy that it remembers.
    pub fn auditor(mut self, plan: AuditPlan) -> Result<Auditor> {
        if let Some(audit) = self.policy.schema.detectors.get_mut(AUDIT)
            && audit.path.is_none()
            && !plan.has_trusted_answers
        {
            audit.settings.insert("contradictions".to_owned(), false.into());
        }
        let gate =
            self.gate(self.state.as_deref(), |member| plan.is_to_seal || member.runs_at(Moment::Audit))?;
        Ok(Auditor::new(gate, self.policy, plan))
    }

    pub(crate) fn gate(&self, place: Option<&Path>, is_wanted: impl Fn(&Member) -> bool) -> Result<Gate> {
        let loaded = Loaded::new(&self.policy, &self.registry, is_wanted, None, &*self.progress)?;
        let state = match place {
            Some(place) => State::open(place, self.missing_state, self.seal_keys.clone())?,
            None => State::in_memory(self.seal_keys.clone())?,
        };
        state.require_keys()?;
        let ensemble = loaded.with_key(state.keyring()?.oldest)?;
        Ok(Gate::new(Arc::new(ensemble), Arc::new(state), Arc::clone(&self.progress)))
    }
}

pub(super) fn screens_entries(member: &Member) -> bool {
    !member.needs_whole_store()
}

fn remembered_in(place: &Path) -> Result<Remembered> {
    if !State::exists(place)? {
        return Ok(Remembered { policy: None, inherited_log_days: 0 });
    }
    State::open(place, Missing::Refuse, Vec::new())?.remembered()
}
