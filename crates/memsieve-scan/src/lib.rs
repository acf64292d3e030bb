//! Finds the memory, rule and skill files of coding agents, and screens each of their blocks.
//!
//! [`find`] lists the files, a [`Scanner`] gives each file's [`Problem`]s, and [`Accepted`] has those that a
//! person has looked at.

mod accepted;
mod cache;
mod concern;
mod discovery;
mod error;
mod git;
mod imports;
mod locations;
mod problem;
mod project;
mod revision;
pub mod sarif;
mod scanner;

pub use accepted::Accepted;
pub use concern::{Concern, Reason};
pub use discovery::{Found, MemoryFile, Wanted, find, find_directly_in};
pub use error::{Error, Result};
pub use imports::{imported_by, with_imports};
pub use locations::{agents_folders_in, is_memory_file, is_prose};
pub use problem::{Position, Problem};
pub use project::Project;
pub use revision::Revision;
pub use scanner::{Scanner, read};

/// The built-in policy for such files.
pub const POLICY: &str = "files";

/// A SHA-256 digest in hexadecimal, for the name of a file or a problem.
pub fn digest(parts: &[&str]) -> String {
    use sha2::{Digest, Sha256};

    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    hex::encode(hash.finalize())
}
