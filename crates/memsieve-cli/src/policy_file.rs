//! A state remembers a copy of its policy, and the file may be edited afterwards.

use std::path::Path;

use memsieve::Policy;

/// How a remembered policy compares with the file that it was read from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PolicyFile {
    /// The file gives the same policy, or the policy came from no file.
    Unchanged,
    /// The file, or one that it extends, now gives another policy or an error.
    Changed,
    /// The file is not there, as on a machine that only shares the state.
    Missing,
}

impl PolicyFile {
    /// Reads the policy's files again.
    pub fn of(remembered: &Policy) -> Self {
        match remembered.reread() {
            Ok(now) if now.to_string() == remembered.to_string() => Self::Unchanged,
            Err(_) if remembered.name().is_some_and(|path| !Path::new(&path).exists()) => Self::Missing,
            Ok(_) | Err(_) => Self::Changed,
        }
    }
}
