//! Sets up a [`Guard`].

use std::path::PathBuf;
use std::sync::Arc;

use memsieve_onnx::{Progress, Silent};
use memsieve_plugin::Detector;
use quick_cache::sync::Cache;

use super::Purpose;
use crate::ensemble::{self, Registry};
use crate::models::Models;
use crate::state::Sqlite;
use crate::{DetectorInfo, Guard, Policy, Result, Review, Sandbox, SealKey};

/// How many scopes' own baselines are kept ready.
const CACHED_SCREENINGS: usize = 256;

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

    /// Keeps the state in this folder, which is made if need be. Without one, the state is in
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

    /// Loads the policy's detectors and checks their settings, without any model or state.
    pub fn inventory(&self) -> Result<Vec<DetectorInfo>> {
        ensemble::inventory(&self.policy, &self.registry)
    }

    /// Loads the detectors and their models, first fetching what is not cached, and opens the state.
    pub fn open(self) -> Result<Guard> {
        let members: Vec<_> =
            ensemble::load(&self.policy, &self.registry)?.into_iter().map(Arc::new).collect();
        let needs: Vec<_> = members.iter().flat_map(|member| member.bare.needs.iter().cloned()).collect();
        let models = Arc::new(Models::load(&self.policy, &needs, &*self.progress)?);
        let state = self.state.as_deref().map_or_else(Sqlite::in_memory, Sqlite::open)?;
        let review = Review { state: Arc::new(state), supplied_keys: self.seal_keys };
        let detector_key = review.keyring()?.oldest;
        Ok(Guard {
            policy: Arc::new(self.policy.schema),
            fingerprints: members
                .iter()
                .map(|member| member.fingerprint(&models, &detector_key))
                .collect::<Result<_>>()?,
            members,
            models,
            detector_key,
            has_lasting_key: self.state.is_some() || !review.supplied_keys.is_empty(),
            review,
            screenings: Cache::new(CACHED_SCREENINGS),
            progress: self.progress,
            purpose: Purpose::Live,
        })
    }

    /// Loads the same for experiments. No state folder is opened, even if one was given.
    pub fn sandbox(self) -> Result<Sandbox> {
        let policy = self.policy.clone();
        Sandbox::new(&Self { state: None, ..self }.open()?, policy)
    }
}
