//! Sets up a [`Guard`].

use std::path::{Path, PathBuf};
use std::sync::Arc;

use memsieve_onnx::{Progress, Silent};
use memsieve_plugin::boundary::protocol::Plugin;
use memsieve_plugin::{Detector, Moment};

use crate::ensemble::{self, DetectorInfo, Registry};
use crate::gate::{Auditor, Gate, Sandbox};
use crate::state::{Missing, State};
use crate::{Guard, Policy, Result, Review, SealKey};

/// Sets up a [`Guard`].
pub struct GuardBuilder {
    policy: Policy,
    registry: Registry,
    state: Option<PathBuf>,
    seal_keys: Vec<SealKey>,
    progress: Arc<dyn Progress>,
}

impl GuardBuilder {
    pub(super) fn new(policy: Policy) -> Self {
        Self {
            policy,
            registry: Registry::built_in(),
            state: None,
            seal_keys: Vec::new(),
            progress: Arc::new(Silent),
        }
    }

    /// Keeps the state in this folder, which is made if need be, or with the `postgres` feature at this
    /// `postgres://` URL. Without either, the state is in
    /// memory, and held entries and keys end with the guard.
    pub fn state(mut self, folder: impl Into<PathBuf>) -> Self {
        self.state = Some(folder.into());
        self
    }

    /// Uses these keys, oldest first, in place of the state's own. The last one signs.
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
    pub fn open(self) -> Result<Guard> {
        Ok(Guard::new(self.gate(self.state.as_deref())?, self.registry))
    }

    /// Loads the same for experiments. No state folder is opened, even if one was given.
    pub fn sandbox(self) -> Result<Sandbox> {
        Sandbox::new(&self.gate(None)?, self.policy)
    }

    /// Loads the same to audit a store. Unless it is to seal, it leaves out the detectors that take no part.
    pub fn auditor(mut self, is_to_seal: bool) -> Result<Auditor> {
        for detector in self.policy.schema.detectors.values_mut().filter(|_| !is_to_seal) {
            detector.enabled &= detector.moments.contains(&Moment::Audit);
        }
        Auditor::new(self.gate(self.state.as_deref())?, self.policy)
    }

    fn gate(&self, folder: Option<&Path>) -> Result<Gate> {
        Gate::open(&self.policy, &self.registry, None, &self.progress, || {
            let state = folder.map_or_else(State::in_memory, |place| State::open(place, Missing::Create))?;
            Ok(Review { state: Arc::new(state), supplied_keys: self.seal_keys.clone() })
        })
    }
}
