//! `bundle.json`, the list of what a bundle has. Each location in it starts at the bundle's folder.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::files::read_in_parts;

pub(super) const MANIFEST: &str = "bundle.json";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Manifest {
    /// Each file of a model that was asked for, by [`FileName::location`]. `None` means that the model has none.
    pub models: BTreeMap<String, Option<Listed>>,
    /// The [`checksum`] of every file in the bundle, by its location.
    pub checksums: BTreeMap<String, u32>,
}

/// What a bundle keeps of a model's file.
#[derive(Serialize, Deserialize)]
pub(super) struct Listed {
    pub location: String,
    /// The hash of the whole file as it was published, which goes into the model's fingerprint.
    pub sha256: String,
    pub is_header_only: bool,
}

/// One file of a model on the hub. A branch stays a name here, as it is in the policy.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FileName {
    pub model: String,
    pub revision: String,
    pub file: String,
}

impl FileName {
    pub(super) fn location(&self) -> String {
        format!("models/{}/{}/{}", self.model, self.revision, self.file)
    }
}

/// A file's CRC-32.
///
/// A read-only bundle cannot note which files were checked, so every start reads them all, and this
/// is several times as quick as SHA-256. A stronger hash would not stop tampering, since whoever can
/// change a file can change the manifest.
pub(super) fn checksum(path: &Path) -> io::Result<u32> {
    let mut hasher = crc32fast::Hasher::new();
    read_in_parts(path, |part| hasher.update(part))?;
    Ok(hasher.finalize())
}
