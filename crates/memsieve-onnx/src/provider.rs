//! Turns a policy's `device` into an execution provider of ONNX Runtime that is known to work.

use std::sync::OnceLock;

use ort::ep::{self, ExecutionProvider};
use ort::session::builder::SessionBuilder;

use crate::runtime::{self, Runtime};
use crate::{Compute, Device, Error, Precision, Progress, Result, session, webgpu};

/// The devices that `auto` tries. Only a runtime that the user installed for the purpose has them.
///
/// Core ML is in every macOS build, and may compute at lower precision. WebGPU would need a download, and
/// does not say whether its adapter is a GPU or the system's imitation of one in software.
const AUTOMATIC: [Device; 2] = [Device::Cuda, Device::DirectMl];

impl Compute {
    /// The same with a device that works in place of `auto`, and the precision that this device gets.
    pub(crate) fn settled(self, progress: &dyn Progress) -> Result<Self> {
        let runtime = runtime::get(progress)?;
        if self.device == Device::WebGpu {
            webgpu::load_plugin(&runtime, progress)?;
        }
        let device = match self.device {
            Device::Auto => automatic_device(&runtime),
            Device::Cpu => Device::Cpu,
            named => session::try_device(&runtime, named).map(|()| named)?,
        };
        // The other providers would hand the integer operators back to the processor.
        Ok(Self { device, precision: if device == Device::Cpu { self.precision } else { Precision::Fp32 } })
    }
}

/// The choice is made once in a process, so that all models get one device and a warning is not repeated.
fn automatic_device(runtime: &Runtime) -> Device {
    static CHOSEN: OnceLock<Device> = OnceLock::new();
    *CHOSEN.get_or_init(|| first_working(&available(), |device| session::try_device(runtime, device)))
}

fn first_working(available: &[Device], try_device: impl Fn(Device) -> Result<()>) -> Device {
    for device in AUTOMATIC.into_iter().filter(|device| available.contains(device)) {
        let reason = match try_device(device) {
            Ok(()) => return device,
            Err(Error::Device { reason, .. }) => reason,
            Err(other) => other.to_string(),
        };
        tracing::warn!(
            "ONNX Runtime was built for `{device}`, but cannot run on it: {reason}; \
             see docs/devices.md, or set `device = \"cpu\"`"
        );
    }
    Device::Cpu
}

/// The devices that the loaded runtime has a provider for. One may still lack its drivers.
pub(crate) fn available() -> Vec<Device> {
    let providers = [
        (Device::Cpu, Ok(true)),
        (Device::Cuda, ep::CUDA::is_available()),
        (Device::CoreMl, ep::CoreML::is_available()),
        (Device::DirectMl, ep::DirectML::is_available()),
        (Device::WebGpu, Ok(webgpu::is_loaded())),
    ];
    let present = providers.into_iter().filter(|(_, is_present)| matches!(is_present, Ok(true)));
    present.map(|(device, _)| device).collect()
}

/// Registers the provider directly, since ort's list of providers falls back to the CPU in silence.
pub(crate) fn register(runtime: &Runtime, device: Device, builder: SessionBuilder) -> Result<SessionBuilder> {
    match device {
        Device::Auto | Device::Cpu => Ok(builder),
        // TF32 rounds products to ten bits, which would move scores away from their baseline.
        Device::Cuda => register_built_in(device, ep::CUDA::default().with_tf32(false), builder),
        Device::CoreMl => register_built_in(device, ep::CoreML::default(), builder),
        Device::DirectMl => register_built_in(device, ep::DirectML::default(), builder),
        Device::WebGpu => webgpu::register(runtime, builder),
    }
}

fn register_built_in<P: ExecutionProvider>(
    device: Device,
    provider: P,
    mut builder: SessionBuilder,
) -> Result<SessionBuilder> {
    if !P::is_available().map_err(|error| device.unusable(error))? {
        return Err(device.unusable(format!("this build of ONNX Runtime has no {}", P::NAME)));
    }
    provider.register(&mut builder).map_err(|error| device.unusable(error))?;
    Ok(builder)
}

impl Device {
    /// The error that says why this device cannot be used.
    pub(crate) fn unusable(self, reason: impl ToString) -> Error {
        Error::Device { device: self, reason: without_source_locations(&reason.to_string()).to_owned() }
    }
}

/// The runtime puts source files, C++ signatures and failed conditions before the words that help.
fn without_source_locations(message: &str) -> &str {
    let mut words = message;
    for lead in [" : FAIL : ", " was false. "] {
        if let Some((_, rest)) = words.rsplit_once(lead) {
            words = rest;
        }
    }
    if words.trim().is_empty() { message.trim() } else { words.trim() }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// What `auto` picks among these devices, and the warnings that it gives.
    fn choice(available: &[Device], try_device: fn(Device) -> Result<()>) -> (Device, String) {
        let log = tempfile::NamedTempFile::new().unwrap();
        let logger = tracing_subscriber::fmt().with_max_level(tracing::Level::WARN);
        let logger = logger.with_writer(log.reopen().unwrap()).finish();
        let device = tracing::subscriber::with_default(logger, || first_working(available, try_device));
        (device, fs::read_to_string(log.path()).unwrap())
    }

    #[test]
    fn auto_warns_if_the_runtime_was_built_for_a_gpu_that_fails() {
        let (device, warnings) =
            choice(&[Device::Cpu, Device::Cuda], |device| Err(device.unusable("cuDNN is missing")));
        assert_eq!(device, Device::Cpu);
        assert!(warnings.contains("built for `cuda`, but cannot run on it: cuDNN is missing"), "{warnings}");
    }

    #[test]
    fn auto_takes_cuda_but_neither_core_ml_nor_webgpu() {
        assert_eq!(choice(&[Device::Cpu, Device::Cuda], |_| Ok(())), (Device::Cuda, String::new()));
        let others = [Device::Cpu, Device::CoreMl, Device::WebGpu];
        assert_eq!(choice(&others, |_| Ok(())), (Device::Cpu, String::new()));
    }

    #[test]
    fn the_trial_passes_on_the_processor() {
        session::try_device(&runtime::get(&crate::Silent).unwrap(), Device::Cpu).unwrap();
    }
}
