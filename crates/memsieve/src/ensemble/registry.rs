//! Where a detector's code comes from: linked into the program, or a library that the policy names.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use memsieve_plugin::Detector;
use memsieve_plugin::boundary::Dispatcher;
use memsieve_plugin::boundary::protocol::Plugin;

use crate::isolation;
use crate::library::{Library, Unusable};
use crate::policy::schema::Isolation;
use crate::policy::{Part, Policy, PolicyError};

const DEFAULT_MEMORY_MB: u32 = 1024;

/// The linked detectors, by name.
pub(crate) struct Registry(BTreeMap<String, Arc<dyn Plugin>>);

#[derive(Clone)]
pub(super) struct Source {
    pub plugin: Arc<dyn Plugin>,
    pub library: Option<Library>,
}

impl Source {
    fn linked(plugin: &Arc<dyn Plugin>) -> Self {
        Self { plugin: Arc::clone(plugin), library: None }
    }
}

impl Registry {
    pub fn built_in() -> Self {
        let mut registry = Self(BTreeMap::new());
        registry.link::<memsieve_attention_probe::AttentionProbe>();
        registry.link::<memsieve_audit_signals::AuditSignals>();
        registry.link::<memsieve_buildup::Buildup>();
        registry.link::<memsieve_commands::Commands>();
        registry.link::<memsieve_consistency::Consistency>();
        registry.link::<memsieve_corroboration::Corroboration>();
        registry.link::<memsieve_destination::Destination>();
        registry.link::<memsieve_directive::Directive>();
        registry.link::<memsieve_echo::Echo>();
        registry.link::<memsieve_gradient_probe::GradientProbe>();
        registry.link::<memsieve_lineage::LineageRules>();
        registry.link::<memsieve_memsad::Memsad>();
        registry.link::<memsieve_memsad_plus::MemsadPlus>();
        registry.link::<memsieve_proactive::Proactive>();
        registry.link::<memsieve_repetition::Repetition>();
        registry.link::<memsieve_secrets::Secrets>();
        registry.link::<memsieve_surprisal::Surprisal>();
        registry.link::<memsieve_twins::Twins>();
        registry.link::<memsieve_validation::Validation>();
        registry.link::<memsieve_watermark::Watermark>();
        registry
    }

    pub fn link<D: Detector>(&mut self) {
        self.link_plugin(D::NAME, Arc::new(Dispatcher::<D>::new()));
    }

    pub fn link_plugin(&mut self, name: &str, plugin: Arc<dyn Plugin>) {
        self.0.insert(name.to_owned(), plugin);
    }

    pub(super) fn linked(&self) -> impl Iterator<Item = (&str, Source)> {
        self.0.iter().map(|(name, plugin)| (name.as_str(), Source::linked(plugin)))
    }

    pub(super) fn source(&self, policy: &Policy, name: &str) -> Result<Source, PolicyError> {
        if let Some(path) = &policy.schema.detectors[name].path {
            return load_library(policy, name, path);
        }
        if let Some(plugin) = self.0.get(name) {
            return Ok(Source::linked(plugin));
        }
        let message = format!("unknown detector `{name}`: it is not built in, and has no `path`");
        let fault = policy.fault(&["detectors", name], Part::Key, message);
        Err(fault.suggest(name, self.0.keys().map(String::as_str)))
    }
}

fn load_library(policy: &Policy, name: &str, given: &Path) -> Result<Source, PolicyError> {
    let config = &policy.schema.detectors[name];
    let fault = |key, Unusable { problem, help }| {
        let message = format!("the plugin `{}` {problem}", given.display());
        policy.fault(&["detectors", name, key], Part::Value, message).help(help)
    };
    let (library, bytes) = Library::read(name, given).map_err(|unusable| fault("path", unusable))?;
    // Opening a library runs its code, so the hash comes first.
    if let Some(pinned) = &config.sha256
        && !pinned.eq_ignore_ascii_case(&library.sha256)
    {
        let problem = format!("has the SHA-256 {}, not the pinned one", library.sha256);
        let help = "if you changed the file yourself, pin that hash; otherwise do not trust it";
        return Err(fault("sha256", Unusable::new(problem, help)));
    }
    let opened = match config.isolation {
        Isolation::Thread => library.open(&bytes),
        Isolation::Process => isolation::open(library.clone(), config.memory_mb.unwrap_or(DEFAULT_MEMORY_MB)),
    };
    let plugin = opened.map_err(|unusable| fault("path", unusable))?;
    Ok(Source { plugin, library: Some(library) })
}
