//! The WebGPU provider. It is no part of ONNX Runtime's own library, but a plugin for it.

use std::sync::OnceLock;

use ort::memory::DeviceType;
use ort::session::builder::SessionBuilder;
use parking_lot::{FairMutex, FairMutexGuard};

use crate::runtime::{self, Runtime};
use crate::{Device, Progress, Result, wheel};

const PROVIDER: &str = "WebGpuExecutionProvider";

/// The runtime refuses to load a plugin twice.
static LOADED: OnceLock<()> = OnceLock::new();

static TURN: FairMutex<()> = FairMutex::new(());

/// Waits until no other thread loads, runs or drops a graph on WebGPU.
///
/// All graphs share one GPU device. On a runtime that is older than the pinned one, as the Python
/// package's may be, the provider leaves it to its caller to use that device from one thread at a time.
pub(crate) fn exclusive_use() -> FairMutexGuard<'static, ()> {
    TURN.lock()
}

/// Loads the plugin into the runtime, first fetching it if it is not cached.
pub(crate) fn load_plugin(runtime: &Runtime, progress: &dyn Progress) -> Result<()> {
    let _exclusive = exclusive_use();
    if is_loaded() {
        return Ok(());
    }
    let library = wheel::webgpu_library(&runtime::cache_folder()?, progress)?;
    let registered = runtime.environment.register_ep_library("memsieve-webgpu", &library);
    registered.map_err(|error| Device::WebGpu.unusable(error))?;
    _ = LOADED.set(());
    // The provider offers the processor only if it finds no GPU, and the user has allowed software.
    if offer(runtime).is_some_and(|offer| offer.hardware_device().ty() == DeviceType::CPU) {
        tracing::warn!("there is no GPU, so WebGPU runs in software, which is far slower than `cpu`");
    }
    Ok(())
}

pub(crate) fn is_loaded() -> bool {
    LOADED.get().is_some()
}

/// The provider makes an offer for each GPU, but a session takes only one. Which one does not matter,
/// since the provider then asks the system for its fastest adapter.
fn offer(runtime: &Runtime) -> Option<ort::device::Device<'_>> {
    runtime.environment.devices().find(|offer| offer.ep().is_ok_and(|name| name == PROVIDER))
}

pub(crate) fn register(runtime: &Runtime, builder: SessionBuilder) -> Result<SessionBuilder> {
    let offer = offer(runtime).ok_or_else(|| Device::WebGpu.unusable("ONNX Runtime finds no GPU"))?;
    builder.with_devices([offer], None).map_err(|error| Device::WebGpu.unusable(error))
}
