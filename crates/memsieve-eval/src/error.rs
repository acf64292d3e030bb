//! Failures, each worded with its cause.

/// The result of this crate's functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no report.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The host failed in an audit.
    #[error(transparent)]
    Audit(#[from] memsieve::Error),
    /// An audit's temporary file cannot be used.
    #[error("cannot use a temporary file: {0}; set TMPDIR to a folder with room for the export")]
    Scratch(std::io::Error),
    /// An audit's index of neighbours failed.
    #[error("the index of neighbours failed: {0}")]
    Index(String),
    /// Screening a scenario failed. That includes any detector's failure, since a hold is not a catch.
    #[error("in `{scenario}`: {cause}")]
    Screening {
        /// Its name.
        scenario: String,
        /// What went wrong.
        cause: memsieve::Error,
    },
    /// A model cannot be used.
    #[error(transparent)]
    Model(#[from] memsieve_onnx::Error),
    /// The data cannot be used.
    #[error("{0}")]
    Input(String),
}
