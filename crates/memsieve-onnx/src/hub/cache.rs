//! One model's folder in the cache.
//!
//! Hugging Face's own clients share `snapshots`, `refs` and `.no_exist`. They move a ref whenever its
//! branch moves, so what memsieve must be able to rely on is noted in `.memsieve` as well.

use std::fs;
use std::path::{Path, PathBuf};

use super::is_commit;
use super::wanted::Wanted;
use crate::Result;
use crate::files::ensure_content;

const CONFIRMED: &[u8] = b"confirmed";
const UNCONFIRMED: &[u8] = b"unconfirmed";

/// How sure it is that a commit lacks a file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Absence {
    /// The hub said so of this very commit, which cannot change.
    Confirmed,
    /// There was a bare 404. Some mirrors never say more, but a broken proxy says the same.
    Unconfirmed,
}

pub(super) struct ModelCache {
    shared: PathBuf,
    own: PathBuf,
}

impl ModelCache {
    pub fn new(cache: &Path, repository: &str) -> Self {
        let shared = cache.join(format!("models--{}", repository.replace('/', "--")));
        Self { own: shared.join(".memsieve"), shared }
    }

    /// Where a file of a commit is kept.
    pub fn snapshot(&self, wanted: &Wanted<'_>) -> PathBuf {
        self.shared.join("snapshots").join(wanted.revision).join(wanted.file)
    }

    /// The commit that a branch or tag stays at. The first time, that is the one which the cache has.
    pub fn commit_of(&self, revision: &str) -> Option<String> {
        let own = reference(&self.own, revision);
        if let Some(commit) = commit_in(&own) {
            return Some(commit);
        }
        let commit = commit_in(&reference(&self.shared, revision))?;
        // A cache that cannot be written must still serve its models.
        _ = ensure_content(&own, commit.as_bytes());
        Some(commit)
    }

    pub fn note_commit(&self, revision: &str, commit: &str) -> Result<()> {
        ensure_content(&reference(&self.own, revision), commit.as_bytes())?;
        ensure_content(&reference(&self.shared, revision), commit.as_bytes())
    }

    pub fn absence(&self, wanted: &Wanted<'_>) -> Option<Absence> {
        match fs::read(marker(&self.own, wanted)) {
            Ok(note) if note == CONFIRMED => Some(Absence::Confirmed),
            Ok(_) => Some(Absence::Unconfirmed),
            // A shared marker proves nothing, since memsieve 0.1.0 left one after any 404.
            Err(_) => marker(&self.shared, wanted).exists().then_some(Absence::Unconfirmed),
        }
    }

    /// A note that cannot be written only costs a request the next time.
    pub fn note_absence(&self, wanted: &Wanted<'_>, absence: Absence) {
        let note = match absence {
            Absence::Confirmed => CONFIRMED,
            Absence::Unconfirmed => UNCONFIRMED,
        };
        _ = ensure_content(&marker(&self.own, wanted), note);
        if absence == Absence::Confirmed {
            _ = ensure_content(&marker(&self.shared, wanted), b"");
        }
    }

    /// Takes back a wrong marker, which would mislead the other clients too.
    pub fn forget_absence(&self, wanted: &Wanted<'_>) {
        _ = fs::remove_file(marker(&self.own, wanted));
        _ = fs::remove_file(marker(&self.shared, wanted));
    }
}

fn reference(folder: &Path, revision: &str) -> PathBuf {
    folder.join("refs").join(revision)
}

fn marker(folder: &Path, wanted: &Wanted<'_>) -> PathBuf {
    folder.join(".no_exist").join(wanted.revision).join(wanted.file)
}

fn commit_in(reference: &Path) -> Option<String> {
    let text = fs::read_to_string(reference).ok()?;
    let commit = text.trim();
    is_commit(commit).then(|| commit.to_owned())
}
