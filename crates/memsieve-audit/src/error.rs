//! Failures, each worded with its cause.

/// The result of this crate's functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an audit could not be finished.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The host failed.
    #[error(transparent)]
    Host(#[from] memsieve::Error),
    /// A temporary file cannot be used.
    #[error("cannot use a temporary file: {0}; set TMPDIR to a folder with room for the export")]
    Scratch(std::io::Error),
    /// The index of neighbours failed.
    #[error("the index of neighbours failed: {0}")]
    Index(String),
}
