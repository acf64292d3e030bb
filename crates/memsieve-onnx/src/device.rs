//! Where models run: a policy's `device`, as an execution provider.

use std::fmt;

use ort::ep::{self, ExecutionProvider};
use ort::session::builder::SessionBuilder;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Progress, Result, session};

/// Where models run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Device {
    /// CUDA or DirectML if one works, else the processor.
    #[default]
    Auto,
    /// The processor.
    Cpu,
    /// An NVIDIA GPU.
    Cuda,
    /// Apple's Core ML.
    CoreMl,
    /// A GPU on Windows.
    DirectMl,
}

/// The numbers that a graph built from safetensors multiplies with, on the processor.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// Eight-bit integers, with a scale for each token and for each row of weights.
    #[default]
    Int8,
    /// 32-bit floats.
    Fp32,
}

/// Where and how models run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Compute {
    /// Where.
    pub device: Device,
    /// How, if that is the processor.
    pub precision: Precision,
}

impl Compute {
    /// The same with a device that works in place of `auto`, and the precision that this device gets.
    pub(crate) fn settled(self, progress: &dyn Progress) -> Result<Self> {
        let works = |&device: &Device| {
            let tried = session::try_device(device, progress);
            tried.inspect_err(|error| tracing::debug!("passing over {device}: {error}")).is_ok()
        };
        crate::runtime::get(progress)?;
        let device = match self.device {
            // Every macOS build has Core ML, so its presence is no sign that the user wants a provider
            // which may compute at lower precision.
            Device::Auto => [Device::Cuda, Device::DirectMl].into_iter().find(works).unwrap_or(Device::Cpu),
            Device::Cpu => Device::Cpu,
            named => session::try_device(named, progress).map(|()| named)?,
        };
        // The other providers would hand the integer operators back to the processor.
        Ok(Self { device, precision: if device == Device::Cpu { self.precision } else { Precision::Fp32 } })
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Device {
    /// The devices that the loaded runtime was built for. One may still lack its drivers.
    pub(crate) fn compiled_in() -> Vec<Self> {
        let providers = [
            (Self::Cuda, ep::CUDA::is_available()),
            (Self::CoreMl, ep::CoreML::is_available()),
            (Self::DirectMl, ep::DirectML::is_available()),
        ];
        let available = providers.into_iter().filter(|(_, available)| matches!(available, Ok(true)));
        [Self::Cpu].into_iter().chain(available.map(|(device, _)| device)).collect()
    }

    /// Registers the provider directly, since ort's list of providers falls back to the CPU in silence.
    pub(crate) fn register(self, builder: &mut SessionBuilder) -> Result<()> {
        match self {
            Self::Auto | Self::Cpu => Ok(()),
            // TF32 rounds products to ten bits, which would move scores away from their baseline.
            Self::Cuda => self.register_provider(ep::CUDA::default().with_tf32(false), builder),
            Self::CoreMl => self.register_provider(ep::CoreML::default(), builder),
            Self::DirectMl => self.register_provider(ep::DirectML::default(), builder),
        }
    }

    fn register_provider<P: ExecutionProvider>(
        self,
        provider: P,
        builder: &mut SessionBuilder,
    ) -> Result<()> {
        let unusable = |reason: String| Error::Device { device: self, reason };
        if !P::is_available().map_err(|error| unusable(error.to_string()))? {
            return Err(unusable(format!("this build of ONNX Runtime has no {}", P::NAME)));
        }
        provider.register(builder).map_err(|error| unusable(error.to_string()))
    }
}
