//! An ONNX graph, loaded on a device and shared between threads.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use ndarray::{Array, Array2, Dimension, array};
use ort::session::builder::SessionBuilder;
use ort::session::{Session as OrtSession, SessionInputValue, SessionOutputs};
use ort::value::{DynValue, PrimitiveTensorElementType, Tensor, TensorElementType};
use parking_lot::{FairMutex, FairMutexGuard};

use crate::graph::{self, Built};
use crate::runtime::{self, Runtime};
use crate::{Device, Error, Progress, Result, placement, provider, webgpu};

/// These models are small, and gain little from more threads.
const MAX_THREADS: usize = 4;
/// A shorter pass is over before waking a second thread for each operator has paid.
pub(crate) const LONG_TOKENS: usize = 96;
/// A longer wait gains nothing, and takes the core from other detectors.
const SPIN_MICROSECONDS: u32 = 30;
/// A graph that multiplies with fewer bytes of weights is cheap to copy.
const SMALL_BYTES: usize = 24 << 20;
/// One with more is too dear to have twice, and even its short passes gain from threads.
const LARGE_BYTES: usize = 64 << 20;

/// Each model has one budget of threads. A long pass uses all of it. A short one runs on its caller's
/// thread, on a copy of its own so that it never waits for a long one. Each copy is loaded when first needed.
pub(crate) struct Session {
    wide: Slot,
    /// A small graph has one for each thread, a larger one has two, and the largest have none.
    narrow: Vec<Slot>,
    /// Spreads those who wait over the copies.
    waiters: AtomicUsize,
    graph: PathBuf,
    runtime: Runtime,
    /// Whether its products of bytes could overflow. Those of our own graphs cannot.
    may_overflow: bool,
    pub device: Device,
}

/// A fair hand-over lets other texts in between the windows of a long one.
type Slot = FairMutex<Option<OrtSession>>;

/// One copy of a graph, held for a pass.
pub(crate) struct Turn<'a> {
    session: &'a Session,
    copy: FairMutexGuard<'a, Option<OrtSession>>,
    threads: usize,
}

/// The names of a graph's inputs, with their types, and of its outputs.
pub(crate) struct Signature {
    pub inputs: Vec<(String, Option<TensorElementType>)>,
    pub outputs: Vec<String>,
}

impl Session {
    /// A graph of ours. It takes no memory until it first runs.
    pub fn of_built(built: &Built, device: Device, progress: &dyn Progress) -> Result<Self> {
        let copies = match built.multiplied_bytes {
            _ if device != Device::Cpu || budget() == 1 => 0,
            ..SMALL_BYTES => budget(),
            SMALL_BYTES..LARGE_BYTES => 2,
            _ => 0,
        };
        Self::new(&built.path, copies, device, progress)
    }

    /// Anyone else's graph, which is loaded now to learn whether it can be.
    pub fn of_export(graph: &Path, device: Device, progress: &dyn Progress) -> Result<(Self, Signature)> {
        let mut session = Self::new(graph, 0, device, progress)?;
        session.may_overflow = products_overflow();
        let loaded = session.load(budget())?;
        let inputs =
            loaded.inputs().iter().map(|input| (input.name().to_owned(), input.dtype().tensor_type()));
        let outputs = loaded.outputs().iter().map(|output| output.name().to_owned());
        let signature = Signature { inputs: inputs.collect(), outputs: outputs.collect() };
        *session.wide.lock() = Some(loaded);
        Ok((session, signature))
    }

    fn new(graph: &Path, copies: usize, device: Device, progress: &dyn Progress) -> Result<Self> {
        Ok(Self {
            wide: Slot::default(),
            narrow: (0..copies).map(|_| Slot::default()).collect(),
            waiters: AtomicUsize::new(0),
            graph: graph.to_owned(),
            runtime: runtime::get(progress)?,
            may_overflow: false,
            device,
        })
    }

    fn load(&self, threads: usize) -> Result<OrtSession> {
        let Self { graph, device, .. } = self;
        let _exclusive = exclusive_use(*device);
        let mut builder = builder(&self.runtime, *device, threads)?;
        if *device != Device::Cpu {
            builder = placement::log_if_wanted(builder).map_err(Error::inference)?;
        }
        if self.may_overflow {
            builder =
                builder.with_config_entry("session.x64quantprecision", "1").map_err(Error::inference)?;
        }
        let loaded = builder.commit_from_file(graph);
        let session = loaded.map_err(|error| Error::Model {
            model: graph.display().to_string(),
            problem: format!("is not a graph that ONNX Runtime can load on `{device}`: {error}"),
        })?;
        tracing::info!(%device, threads, graph = %graph.display(), "loaded a model");
        Ok(session)
    }

    /// Waits for the copy that suits a pass of this many tokens.
    pub fn turn(&self, tokens: usize) -> Turn<'_> {
        if tokens >= LONG_TOKENS || self.narrow.is_empty() {
            return Turn { session: self, copy: self.wide.lock(), threads: budget() };
        }
        self.narrow_turn()
    }

    fn narrow_turn(&self) -> Turn<'_> {
        let wait = || self.narrow[self.waiters.fetch_add(1, Ordering::Relaxed) % self.narrow.len()].lock();
        Turn {
            session: self,
            copy: self.narrow.iter().find_map(Slot::try_lock).unwrap_or_else(wait),
            threads: 1,
        }
    }

    /// How many passes can run side by side, each on one thread.
    pub fn lanes(&self) -> usize {
        self.narrow.len().max(1)
    }

    /// A turn for a caller that spreads its work over the [`lanes`](Self::lanes), if there are several.
    pub fn turn_in_a_lane(&self, tokens: usize) -> Turn<'_> {
        if self.lanes() > 1 { self.narrow_turn() } else { self.turn(tokens) }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _exclusive = exclusive_use(self.device);
        // A graph on a GPU has no other copy.
        *self.wide.get_mut() = None;
    }
}

impl Turn<'_> {
    /// Runs the graph, and hands its outputs to `read`.
    pub fn run<T>(
        &mut self,
        inputs: Vec<(&str, SessionInputValue<'_>)>,
        read: impl FnOnce(&mut SessionOutputs<'_>) -> ort::Result<T>,
    ) -> Result<T> {
        let loaded = match &mut *self.copy {
            Some(loaded) => loaded,
            empty => empty.insert(self.session.load(self.threads)?),
        };
        let _exclusive = exclusive_use(self.session.device);
        loaded.run(inputs).and_then(|mut outputs| read(&mut outputs)).map_err(Error::inference)
    }
}

/// Waits for the device, if only one thread may use it at a time.
fn exclusive_use(device: Device) -> Option<FairMutexGuard<'static, ()>> {
    (device == Device::WebGpu).then(webgpu::exclusive_use)
}

fn budget() -> usize {
    static THREADS: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS));
    *THREADS
}

/// Without VNNI, x86's quickest product of bytes saturates. The runtime's safe one takes 1.7 times as
/// long, and if asked for is used even with VNNI.
fn products_overflow() -> bool {
    std::cfg_select! {
        target_arch = "x86_64" => {
            !(is_x86_feature_detected!("avx512vnni") || is_x86_feature_detected!("avxvnni"))
        }
        _ => { false }
    }
}

fn builder(runtime: &Runtime, device: Device, threads: usize) -> Result<SessionBuilder> {
    let configure = || -> ort::Result<_> {
        Ok(OrtSession::builder(&runtime.environment)?
            .with_intra_threads(threads)?
            // Most operators are over sooner than a thread is woken, so threads wait awake for the next.
            .with_intra_op_spinning(true)?
            .with_config_entry("session.intra_op.spin_duration_us", SPIN_MICROSECONDS.to_string())?
            // Between passes they sleep, and leave the cores to the agent.
            .with_config_entry("session.force_spinning_stop", "1")?
            .with_inter_op_spinning(false)?
            // Every text has its own length, so a remembered memory layout is seldom reused.
            .with_memory_pattern(false)?)
    };
    provider::register(runtime, device, configure().map_err(Error::inference)?)
}

/// Runs a small graph and checks its result. A provider that registers may still find no device, and CUDA's
/// looks for cuDNN only when an operator needs it.
pub(crate) fn try_device(runtime: &Runtime, device: Device) -> Result<()> {
    let _exclusive = exclusive_use(device);
    let loaded = builder(runtime, device, 1)?.commit_from_memory(&graph::trial());
    let mut session = loaded.map_err(|error| device.unusable(error))?;
    let matrix = input(array![[1f32, 2.0], [3.0, 4.0]])?;
    let means = session.run(vec![("matrix", matrix)]).and_then(|outputs| output(&outputs["means"]));
    let means: Array2<f32> = means.map_err(|error| device.unusable(error))?;
    // Even 16-bit floats hold these numbers exactly.
    if means != array![[8.5], [18.5]] {
        return Err(device.unusable("it got a small product of matrices wrong"));
    }
    Ok(())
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
