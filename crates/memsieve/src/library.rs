//! A detector's file: a compiled library, or Python source.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use memsieve_plugin::boundary::abi::{self, LoadError, SDK_VERSION};
use memsieve_plugin::boundary::protocol::Plugin;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::digest;

/// The hash of each library that this process has opened. The system would hand back the old code
/// for a path whose file has changed, since nothing is ever unloaded.
static OPENED: Mutex<BTreeMap<PathBuf, String>> = Mutex::new(BTreeMap::new());

/// Makes a plugin of the detector of this name, from the path and the bytes of a Python file.
pub type PythonLoader = fn(&str, &Path, &[u8]) -> Result<Arc<dyn Plugin>, String>;

/// The Python package sets this. No other host has an interpreter.
pub static PYTHON_LOADER: OnceLock<PythonLoader> = OnceLock::new();

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Library {
    detector: String,
    is_python: bool,
    pub path: PathBuf,
    pub sha256: String,
}

/// Why a file gives no detector.
#[derive(Serialize, Deserialize)]
pub(crate) struct Unusable {
    /// What is wrong, worded to follow the file's name in a message.
    pub problem: String,
    pub help: String,
}

impl Unusable {
    pub fn new(problem: impl Into<String>, help: impl Into<String>) -> Self {
        Self { problem: problem.into(), help: help.into() }
    }

    fn changed() -> Self {
        Self::new("has changed since this process loaded it", "restart, or give the new file another name")
    }
}

impl Library {
    /// Finds and hashes the file, and gives its bytes too. None of its code runs.
    pub fn read(detector: &str, given: &Path) -> Result<(Self, Vec<u8>), Unusable> {
        let unreadable = |error| {
            Unusable::new(
                format!("cannot be read: {error}"),
                "build it, and give its path from the policy's folder",
            )
        };
        let path = fs::canonicalize(given).map_err(unreadable)?;
        if !path.is_file() {
            return Err(unreadable(std::io::Error::other("it is not a file")));
        }
        let bytes = fs::read(&path).map_err(unreadable)?;
        let is_python = given.extension().is_some_and(|extension| extension == "py");
        let sha256 = digest::of_bytes(&bytes);
        let library = Self { detector: detector.to_owned(), is_python, path, sha256 };
        Ok((library, bytes))
    }

    /// Opens it in a child process, if it is still the file that the host hashed.
    #[cfg(unix)]
    pub fn reopen(&self) -> Result<Arc<dyn Plugin>, Unusable> {
        let (current, bytes) = Self::read(&self.detector, &self.path)?;
        if current.sha256 != self.sha256 {
            return Err(Unusable::changed());
        }
        self.open(&bytes)
    }

    pub fn open(&self, bytes: &[u8]) -> Result<Arc<dyn Plugin>, Unusable> {
        if self.is_python { self.open_python(bytes) } else { self.open_compiled() }
    }

    fn open_python(&self, source: &[u8]) -> Result<Arc<dyn Plugin>, Unusable> {
        let Some(load) = PYTHON_LOADER.get() else {
            let help = "use memsieve's Python package, or the `memsieve` command that it installs";
            return Err(Unusable::new("is written in Python, which this program cannot run", help));
        };
        let help = "the file must define a `memsieve.Detector` whose `NAME` is the name of this table";
        load(&self.detector, &self.path, source)
            .map_err(|error| Unusable::new(format!("cannot be loaded: {error}"), help))
    }

    fn open_compiled(&self) -> Result<Arc<dyn Plugin>, Unusable> {
        let mut opened = OPENED.lock();
        if opened.get(&self.path).is_some_and(|earlier| *earlier != self.sha256) {
            return Err(Unusable::changed());
        }
        let loaded = abi::load(&self.path);
        // A library stays in the process even if it turns out to be no usable plugin.
        let was_opened = !matches!(loaded, Err(LoadError::NotALibrary(_)));
        if was_opened {
            opened.insert(self.path.clone(), self.sha256.clone());
        }
        loaded.map_err(|error| {
            let help = match error {
                LoadError::NotALibrary(_) => {
                    "give the .so, .dylib or .dll that `cargo build` makes of a `cdylib` crate".to_owned()
                }
                LoadError::NotAPlugin => "its crate must call `memsieve_plugin::export_detector!`".to_owned(),
                _ => format!("rebuild it with memsieve-plugin {SDK_VERSION} and `export_detector!`"),
            };
            Unusable::new(error.to_string(), help)
        })
    }
}
