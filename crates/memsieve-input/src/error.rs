//! Why a file, or one of its records, was not read.

use std::io;
use std::path::{Path, PathBuf};

use memsieve::report::Escaped;

/// A message may quote a value of any length.
const MAX_MESSAGE_BYTES: usize = 300;

/// The result of opening a file, or of reading it whole.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a file was not read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file or folder cannot be opened.
    #[error("cannot read `{}`: {cause}", path.display())]
    Unreadable {
        /// The path that was given.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A folder was given where only a file will do.
    #[error("`{}` is a folder; give a file", .0.display())]
    Folder(PathBuf),
    /// The file has nothing of what was wanted.
    #[error("`{}` has no {wanted}", path.display())]
    Empty {
        /// The path that was given.
        path: PathBuf,
        /// What it lacks, in the plural.
        wanted: &'static str,
    },
    /// A file that must be read whole has a bad record.
    #[error("{}:{}: {}", Escaped(file), bad.line, Escaped(&shortened(&bad.message)))]
    BadLine {
        /// The file's name.
        file: String,
        /// Its first bad record.
        bad: BadLine,
    },
}

impl Error {
    pub(crate) fn unreadable(path: &Path, cause: io::Error) -> Self {
        Self::Unreadable { path: path.to_owned(), cause }
    }
}

/// A record that could not be used.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct BadLine {
    /// The line on which it starts, from 1.
    pub line: usize,
    /// What is wrong with it. This may quote the file, so escape it before you show it.
    pub message: String,
    pub(crate) fault: Fault,
}

/// What a bad record says about the rest of its file.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Fault {
    /// Nothing is known to be wrong with the others.
    Record,
    /// The file is binary, or in another encoding.
    Encoding,
    /// This JSON is no entry and no export, so the file may be about something else.
    Shape,
}

impl BadLine {
    /// Refuses the record on this line.
    pub fn new(line: usize, message: impl ToString) -> Self {
        Self::of(Fault::Record, line, message)
    }

    pub(crate) fn of(fault: Fault, line: usize, message: impl ToString) -> Self {
        Self { line, message: message.to_string(), fault }
    }

    /// The error for a file that must be read whole.
    pub(crate) fn in_file(self, path: &Path) -> Error {
        Error::BadLine { file: path.display().to_string(), bad: self }
    }
}

pub(crate) fn shortened(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)];
    if kept.len() < text.len() { format!("{kept}…") } else { text.to_owned() }
}
