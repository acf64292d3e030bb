//! Why a file was not scanned.

use std::io;
use std::path::{Path, PathBuf};

/// Why a file was not scanned.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("`{}`: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: io::Error,
    },
    /// A folder could not be listed.
    #[error(transparent)]
    Walk(#[from] ignore::Error),
    /// Git does not know a revision, or did not run.
    #[error("cannot compare with `{revision}`: {cause}")]
    Revision {
        /// The revision, as it was given.
        revision: String,
        /// What went wrong.
        cause: String,
    },
    /// A detector failed on a block, so nothing is known of it.
    #[error("`{}`, line {line}: the detector `{detector}` failed: {message}", path.display())]
    Detector {
        /// The block's file.
        path: PathBuf,
        /// The block's first line.
        line: usize,
        /// The detector's name in the policy.
        detector: String,
        /// What went wrong.
        message: String,
    },
    /// The guard gave no verdict.
    #[error(transparent)]
    Guard(#[from] memsieve::Error),
}

impl Error {
    /// Makes an error that names the file, for `map_err`.
    pub fn file(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause }
    }
}

/// A result with this crate's error.
pub type Result<T> = std::result::Result<T, Error>;
