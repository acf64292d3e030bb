//! Remembers what was found in a file's blocks, so that only changed ones are screened again.
//!
//! It lives in the user's cache and never in the project, where a stranger's commit could fill it.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::concern::Concern;
use crate::digest;
use crate::project::resolved;

/// For each block's digest, its concern if it has one.
pub(crate) type Results = BTreeMap<String, Option<Concern>>;

#[derive(Serialize, Deserialize)]
struct Stored {
    screening: String,
    results: Results,
}

pub(crate) struct Cache {
    folder: PathBuf,
    /// Results of another policy, detector, model or release do not count.
    screening: String,
}

impl Cache {
    pub fn new(folder: PathBuf, screening_id: &str) -> Self {
        Self { folder, screening: digest(&[env!("CARGO_PKG_VERSION"), screening_id]) }
    }

    /// A missing or damaged cache only costs time.
    pub fn load(&self, file: &Path) -> Results {
        let bytes = std::fs::read(self.path_for(file)).unwrap_or_default();
        match serde_json::from_slice::<Stored>(&bytes) {
            Ok(stored) if stored.screening == self.screening => stored.results,
            _ => Results::new(),
        }
    }

    pub fn store(&self, file: &Path, results: &Results) {
        let stored = Stored { screening: self.screening.clone(), results: results.clone() };
        if let Err(error) = self.replace(&self.path_for(file), &stored) {
            tracing::info!("could not cache the results for `{}`: {error}", file.display());
        }
    }

    fn replace(&self, path: &Path, stored: &Stored) -> io::Result<()> {
        std::fs::create_dir_all(&self.folder)?;
        let mut temporary = NamedTempFile::new_in(&self.folder)?;
        temporary.write_all(&serde_json::to_vec(stored)?)?;
        temporary.persist(path)?;
        Ok(())
    }

    fn path_for(&self, file: &Path) -> PathBuf {
        self.folder.join(digest(&[&resolved(file).to_string_lossy()]))
    }
}
