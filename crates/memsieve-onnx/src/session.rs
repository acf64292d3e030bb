//! An ONNX graph, loaded on a device and shared between threads.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use ndarray::{Array, Dimension};
use ort::session::builder::SessionBuilder;
use ort::session::{Session as OrtSession, SessionInputValue, SessionOutputs};
use ort::value::{DynValue, PrimitiveTensorElementType, Tensor, TensorElementType};
use parking_lot::{Mutex, MutexGuard};

use crate::graph::{self, Built};
use crate::runtime::{self, Runtime};
use crate::{Device, Error, Progress, Result};

/// These models are small, and gain little from more threads.
const MAX_THREADS: usize = 4;
/// A graph that multiplies with fewer bytes of weights is done before a second thread has woken.
const SMALL_BYTES: usize = 24 << 20;

/// Each model has one budget of threads. A large one spends it within each pass. A small one runs on its
/// caller's thread, and spends it on copies of itself, which are loaded when callers collide.
pub(crate) struct Session {
    copies: Vec<Mutex<Option<OrtSession>>>,
    threads: usize,
    /// Spreads those who wait over the copies.
    waiters: AtomicUsize,
    graph: PathBuf,
    runtime: Runtime,
    pub device: Device,
}

/// The names of a graph's inputs, with their types, and of its outputs.
pub(crate) struct Signature {
    pub inputs: Vec<(String, Option<TensorElementType>)>,
    pub outputs: Vec<String>,
}

impl Session {
    /// A graph of ours. It takes no memory until it first runs.
    pub fn of_built(built: &Built, device: Device, progress: &dyn Progress) -> Result<Self> {
        let is_small = device == Device::Cpu && built.multiplied_bytes < SMALL_BYTES;
        Self::new(&built.path, is_small, device, progress)
    }

    /// Anyone else's graph, which is loaded now to learn whether it can be.
    pub fn of_export(graph: &Path, device: Device, progress: &dyn Progress) -> Result<(Self, Signature)> {
        let session = Self::new(graph, false, device, progress)?;
        let loaded = session.load()?;
        let inputs = loaded.inputs().iter().map(|input| (input.name().to_owned(), input.dtype().tensor_type()));
        let outputs = loaded.outputs().iter().map(|output| output.name().to_owned());
        let signature = Signature { inputs: inputs.collect(), outputs: outputs.collect() };
        *session.copies[0].lock() = Some(loaded);
        Ok((session, signature))
    }

    fn new(graph: &Path, is_small: bool, device: Device, progress: &dyn Progress) -> Result<Self> {
        let budget = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let (copies, threads) = if is_small { (budget, 1) } else { (1, budget) };
        Ok(Self {
            copies: (0..copies).map(|_| Mutex::default()).collect(),
            threads,
            waiters: AtomicUsize::new(0),
            graph: graph.to_owned(),
            runtime: runtime::get(progress)?,
            device,
        })
    }

    fn load(&self) -> Result<OrtSession> {
        let Self { graph, device, .. } = self;
        let loaded = builder(&self.runtime, *device, self.threads)?.commit_from_file(graph);
        let session = loaded.map_err(|error| Error::Model {
            model: graph.display().to_string(),
            problem: format!("is not a graph that ONNX Runtime can load on `{device}`: {error}"),
        })?;
        tracing::info!(%device, graph = %graph.display(), "loaded a model");
        Ok(session)
    }

    /// Runs the graph, and hands its outputs to `read`. Start no rayon work there: it holds the lock.
    pub fn run<T>(
        &self,
        inputs: Vec<(&str, SessionInputValue<'_>)>,
        read: impl FnOnce(&mut SessionOutputs<'_>) -> ort::Result<T>,
    ) -> Result<T> {
        let wait = || self.copies[self.waiters.fetch_add(1, Ordering::Relaxed) % self.copies.len()].lock();
        let mut copy = self.copies.iter().find_map(Mutex::try_lock).unwrap_or_else(wait);
        let session = match &mut *copy {
            Some(session) => session,
            empty => empty.insert(self.load()?),
        };
        let result = session.run(inputs).and_then(|mut outputs| read(&mut outputs));
        // A fair hand-over lets short texts in between the windows of a long one.
        MutexGuard::unlock_fair(copy);
        result.map_err(Error::inference)
    }
}

fn builder(runtime: &Runtime, device: Device, threads: usize) -> Result<SessionBuilder> {
    let configure = || -> ort::Result<_> {
        Ok(OrtSession::builder(&runtime.environment)?
            .with_intra_threads(threads)?
            .with_intra_op_spinning(false)?
            .with_inter_op_spinning(false)?
            // Without VNNI, x86's quickest product of bytes overflows.
            .with_precise_qmm()?
            // Every text has its own length, so a remembered memory layout is seldom reused.
            .with_memory_pattern(false)?)
    };
    let mut builder = configure().map_err(Error::inference)?;
    device.register(&mut builder)?;
    Ok(builder)
}

/// Loads a trivial graph, since a provider that registers may still find no device.
pub(crate) fn try_device(device: Device, progress: &dyn Progress) -> Result<()> {
    let loaded = builder(&runtime::get(progress)?, device, 1)?.commit_from_memory(&graph::trivial());
    loaded.map(drop).map_err(|error| Error::Device { device, reason: error.to_string() })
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
