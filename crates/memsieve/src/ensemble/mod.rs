//! The policy's detectors: loaded, configured, and each with its own threads.

mod clock;
mod library;
mod probes;
mod registry;
mod runner;
mod services;
mod ungated;
mod workers;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use memsieve_plugin::boundary::Instance;
use memsieve_plugin::boundary::protocol::{Identity, Services};
use memsieve_plugin::{Entry, Finding, Moment, Need, PassageFinding, Retrieval, SealStatus, Signal};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::library::PYTHON_LOADER;
pub(crate) use self::library::{Library, Unusable};
pub(crate) use self::registry::Registry;
use self::registry::Source;
use self::runner::Runner;
pub use self::runner::Workload;
pub(crate) use self::runner::{Failure, Pending};
use self::services::HostServices;
pub(crate) use self::services::Surroundings;
use crate::models::Models;
use crate::policy::{Part, schema};
use crate::supplied::Supplied;
use crate::{Error, Policy, PolicyError, Result, SealKey, digest};

/// A deadline is for a short text, and is granted again for each this many bytes.
const BYTES_PER_DEADLINE: f64 = 16_384.0;

/// A detector's findings on one entry, or why it has none.
pub(crate) type Outcome = Result<Vec<Finding>, Failure>;

/// One detector of a policy.
pub(crate) struct Member {
    pub name: String,
    pub config: schema::Detector,
    /// The detector with no baseline.
    pub bare: Arc<Instance>,
    source: Source,
    identity: Identity,
    settings: Value,
    runner: Runner,
    reads_recent_writes: Arc<AtomicBool>,
}

/// Everything that a detector's values depend on, by name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fingerprint(BTreeMap<String, String>);

/// A detector, as `memsieve plugins` lists it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct DetectorInfo {
    /// Its name in a policy.
    pub name: String,
    /// Its own version.
    pub version: String,
    /// One line on what it finds.
    pub about: String,
    /// Whether the policy runs it.
    pub enabled: bool,
    /// Its library, unless it is linked in.
    pub path: Option<PathBuf>,
    /// That library's SHA-256.
    pub sha256: Option<String>,
    /// What it can report.
    pub signals: Vec<Signal>,
    /// The JSON Schema of its settings.
    pub settings: Value,
}

/// The policy's enabled detectors, in the order of their names.
pub(crate) fn load(policy: &Policy, registry: &Registry) -> Result<Vec<Member>> {
    // A misspelt name must not pass just because it is switched off: the real detector would stay on.
    for (name, _) in policy.schema.detectors.iter().filter(|(_, config)| config.path.is_none()) {
        registry.source(policy, name)?;
    }
    let enabled = policy.schema.detectors.iter().filter(|(_, config)| config.enabled);
    enabled.map(|(name, config)| Member::load(policy, registry, name, config)).collect()
}

/// The policy's detectors, then the linked ones that it does not run.
pub(crate) fn inventory(policy: &Policy, registry: &Registry) -> Result<Vec<DetectorInfo>> {
    let members = load(policy, registry)?;
    let mut inventory: Vec<_> = members
        .iter()
        .map(|member| info(&member.name, true, &member.source, &member.identity, &member.bare.signals))
        .collect();
    for (name, source) in
        registry.linked().filter(|(name, _)| members.iter().all(|member| member.name != *name))
    {
        let identity = Instance::identify(&*source.plugin).map_err(|error| failed(name, error))?;
        // One that has required settings cannot say what its signals are.
        let opened = Instance::open(Arc::clone(&source.plugin), Value::Object(Default::default()), None);
        inventory.push(info(
            name,
            false,
            &source,
            &identity,
            opened.as_ref().map_or(&[], |instance| &instance.signals),
        ));
    }
    Ok(inventory)
}

fn info(name: &str, enabled: bool, source: &Source, identity: &Identity, signals: &[Signal]) -> DetectorInfo {
    let Identity { version, about, schema, .. } = identity.clone();
    let (path, sha256) = source.library.clone().map(|library| (library.path, library.sha256)).unzip();
    DetectorInfo {
        name: name.to_owned(),
        version,
        about,
        enabled,
        path,
        sha256,
        signals: signals.to_vec(),
        settings: schema,
    }
}

pub(crate) fn failed(detector: &str, cause: impl std::fmt::Display) -> Error {
    Error::Detector { detector: detector.to_owned(), message: cause.to_string() }
}

impl Member {
    fn load(policy: &Policy, registry: &Registry, name: &str, config: &schema::Detector) -> Result<Self> {
        let source = registry.source(policy, name)?;
        let identity = Instance::identify(&*source.plugin).map_err(|error| failed(name, error))?;
        let mut settings = serde_json::json!(config.settings);
        settings.sort_all_objects();
        let mut bare = Instance::open(Arc::clone(&source.plugin), settings.clone(), None)
            .map_err(|error| settings_fault(policy, name, &identity.schema, error))?;
        if policy.schema.retriever.is_none() {
            bare.needs
                .iter_mut()
                .filter(|need| **need == Need::Retriever)
                .for_each(|need| *need = Need::Encoder);
        }
        policy.check_signals(name, &bare.signals)?;
        Models::check_named(policy, name, &bare.needs)?;
        let runner = Runner::new(name).map_err(|error| failed(name, error))?;
        Ok(Self {
            name: name.to_owned(),
            config: config.clone(),
            bare: Arc::new(bare),
            source,
            identity,
            settings,
            runner,
            reads_recent_writes: Arc::default(),
        })
    }

    pub fn workload(&self) -> Workload {
        self.runner.workload()
    }

    pub fn is_suspended(&self) -> bool {
        self.runner.is_suspended()
    }

    /// Whether it has ever asked for them.
    pub fn reads_recent_writes(&self) -> bool {
        self.reads_recent_writes.load(Ordering::SeqCst)
    }

    /// The detector with what it learned, if it learned anything.
    pub fn with_model(&self, model: Option<Vec<u8>>) -> Result<Arc<Instance>> {
        if model.is_none() {
            return Ok(Arc::clone(&self.bare));
        }
        let opened = Instance::open(Arc::clone(&self.source.plugin), self.settings.clone(), model);
        opened
            .map(Arc::new)
            .map_err(|error| Error::stale(format!("`{}` cannot read its part ({error})", self.name)))
    }

    pub fn fingerprint(&self, models: &Models, key: &SealKey, supplied: &Supplied) -> Result<Fingerprint> {
        let version = format!("{} {}", self.identity.name, self.identity.version);
        let mut parts = BTreeMap::from([
            ("version".to_owned(), version),
            ("settings".to_owned(), digest::of_value(&self.settings)),
        ]);
        parts
            .extend(self.source.library.iter().map(|library| ("library".to_owned(), library.sha256.clone())));
        for need in &self.bare.needs {
            match need {
                Need::Key => parts.insert("key".to_owned(), key.id()),
                Need::Retriever => parts.insert("encoder".to_owned(), supplied.space().to_owned()),
                model => models.fingerprint(model).map(|(name, hash)| parts.insert(name, hash.to_owned()))?,
            };
        }
        Ok(Fingerprint(parts))
    }

    /// The surroundings, with the caller's vectors of these entries at hand if the detector uses them.
    pub fn about<'a>(
        &self,
        surroundings: &Surroundings,
        entries: impl IntoIterator<Item = &'a Entry>,
    ) -> Surroundings {
        let mut own = surroundings.clone();
        if self.bare.needs.contains(&Need::Retriever) {
            own.supplied = own.supplied.of(entries);
        }
        own
    }

    pub fn inspect(
        &self,
        instance: &Arc<Instance>,
        entry: &Arc<Entry>,
        moment: Moment,
        seal: SealStatus,
        surroundings: &Surroundings,
    ) -> Pending<Vec<Finding>> {
        let surroundings = &self.about(surroundings, [&**entry]);
        let (instance, entry) = (Arc::clone(instance), Arc::clone(entry));
        self.start(entry.text.len(), surroundings, move |host| instance.inspect(&entry, moment, seal, host))
    }

    pub fn inspect_retrieval(
        &self,
        instance: &Arc<Instance>,
        retrieval: &Arc<Retrieval>,
        surroundings: &Surroundings,
    ) -> Pending<Vec<PassageFinding>> {
        let surroundings = &self.about(surroundings, &retrieval.passages);
        let (instance, retrieval) = (Arc::clone(instance), Arc::clone(retrieval));
        let bytes = retrieval.passages.iter().map(|passage| passage.text.len()).sum();
        self.start(bytes, surroundings, move |host| instance.inspect_retrieval(&retrieval, host))
    }

    /// Starts `work` on the detector's own threads, with a deadline for a text of this many bytes.
    pub fn start<T: Send + 'static>(
        &self,
        bytes: usize,
        surroundings: &Surroundings,
        work: impl FnOnce(&dyn Services) -> memsieve_plugin::Result<T> + Send + 'static,
    ) -> Pending<T> {
        // The calls that a batch starts ahead may all be sharing one core, or Python's lock.
        let sharing = if surroundings.is_ahead { runner::THREADS } else { 1 };
        let deadline = Duration::from_millis(self.config.deadline_ms.into())
            .mul_f64(sharing as f64 * (1.0 + bytes as f64 / BYTES_PER_DEADLINE));
        let (surroundings, bare, asked) =
            (surroundings.clone(), Arc::clone(&self.bare), Arc::clone(&self.reads_recent_writes));
        self.runner.start(deadline, move |clock| {
            work(&HostServices { surroundings, needs: &bare.needs, reads_recent_writes: &asked, clock })
        })
    }
}

impl Fingerprint {
    /// The name of something that differs.
    pub fn change_from<'a>(&'a self, earlier: &'a Self) -> Option<&'a str> {
        self.0
            .keys()
            .chain(earlier.0.keys())
            .find(|name| self.0.get(*name) != earlier.0.get(*name))
            .map(String::as_str)
    }
}

fn settings_fault(
    policy: &Policy,
    detector: &str,
    schema: &Value,
    error: memsieve_plugin::Error,
) -> PolicyError {
    use memsieve_plugin::Error::{Setting, UnknownSetting};
    let within =
        |path: &[String]| [&["detectors", detector, "settings"].map(String::from)[..], path].concat();
    match error {
        UnknownSetting(path) => {
            let key = path.last().map_or("", String::as_str);
            // A key further down belongs to one of the schema's nested types.
            let types: Vec<&Value> = if path.len() == 1 {
                vec![schema]
            } else {
                schema["$defs"].as_object().into_iter().flat_map(|types| types.values()).collect()
            };
            let known = types
                .into_iter()
                .filter_map(|kind| kind["properties"].as_object())
                .flat_map(|keys| keys.keys());
            policy
                .fault(&within(&path), Part::Key, format!("`{detector}` has no setting `{key}`"))
                .suggest(key, known.map(String::as_str))
        }
        Setting { path, message } => policy.serde_fault(within(&path), &message),
        other => policy.fault(
            &["detectors", detector],
            Part::Key,
            format!("`{detector}` could not start: {other}"),
        ),
    }
}
