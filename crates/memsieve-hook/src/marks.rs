//! What the user already knows of a block. Each mark is an empty file, whose name gives no text away.

use std::io;
use std::path::{Path, PathBuf};

use memsieve_scan::digest;

use crate::make_private_folder;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Mark {
    /// The hook screened its write, which passed or which the user approved.
    Witnessed,
    /// The user has been told that it looks poisoned.
    Told,
}

impl Mark {
    /// `file` has no links in its path, and `id` is that of a problem with the block.
    pub fn set(self, state: &Path, file: &Path, id: &str) -> io::Result<()> {
        make_private_folder(&self.folder(state))?;
        std::fs::write(self.path(state, file, id), "")
    }

    pub fn is_set(self, state: &Path, file: &Path, id: &str) -> bool {
        self.path(state, file, id).exists()
    }

    fn path(self, state: &Path, file: &Path, id: &str) -> PathBuf {
        self.folder(state).join(digest(&[&file.to_string_lossy(), id]))
    }

    fn folder(self, state: &Path) -> PathBuf {
        state.join(match self {
            Self::Witnessed => "witnessed",
            Self::Told => "told",
        })
    }
}
