//! Finds ONNX Runtime and starts its one environment.

use std::path::PathBuf;
use std::sync::OnceLock;

use ort::environment::Environment;
use parking_lot::Mutex;

pub use crate::folders::cache_folder;
use crate::folders::path_from_env;
use crate::{Device, Error, Progress, Result, provider, wheel};

/// The loaded library.
#[derive(Clone)]
pub struct Runtime {
    /// Where it was loaded from.
    pub library: PathBuf,
    pub(crate) environment: Environment,
}

impl Runtime {
    /// What the library says of its own build.
    pub fn build(&self) -> &'static str {
        ort::info()
    }

    /// The devices that it has a provider for. One may still lack its drivers.
    pub fn devices(&self) -> Vec<Device> {
        provider::available()
    }
}

/// ort allows one environment in the life of a process, so it is never dropped.
static RUNTIME: Mutex<Option<Runtime>> = Mutex::new(None);

static INSTALLED: OnceLock<PathBuf> = OnceLock::new();

/// Names a library that was installed with the program, as the Python package's is, so that none is fetched.
pub fn use_installed(library: PathBuf) {
    _ = INSTALLED.set(library);
}

/// The runtime: from `ORT_DYLIB_PATH`, else the installed one, else from the cache, else fetched into the cache.
pub fn get(progress: &dyn Progress) -> Result<Runtime> {
    let mut runtime = RUNTIME.lock();
    match &*runtime {
        Some(runtime) => Ok(runtime.clone()),
        None => Ok(runtime.insert(start(progress)?).clone()),
    }
}

/// Whether any model has needed the runtime yet.
pub(crate) fn is_started() -> bool {
    RUNTIME.lock().is_some()
}

fn start(progress: &dyn Progress) -> Result<Runtime> {
    let (library, cure) = match path_from_env("ORT_DYLIB_PATH") {
        Some(path) => (
            // ort would resolve a relative path against the executable's folder.
            std::path::absolute(&path).map_err(Error::file(&path))?,
            "point ORT_DYLIB_PATH at the shared library of ONNX Runtime 1.22 or later, or unset it",
        ),
        None if let Some(library) = INSTALLED.get() => {
            (library.clone(), "reinstall the `onnxruntime` package")
        }
        None => (wheel::runtime_library(&cache_folder()?, progress)?, "delete that file to fetch it again"),
    };
    let failed = |error: &dyn std::fmt::Display| Error::Runtime(format!("ONNX Runtime: {error}; {cure}"));
    let builder = ort::init_from(&library).map_err(|error| failed(&error))?;
    let environment =
        builder.with_name("memsieve").with_telemetry(false).build().map_err(|error| failed(&error))?;
    environment.set_log_level(ort::logging::LogLevel::Fatal);
    tracing::debug!(library = %library.display(), "loaded ONNX Runtime");
    Ok(Runtime { library, environment })
}
