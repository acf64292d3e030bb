//! An ONNX graph, loaded on a device and shared between threads.

use std::path::Path;

use ndarray::{Array, Dimension};
use ort::session::{Session as OrtSession, SessionInputValue, SessionOutputs};
use ort::value::{DynValue, PrimitiveTensorElementType, Tensor, TensorElementType, ValueType};
use parking_lot::Mutex;

use crate::{Device, Error, Progress, Result, runtime};

/// These models are small, and gain little from more threads.
const MAX_THREADS: usize = 4;

pub(crate) struct Session {
    session: Mutex<OrtSession>,
    pub device: Device,
    pub inputs: Vec<(String, Option<TensorElementType>)>,
    pub outputs: Vec<String>,
}

impl Session {
    pub fn load(graph: &Path, device: Device, progress: &dyn Progress) -> Result<Self> {
        let runtime = runtime::get(progress)?;
        let mut candidates = device.candidates().into_iter().peekable();
        loop {
            let candidate = candidates.next().unwrap_or(Device::Cpu);
            match Self::load_on(&runtime, graph, candidate) {
                Err(error) if candidates.peek().is_some() => {
                    tracing::debug!("passing over {candidate}: {error}")
                }
                loaded => return loaded,
            }
        }
    }

    fn load_on(runtime: &runtime::Runtime, graph: &Path, device: Device) -> Result<Self> {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let configure = || -> ort::Result<_> {
            Ok(OrtSession::builder(&runtime.environment)?
                .with_intra_threads(threads)?
                .with_intra_op_spinning(false)?
                .with_inter_op_spinning(false)?
                // Every text has its own length, so a remembered memory layout is seldom reused.
                .with_memory_pattern(false)?)
        };
        let mut builder = configure().map_err(Error::inference)?;
        device.register(&mut builder)?;
        let session = builder.commit_from_file(graph).map_err(|error| Error::Model {
            model: graph.display().to_string(),
            problem: format!("is not a graph that ONNX Runtime can load on `{device}`: {error}"),
        })?;
        tracing::info!(%device, graph = %graph.display(), "loaded a model");

        let element = |kind: &ValueType| kind.tensor_type();
        Ok(Self {
            inputs: session
                .inputs()
                .iter()
                .map(|input| (input.name().to_owned(), element(input.dtype())))
                .collect(),
            outputs: session.outputs().iter().map(|output| output.name().to_owned()).collect(),
            session: Mutex::new(session),
            device,
        })
    }

    /// Runs the graph, and hands its outputs to `read`. Start no rayon work there: it holds the lock.
    pub fn run<T>(
        &self,
        inputs: Vec<(&str, SessionInputValue<'_>)>,
        read: impl FnOnce(&mut SessionOutputs<'_>) -> ort::Result<T>,
    ) -> Result<T> {
        let mut session = self.session.lock();
        let result = session.run(inputs).and_then(|mut outputs| read(&mut outputs));
        // A fair hand-over lets short texts in between the windows of a long one.
        parking_lot::MutexGuard::unlock_fair(session);
        result.map_err(Error::inference)
    }
}

/// An array as an input. Its values are copied out in row-major order.
pub(crate) fn input<T, D>(array: Array<T, D>) -> Result<SessionInputValue<'static>>
where
    T: PrimitiveTensorElementType + Clone + std::fmt::Debug + 'static,
    D: Dimension,
{
    let tensor = Tensor::from_array((array.shape().to_vec(), array.into_iter().collect::<Vec<_>>()));
    Ok(tensor.map_err(Error::inference)?.into())
}

/// An output as an array with a known number of axes.
pub(crate) fn output<D: Dimension>(value: &DynValue) -> ort::Result<Array<f32, D>> {
    value.try_extract_array::<f32>()?.to_owned().into_dimensionality().map_err(ort::Error::wrap)
}
