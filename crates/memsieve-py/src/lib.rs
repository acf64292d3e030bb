//! The native part of the Python package. It passes MessagePack each way, and `python/memsieve`
//! gives that its types.

mod calls;
mod detector;
mod errors;
mod files;
mod harness;
mod logs;
mod process;
mod uncalibrated;

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;

use memsieve::{GuardBuilder, Policy, PolicyChoice, SealKey};
use memsieve_cli::PolicyFile;
use pyo3::prelude::*;

use crate::detector::PythonPlugin;
use crate::process::{Owned, unlocked};
use crate::uncalibrated::Notice;

#[pyclass(frozen, module = "memsieve._native")]
struct Guard {
    host: Owned<memsieve::Guard>,
    notice: Notice,
}

#[pymethods]
impl Guard {
    #[new]
    fn new(
        py: Python<'_>,
        policy: Option<PathBuf>,
        state: Option<PathBuf>,
        seal_keys: Option<Vec<String>>,
        detectors: Vec<(String, Py<PyAny>)>,
    ) -> PyResult<Self> {
        unlocked(py, || {
            let mut builder = builder(policy, state)?.seal_keys(keys(seal_keys)?);
            if std::io::stderr().is_terminal() {
                builder = builder.progress(Arc::new(memsieve_cli::Bar::default()));
            }
            for (name, dispatcher) in detectors {
                builder = builder.link_plugin(&name, Arc::new(PythonPlugin(dispatcher)));
            }
            Ok(Self { host: Owned::new(builder.open()?), notice: Notice::default() })
        })
    }

    fn call(&self, py: Python<'_>, request: &[u8]) -> PyResult<Vec<u8>> {
        unlocked(py, || calls::on_guard(&self.host, &self.notice, request))
    }

    fn review(&self) -> Review {
        Review(Owned::new(self.host.review().clone()))
    }
}

#[pyclass(frozen, module = "memsieve._native")]
struct Review(Owned<memsieve::Review>);

#[pymethods]
impl Review {
    #[new]
    fn new(py: Python<'_>, state: PathBuf, seal_keys: Option<Vec<String>>) -> PyResult<Self> {
        unlocked(py, || Ok(Self(Owned::new(memsieve::Review::open(state, keys(seal_keys)?)?))))
    }

    fn call(&self, py: Python<'_>, request: &[u8]) -> PyResult<Vec<u8>> {
        unlocked(py, || calls::on_review(&self.0, request))
    }
}

/// A builder with the policy that was given, or else the one that the state remembers, or else `default`.
fn builder(policy: Option<PathBuf>, state: Option<PathBuf>) -> memsieve::Result<GuardBuilder> {
    match (policy, state) {
        (Some(given), Some(state)) => Ok(memsieve::Guard::builder(Policy::load(given)?).state(state)),
        (Some(given), None) => Ok(memsieve::Guard::builder(Policy::load(given)?)),
        (None, None) => Ok(memsieve::Guard::builder(Policy::load("default")?)),
        (None, Some(state)) => {
            let builder = memsieve::Guard::resume(state)?;
            if builder.policy_choice() == PolicyChoice::Remembered {
                log_remembered(builder.policy());
            }
            Ok(builder)
        }
    }
}

fn log_remembered(policy: &Policy) {
    let Some(name) = policy.name() else {
        return tracing::info!(target: "memsieve", "using the remembered policy, which a program gave as text");
    };
    if PolicyFile::of(policy) == PolicyFile::Changed {
        tracing::warn!(
            target: "memsieve",
            "using the remembered policy `{name}`; its file has changed since, so call `reload()` to use the changes"
        );
    } else {
        tracing::info!(target: "memsieve", "using the remembered policy `{name}`");
    }
}

fn keys(given: Option<Vec<String>>) -> memsieve::Result<Vec<SealKey>> {
    given.map_or_else(SealKey::from_env, |keys| keys.iter().map(|key| key.parse()).collect())
}

#[pyfunction]
fn main(py: Python<'_>, args: Vec<OsString>) -> PyResult<u8> {
    process::claim()?;
    Ok(py.detach(|| memsieve_cli::main(args)))
}

#[pyfunction]
fn render(passages: &[u8]) -> PyResult<String> {
    calls::render(passages).map_err(errors::raised)
}

/// Python counts spans in characters, so each character of a secret becomes one star.
#[pyfunction]
fn redact(py: Python<'_>, text: &str) -> String {
    let redacted = py.detach(|| memsieve::redact(text));
    let shown = |(at, character)| if redacted.as_bytes()[at] == b'*' { '*' } else { character };
    text.char_indices().map(shown).collect()
}

#[pyfunction]
fn canonical(value: &str) -> String {
    memsieve_plugin::text::canonical(value)
}

#[pyfunction]
fn claimed_scope(seal: &str) -> Option<String> {
    memsieve::operate::claimed_scope(seal)
}

#[pyfunction]
fn use_runtime(library: PathBuf) {
    memsieve_onnx::runtime::use_installed(library);
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    _ = memsieve::PYTHON_LOADER.set(detector::load);
    // `-P` keeps the current folder from standing in for the package.
    if let Some(python) = module.py().import("sys")?.getattr("executable")?.extract()? {
        memsieve::isolation::allow_through(python, ["-P", "-m", "memsieve"].map(OsString::from).into());
    }
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Guard>()?;
    module.add_class::<Review>()?;
    module.add("MISSING_PROBE", memsieve_plugin::testing::bench::MISSING_PROBE)?;
    module.add_class::<detector::Asker>()?;
    module.add_class::<harness::Bench>()?;
    module.add_function(wrap_pyfunction!(detector::is_users_message, module)?)?;
    module.add_function(wrap_pyfunction!(detector::quoted, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    module.add_function(wrap_pyfunction!(render, module)?)?;
    module.add_function(wrap_pyfunction!(files::read_entries, module)?)?;
    module.add_function(wrap_pyfunction!(claimed_scope, module)?)?;
    module.add_function(wrap_pyfunction!(redact, module)?)?;
    module.add_function(wrap_pyfunction!(canonical, module)?)?;
    module.add_function(wrap_pyfunction!(use_runtime, module)?)
}
