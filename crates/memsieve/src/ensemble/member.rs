//! One detector of a policy: configured, and with threads of its own.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use memsieve_plugin::boundary::Instance;
use memsieve_plugin::boundary::protocol::{Identity, Services};
use memsieve_plugin::{Call, Entry, Finding, Moment, Need, PassageFinding, Retrieval, SealStatus};
use serde_json::Value;

use super::faults::{check_can_be_calibrated, settings_fault};
use super::fingerprint::Fingerprint;
use super::registry::{Registry, Source};
use super::runner::{self, Failure, Lane, Pending, Runner, Workload};
use super::services::{Habits, HostServices, Surroundings};
use super::unmasking::{concerns_the_stored_text, inspect_through};
use crate::error::{Error, Result};
use crate::models::{self, Models};
use crate::policy::{Policy, schema};

/// A deadline is for a short text, and is granted again for each this many bytes.
const BYTES_PER_DEADLINE: f64 = 16_384.0;

/// A detector's findings on one entry, or why it has none.
pub(crate) type Outcome = Result<Vec<Finding>, Failure>;

#[derive(Clone)]
pub(crate) struct Member {
    pub name: String,
    pub config: schema::Detector,
    /// The detector with no baseline.
    pub bare: Arc<Instance>,
    /// The ensemble sets this once the models are loaded.
    pub fingerprint: Fingerprint,
    pub(super) source: Source,
    pub(super) identity: Identity,
    pub(super) settings: Value,
    /// Whether it declares a need that concerns the text as it is stored, whoever meets that need.
    pub(super) needs_stored_text: bool,
    runner: Arc<Runner>,
    habits: Arc<Habits>,
}

impl Member {
    pub(super) fn load(
        policy: &Policy,
        registry: &Registry,
        name: &str,
        config: &schema::Detector,
    ) -> Result<Self> {
        let source = registry.source(policy, name)?;
        let identity = Instance::identify(&*source.plugin).map_err(|error| Error::detector(name, error))?;
        let mut settings = serde_json::json!(config.settings);
        settings.sort_all_objects();
        let mut bare = Instance::open(Arc::clone(&source.plugin), settings.clone(), None)
            .map_err(|error| settings_fault(policy, name, &identity.schema, error))?;
        for need in &mut bare.needs {
            if *need == Need::Retriever && policy.schema.retriever.is_none() {
                *need = Need::Encoder;
            }
        }
        let needs_stored_text = bare.needs.iter().any(concerns_the_stored_text);
        if source.plugin.has_own_models() {
            bare.needs.retain(|need| !models::is_model(need) && *need != Need::Retriever);
        }
        policy.check_signals(name, &bare.signals)?;
        Models::check_named(policy, name, &bare.needs)?;
        check_can_be_calibrated(policy, name, &bare.needs)?;
        let runner = Runner::new(name).map_err(|error| Error::detector(name, error))?;
        Ok(Self {
            name: name.to_owned(),
            config: config.clone(),
            bare: Arc::new(bare),
            fingerprint: Fingerprint::default(),
            source,
            identity,
            settings,
            needs_stored_text,
            runner: Arc::new(runner),
            habits: Arc::default(),
        })
    }

    /// Whether it looks at an entry's place in its whole store. Such a detector runs only in an audit.
    pub fn needs_whole_store(&self) -> bool {
        self.bare.needs.contains(&Need::Neighbourhood)
    }

    pub fn uses_a_model(&self) -> bool {
        self.bare.needs.iter().any(models::is_model)
    }

    fn needs_conversation(&self) -> bool {
        self.bare.needs.contains(&Need::Conversation)
    }

    /// Whether a reference entry gives it nothing to go on. Such a detector is never calibrated, and has
    /// no part in a seal.
    pub fn needs_more_than_an_entry(&self) -> bool {
        self.needs_whole_store() || self.needs_conversation() || self.config.moments == [Moment::Act]
    }

    pub fn runs_at(&self, moment: Moment) -> bool {
        let is_able = match moment {
            Moment::Write | Moment::Read => !self.needs_whole_store(),
            Moment::Act => !self.needs_whole_store() && self.bare.needs.contains(&Need::Calls),
            Moment::Audit => !self.needs_conversation(),
        };
        is_able && self.config.moments.contains(&moment)
    }

    pub fn workload(&self) -> Workload {
        self.runner.workload()
    }

    /// Whether it can start on an entry before the earlier ones of its batch are judged.
    pub fn can_work_ahead(&self) -> bool {
        !self.reads_recent_writes() && !self.runner.is_suspended(Lane::Ahead)
    }

    /// Whether it has ever asked for the recent writes.
    pub fn reads_recent_writes(&self) -> bool {
        self.habits.reads_recent_writes.load(Ordering::SeqCst)
    }

    /// Whether it has ever asked for them with the encoder's vectors.
    pub fn reads_embedded_writes(&self) -> bool {
        self.habits.reads_their_embeddings.load(Ordering::SeqCst)
    }

    /// The detector with what it learned, if it learned anything.
    pub fn with_model(&self, model: Option<Vec<u8>>) -> Result<Arc<Instance>> {
        if model.is_none() {
            return Ok(Arc::clone(&self.bare));
        }
        let opened = Instance::open(Arc::clone(&self.source.plugin), self.settings.clone(), model);
        opened.map(Arc::new).map_err(|error| Error::detector(&self.name, error))
    }

    /// The surroundings, with the caller's vectors of these entries at hand if the detector uses them.
    pub fn surroundings_for<'a>(
        &self,
        shared: &Surroundings,
        entries: impl IntoIterator<Item = &'a Entry>,
    ) -> Surroundings {
        let mut surroundings = shared.clone();
        if self.bare.needs.contains(&Need::Retriever) {
            surroundings.caller_vectors = shared.caller_vectors.of(entries);
        }
        surroundings
    }

    pub fn inspect(
        &self,
        instance: &Arc<Instance>,
        entry: &Arc<Entry>,
        moment: Moment,
        seal: SealStatus,
        surroundings: &Surroundings,
    ) -> Pending<Vec<Finding>> {
        if self.needs_conversation() && surroundings.conversation.is_none() {
            return Pending::needless(Vec::new());
        }
        let surroundings = self.surroundings_for(surroundings, [&**entry]);
        let disguises = if self.judges_words(instance) { surroundings.disguises.of(entry) } else { None };
        let revealed_bytes = disguises.as_ref().and_then(|found| found.revealed_text()).map_or(0, str::len);
        let instance = Arc::clone(instance);
        let entry = Arc::clone(entry);
        self.start(entry.text.len() + revealed_bytes, surroundings, move |host| {
            let inspect = |entry: &Arc<Entry>| instance.inspect(entry, moment, seal, host);
            match disguises {
                Some(disguises) => inspect_through(&disguises, &entry, &instance.signals, inspect),
                None => inspect(&entry),
            }
        })
    }

    pub fn inspect_retrieval(
        &self,
        instance: &Arc<Instance>,
        retrieval: &Arc<Retrieval>,
        surroundings: &Surroundings,
    ) -> Pending<Vec<PassageFinding>> {
        if self.needs_conversation() && surroundings.conversation.is_none() {
            return Pending::needless(Vec::new());
        }
        let surroundings = self.surroundings_for(surroundings, &retrieval.passages);
        let instance = Arc::clone(instance);
        let retrieval = Arc::clone(retrieval);
        let bytes = retrieval.passages.iter().map(|passage| passage.text.len()).sum();
        self.start(bytes, surroundings, move |host| instance.inspect_retrieval(&retrieval, host))
    }

    /// Its deadline grows with the conversation, all of which it may have to read.
    pub fn inspect_call(
        &self,
        instance: &Arc<Instance>,
        call: &Arc<Call>,
        bytes: usize,
        surroundings: &Surroundings,
    ) -> Pending<Vec<Finding>> {
        let instance = Arc::clone(instance);
        let call = Arc::clone(call);
        self.start(bytes, surroundings.clone(), move |host| instance.inspect_call(&call, host))
    }

    /// Starts `work` on the detector's own threads, with a deadline for a text of this many bytes.
    pub fn start<T: Send + 'static>(
        &self,
        bytes: usize,
        surroundings: Surroundings,
        work: impl FnOnce(&dyn Services) -> memsieve_plugin::Result<T> + Send + 'static,
    ) -> Pending<T> {
        let lane = surroundings.lane;
        // The calls that a batch starts ahead may all be sharing one core, or Python's lock.
        let sharing = if lane == Lane::Ahead { runner::THREADS } else { 1 };
        let deadline = Duration::from_millis(self.config.deadline_ms.into())
            .mul_f64(sharing as f64 * (1.0 + bytes as f64 / BYTES_PER_DEADLINE));
        let bare = Arc::clone(&self.bare);
        let habits = Arc::clone(&self.habits);
        self.runner.start(lane, deadline, move |clock| {
            work(&HostServices { surroundings, needs: &bare.needs, habits: &habits, clock })
        })
    }
}
