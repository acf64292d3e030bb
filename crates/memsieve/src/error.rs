//! Failures, each worded with its cause and its cure.

use crate::PolicyError;

/// The result of this crate's functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why no verdict could be given. Treat the entry as not admitted.
///
/// A failure of one detector is not an error: it is in the verdict.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The policy, or a plugin that it names, cannot be used.
    #[error(transparent)]
    Policy(#[from] PolicyError),
    /// A model or the runtime cannot be used.
    #[error(transparent)]
    Model(#[from] memsieve_onnx::Error),
    /// The baseline was fitted with something that has changed since.
    #[error("the baseline no longer fits: {0}; run `memsieve calibrate` again with this policy")]
    StaleBaseline(String),
    /// The state cannot be read or written.
    #[error("cannot use the state: {0}")]
    State(String),
    /// A detector failed outside a verdict, as in calibration.
    #[error("detector `{detector}` failed: {message}")]
    Detector {
        /// Its name in the policy.
        detector: String,
        /// How it failed.
        message: String,
    },
    /// The call's arguments cannot be used.
    #[error("{0}")]
    Input(String),
}

impl Error {
    pub(crate) fn state(cause: impl std::fmt::Display) -> Self {
        Self::State(cause.to_string())
    }
}
