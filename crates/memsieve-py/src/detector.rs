//! A detector written in Python, as a plugin. It gets the same messages as a loaded library.

use std::path::Path;
use std::sync::{Arc, mpsc};

use memsieve_plugin::boundary::protocol::{Plugin, Reply, Request, Services};
use memsieve_plugin::{Entry, Error, Queries, Query, Result};
use pyo3::prelude::*;

/// Holds a `memsieve.detector._dispatch.Dispatcher`.
pub struct PythonPlugin(pub Py<PyAny>);

/// A question for the host with the way back, or `None` when the detector's call has ended.
type Question = Option<(Vec<u8>, mpsc::Sender<Result<Vec<u8>>>)>;

/// The host's services. Python may keep this for ever while they last for one call, so it holds
/// a channel to them and not a reference.
#[pyclass(frozen, module = "memsieve._native")]
pub struct Asker(mpsc::Sender<Question>);

#[pymethods]
impl Asker {
    fn ask(&self, py: Python<'_>, question: Vec<u8>) -> PyResult<Vec<u8>> {
        let answer = py.detach(|| {
            let (back, answer) = mpsc::channel();
            _ = self.0.send(Some((question, back)));
            answer
                .recv()
                .unwrap_or_else(|_| Err(Error::failed("the call that this context came with has ended")))
        });
        answer.map_err(|error| crate::errors::DetectorError::new_err(error.to_string()))
    }
}

impl Plugin for PythonPlugin {
    fn call(&self, request: Request, services: &dyn Services) -> Result<Reply> {
        let (request, (asker, questions)) = (rmp_serde::to_vec_named(&request)?, mpsc::channel::<Question>());
        let answer =
            |question: &[u8]| Ok(rmp_serde::to_vec_named(&services.ask(rmp_serde::from_slice(question)?))?);
        let reply = std::thread::scope(|threads| {
            threads.spawn(move || {
                questions
                    .into_iter()
                    .map_while(|next| next)
                    .for_each(|(question, back)| _ = back.send(answer(&question)))
            });
            let reply = Python::try_attach(|py| {
                let reply = self.0.call1(py, (&request[..], Asker(asker.clone())));
                reply.and_then(|reply| reply.extract::<Vec<u8>>(py)).map_err(Error::failed)
            });
            _ = asker.send(None);
            reply
        });
        rmp_serde::from_slice(&reply.ok_or_else(|| Error::failed("Python is shutting down"))??)?
    }
}

/// `Queries::is_users_message`, for an entry's text and origin and the texts of its own turn's queries.
#[pyfunction]
pub fn is_users_message(text: &str, origin: &str, own_turn: Vec<String>) -> PyResult<bool> {
    let entry = Entry::new(text).origin(origin.parse().map_err(crate::errors::InputError::new_err)?);
    let own_turn = own_turn.into_iter().map(Query::new).collect();
    Ok(Queries { past: Vec::new(), vectors: Default::default(), own_turn }.is_users_message(&entry))
}

#[pyfunction]
pub fn quoted(text: &str) -> String {
    memsieve_plugin::text::quoted(text)
}

pub fn load(name: &str, path: &Path, source: &[u8]) -> Result<Arc<dyn Plugin>, String> {
    Python::attach(|py| {
        let dispatcher =
            py.import("memsieve.detector._dispatch")?.call_method1("load", (name, path, source))?;
        PyResult::Ok(Arc::new(PythonPlugin(dispatcher.unbind())) as Arc<dyn Plugin>)
    })
    .map_err(|error| error.to_string())
}
