//! Downloads from Hugging Face, into the cache that its own clients use.
//!
//! The hf-hub crate verifies no hash, sets no timeout and ignores `HF_HUB_OFFLINE`, so this speaks
//! the protocol itself, as the Python package `huggingface_hub` does.

mod address;
mod cache;
mod client;
mod download;
mod environment;
mod metadata;
mod retry;
mod wanted;

use std::path::PathBuf;
use std::time::Duration;

use ureq::http::HeaderMap;

use self::cache::{Absence, ModelCache};
use self::client::Client;
use self::metadata::Presence;
use self::wanted::Wanted;
use crate::{Progress, Result};

/// How long to wait for the hub when it is asked again about a file that it seemed to lack.
const SECOND_LOOK_TIMEOUT: Duration = Duration::from_secs(3);

/// Where models are fetched from and kept.
#[derive(Clone)]
pub struct Hub {
    /// The hub's address.
    pub endpoint: String,
    /// The cache folder.
    pub cache: PathBuf,
    /// Whether to use the cache alone.
    pub offline: bool,
    /// The token for private models.
    pub token: Option<String>,
    /// How long the hub may be silent before a request counts as failed.
    pub timeout: Duration,
    /// Waits between two tries of a request.
    pub sleep: fn(Duration),
}

impl Hub {
    /// The path of a model's file, or `None` if the model has no such file.
    ///
    /// A branch is resolved to a commit once and then stays there, so that a model never changes
    /// under its baseline.
    pub fn file(
        &self,
        repository: &str,
        revision: &str,
        file: &str,
        progress: &dyn Progress,
    ) -> Result<Option<PathBuf>> {
        let wanted = Wanted::new(repository, revision, file)?;
        let cache = ModelCache::new(&self.cache, repository);
        let commit = self.commit(&cache, &wanted)?;
        let wanted = Wanted { revision: &commit, ..wanted };
        let path = cache.snapshot(&wanted);
        if path.exists() {
            return Ok(Some(path));
        }
        match self.presence(&cache, &wanted)? {
            Presence::Absent(absence) => {
                cache.note_absence(&wanted, absence);
                Ok(None)
            }
            Presence::Present(expected) => {
                cache.forget_absence(&wanted);
                download::fetch(&Client::new(self, &wanted)?, &expected, &path, progress)?;
                Ok(Some(path))
            }
        }
    }

    fn commit(&self, cache: &ModelCache, wanted: &Wanted<'_>) -> Result<String> {
        if is_commit(wanted.revision) {
            return Ok(wanted.revision.to_owned());
        }
        if let Some(commit) = cache.commit_of(wanted.revision) {
            return Ok(commit);
        }
        // A mirror may name no commit when it lacks the file, but every transformer has a config.
        for file in [wanted.file, "config.json"] {
            let wanted = Wanted { file, ..*wanted };
            if let Some(commit) = metadata::ask(&Client::new(self, &wanted)?)?.commit {
                cache.note_commit(wanted.revision, &commit)?;
                return Ok(commit);
            }
        }
        Err(wanted.unknown_revision())
    }

    /// Whether the hub has a file that is not in the cache.
    fn presence(&self, cache: &ModelCache, wanted: &Wanted<'_>) -> Result<Presence> {
        match cache.absence(wanted) {
            None => Ok(metadata::ask(&Client::new(self, wanted)?)?.presence),
            Some(Absence::Confirmed) => Ok(Presence::Absent(Absence::Confirmed)),
            Some(Absence::Unconfirmed) => {
                // The model has loaded without this file before, and must still load with no network.
                let hasty = Self { timeout: self.timeout.min(SECOND_LOOK_TIMEOUT), ..self.clone() };
                let client = Client::new(&hasty, wanted).ok();
                let metadata = client.and_then(|client| metadata::ask_once(&client).ok());
                Ok(metadata.map_or(Presence::Absent(Absence::Unconfirmed), |metadata| metadata.presence))
            }
        }
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn is_commit(text: &str) -> bool {
    is_hex(text, 40)
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
