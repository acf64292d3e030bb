//! The test harness for detectors in Python: the SDK's own bench, and the host's trial of it.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use memsieve::testing::Trial;
use memsieve::{Policy, Result};
use memsieve_plugin::testing::bench::{self, Encoder, Situation};
use memsieve_plugin::{Call, Entry, Error, Retrieval, Vouched};
use pyo3::prelude::*;
use serde::Deserialize;

use crate::calls::{pack, unpack};
use crate::detector::PythonPlugin;
use crate::errors::{DetectorError, PolicyError};
use crate::process::{Owned, unlocked};

/// The answer to one of these is the SDK's `Result`, so that Python can tell sitting out from failing.
/// The last three give the host's verdicts instead.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum BenchCall {
    Situate(Situation),
    Calibrate(Vouched),
    Inspect(Entry),
    InspectRetrieval(Retrieval),
    InspectCall(Call),
    Report(()),
    Export(()),
    Check(Entry),
    Filter(Retrieval),
    Act(Call),
}

#[pyclass(frozen, module = "memsieve._native")]
pub struct Bench(Owned<Mutex<UnderTest>>);

#[pymethods]
impl Bench {
    #[new]
    fn new(
        py: Python<'_>,
        dispatcher: Py<PyAny>,
        settings: &[u8],
        encoder: Option<Py<PyAny>>,
        policy: Option<PathBuf>,
    ) -> PyResult<Self> {
        let policy = unlocked(py, || Ok(policy.map(Policy::load).transpose()?))?;
        let opened =
            unlocked(py, || Ok(bench::Bench::open(Arc::new(PythonPlugin(dispatcher)), unpack(settings)?)))?;
        let mut bench = opened.map_err(|error| match error {
            Error::Setting { .. } | Error::UnknownSetting(_) => PolicyError::new_err(error.to_string()),
            _ => DetectorError::new_err(error.to_string()),
        })?;
        if let Some(encoder) = encoder {
            bench.deployment.encoder = calling(encoder);
        }
        Ok(Self(Owned::new(Mutex::new(UnderTest { bench, policy, trial: None }))))
    }

    fn call(&self, py: Python<'_>, request: &[u8]) -> PyResult<Vec<u8>> {
        unlocked(py, || self.0.lock().unwrap_or_else(PoisonError::into_inner).answer(unpack(request)?))
    }
}

struct UnderTest {
    bench: bench::Bench,
    policy: Option<Policy>,
    /// It is made for the first verdict, and kept until the bench changes, since it calibrates.
    trial: Option<Trial>,
}

impl UnderTest {
    fn answer(&mut self, call: BenchCall) -> Result<Vec<u8>> {
        match call {
            BenchCall::Situate(situation) => {
                self.trial = None;
                self.bench.deployment.situation = situation;
                pack(Ok(Ok::<(), Error>(())))
            }
            BenchCall::Calibrate(vouched) => {
                self.trial = None;
                pack(Ok(self.bench.calibrate(vouched)))
            }
            BenchCall::Inspect(entry) => pack(Ok(self.bench.inspect(entry))),
            BenchCall::InspectRetrieval(retrieval) => pack(Ok(self.bench.inspect_retrieval(retrieval))),
            BenchCall::InspectCall(call) => pack(Ok(self.bench.inspect_call(call))),
            BenchCall::Report(()) => pack(Ok(self.bench.report())),
            BenchCall::Export(()) => pack(Ok(self.bench.export())),
            BenchCall::Check(entry) => pack(self.trial()?.check(entry)),
            BenchCall::Filter(retrieval) => pack(self.trial()?.filter(&retrieval)),
            BenchCall::Act(call) => pack(self.trial()?.act(&call)),
        }
    }

    fn trial(&mut self) -> Result<&Trial> {
        let trial = match (self.trial.take(), &self.policy) {
            (Some(kept), _) => kept,
            (None, Some(policy)) => Trial::under(policy.clone(), &self.bench)?,
            (None, None) => Trial::of(&self.bench)?,
        };
        Ok(self.trial.insert(trial))
    }
}

/// An encoder that calls a function of the test's.
fn calling(function: Py<PyAny>) -> Encoder {
    Arc::new(move |text| {
        let values = Python::try_attach(|py| {
            let values = function.call1(py, (text,)).and_then(|values| values.extract::<Vec<f32>>(py));
            values.map_err(|error| Error::failed(format!("the harness's encoder failed: {error}")))
        });
        Ok(values.ok_or_else(|| Error::failed("Python is shutting down"))??.into())
    })
}
