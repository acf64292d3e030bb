//! Failures, each worded with its cause and its cure.

use std::path::{Path, PathBuf};

/// The result of this crate's functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a model could not be fetched, loaded or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// ONNX Runtime could not be found or loaded.
    #[error("{0}")]
    Runtime(String),
    /// A model is missing, damaged or of a kind that is not supported.
    #[error("model `{model}` {problem}")]
    Model {
        /// Its name or folder.
        model: String,
        /// The cause and the cure.
        problem: String,
    },
    /// The policy needs a model, and the program was built without the means to run one.
    #[error(
        "the policy needs the model `{model}`, but memsieve was built without ONNX; \
         use the policy `fast`, or turn on its Cargo feature `onnx`"
    )]
    LeftOut {
        /// Its name or folder.
        model: String,
    },
    /// The device that the policy names cannot be used.
    #[error("cannot run on `{device}`: {reason}; set `device = \"auto\"` or see docs/devices.md")]
    Device {
        /// The device.
        device: crate::Device,
        /// Why not.
        reason: String,
    },
    /// A bundle cannot be written, is damaged, or lacks what the policy needs.
    #[error("{0}")]
    Bundle(String),
    /// A loaded model failed on an input.
    #[error("the model failed: {0}")]
    Inference(String),
    /// A file could not be read or written.
    #[error("cannot use `{}`: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
}

impl Error {
    pub(crate) fn file(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause }
    }

    #[cfg(feature = "runtime")]
    pub(crate) fn inference(error: impl std::fmt::Display) -> Self {
        Self::Inference(error.to_string())
    }
}
