//! A policy's `device` and `precision`: where and how models run.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    /// Any maker's GPU, through Vulkan, Metal or Direct3D 12.
    WebGpu,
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

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
