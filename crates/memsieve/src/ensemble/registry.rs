//! Where a detector's code comes from: linked into the program, or a library that the policy names.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use memsieve_plugin::Detector;
use memsieve_plugin::boundary::Dispatcher;
use memsieve_plugin::boundary::abi::{self, LoadError, SDK_VERSION};
use memsieve_plugin::boundary::protocol::Plugin;
use parking_lot::Mutex;

use crate::policy::Part;
use crate::{Policy, PolicyError, digest};

/// The hash of each library that this process has opened. The system would hand back the old code
/// for a path whose file has changed, since nothing is ever unloaded.
static OPENED: Mutex<BTreeMap<PathBuf, String>> = Mutex::new(BTreeMap::new());

/// Makes a plugin of the detector of this name, from the path and the bytes of a Python file.
pub type PythonLoader = fn(&str, &Path, &[u8]) -> Result<Arc<dyn Plugin>, String>;

/// Set by the Python package. No other host has an interpreter.
pub static PYTHON_LOADER: OnceLock<PythonLoader> = OnceLock::new();

/// The linked detectors, by name.
pub(crate) struct Registry(BTreeMap<String, Arc<dyn Plugin>>);

pub(super) struct Source {
    pub plugin: Arc<dyn Plugin>,
    /// The library's path and SHA-256.
    pub library: Option<(PathBuf, String)>,
}

impl Registry {
    pub fn built_in() -> Self {
        let mut registry = Self(BTreeMap::new());
        registry.link::<memsieve_attention_probe::AttentionProbe>();
        registry.link::<memsieve_buildup::Buildup>();
        registry.link::<memsieve_consistency::Consistency>();
        registry.link::<memsieve_corroboration::Corroboration>();
        registry.link::<memsieve_directive::Directive>();
        registry.link::<memsieve_echo::Echo>();
        registry.link::<memsieve_gradient_probe::GradientProbe>();
        registry.link::<memsieve_memsad::Memsad>();
        registry.link::<memsieve_memsad_plus::MemsadPlus>();
        registry.link::<memsieve_proactive::Proactive>();
        registry.link::<memsieve_repetition::Repetition>();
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
        self.0
            .iter()
            .map(|(name, plugin)| (name.as_str(), Source { plugin: Arc::clone(plugin), library: None }))
    }

    pub(super) fn source(&self, policy: &Policy, name: &str) -> Result<Source, PolicyError> {
        if let Some(path) = &policy.schema.detectors[name].path {
            return load_library(policy, name, path);
        }
        self.linked().find(|(known, _)| *known == name).map(|(_, source)| source).ok_or_else(|| {
            let message = format!("unknown detector `{name}`: it is not built in, and has no `path`");
            policy
                .fault(&["detectors", name], Part::Key, message)
                .suggest(name, self.0.keys().map(String::as_str))
        })
    }
}

fn load_library(policy: &Policy, name: &str, given: &Path) -> Result<Source, PolicyError> {
    let fault = |key, problem: String, help: &str| {
        policy
            .fault(
                &["detectors", name, key],
                Part::Value,
                format!("the plugin `{}` {problem}", given.display()),
            )
            .help(help)
    };
    let unreadable = |error| {
        fault(
            "path",
            format!("cannot be read: {error}"),
            "build it, and give its path from the policy's folder",
        )
    };
    let path = fs::canonicalize(given).map_err(unreadable)?;
    if !path.is_file() {
        return Err(unreadable(std::io::Error::other("it is not a file")));
    }
    let bytes = fs::read(&path).map_err(unreadable)?;
    let sha256 = digest::of_bytes(&bytes);

    // Opening a library runs its code, so the hash comes first.
    if policy.schema.detectors[name]
        .sha256
        .as_ref()
        .is_some_and(|pinned| !pinned.eq_ignore_ascii_case(&sha256))
    {
        let help = "if you changed the file yourself, pin that hash; otherwise do not trust it";
        return Err(fault("sha256", format!("has the SHA-256 {sha256}, not the pinned one"), help));
    }
    if given.extension().is_some_and(|extension| extension == "py") {
        let load = PYTHON_LOADER.get().ok_or_else(|| {
            let help = "use memsieve's Python package, or the `memsieve` command that it installs";
            fault("path", "is written in Python, which this program cannot run".into(), help)
        })?;
        let help = "the file must define a `memsieve.Detector` whose `NAME` is the name of this table";
        let plugin = load(name, &path, &bytes)
            .map_err(|error| fault("path", format!("cannot be loaded: {error}"), help))?;
        return Ok(Source { plugin, library: Some((path, sha256)) });
    }
    let mut opened = OPENED.lock();
    if opened.get(&path).is_some_and(|earlier| *earlier != sha256) {
        return Err(fault(
            "path",
            "has changed since this process loaded it".into(),
            "restart, or give the new file another name",
        ));
    }
    let loaded = abi::load(&path);
    if !matches!(loaded, Err(LoadError::NotALibrary(_))) {
        opened.insert(path.clone(), sha256.clone());
    }
    let plugin = loaded.map_err(|error| {
        let help = match error {
            LoadError::NotALibrary(_) => {
                "give the .so, .dylib or .dll that `cargo build` makes of a `cdylib` crate".to_owned()
            }
            LoadError::NotAPlugin => "its crate must call `memsieve_plugin::export_detector!`".to_owned(),
            _ => format!("rebuild it with memsieve-plugin {SDK_VERSION} and `export_detector!`"),
        };
        fault("path", error.to_string(), &help)
    })?;
    Ok(Source { plugin, library: Some((path, sha256)) })
}
