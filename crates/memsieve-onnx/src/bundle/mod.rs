//! A bundle: one folder with all that a policy needs in order to run, and nothing else.
//!
//! It is laid out as memsieve's cache is, and takes that cache's place when `MEMSIEVE_CACHE` names it.
//! It also has the small files of each model, so the hub's cache is not needed. Nothing is fetched or
//! built into it. What it lacks is an error.
//!
//! ```text
//! bundle.json                    the manifest, which marks the folder as a bundle
//! graphs/                        the built graphs and their weights
//! models/NAME/REVISION/FILE      configs, tokenizers, ONNX exports, and the headers of safetensors
//! onnxruntime-VERSION-PLATFORM/  the runtime
//! ```

mod manifest;
mod used;
mod writer;

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

pub(crate) use self::manifest::FileName;
use self::manifest::{MANIFEST, Manifest, checksum};
pub(crate) use self::used::{note_cached_files, note_model_file};
pub use self::writer::{Part, Writer};
use crate::model::ModelFile;
use crate::{Error, ModelSpec, Result, runtime};

/// What the runtime's files are listed as.
const RUNTIME: &str = "ONNX Runtime";

/// A bundle whose files have all been checked.
pub(crate) struct Bundle {
    folder: PathBuf,
    manifest: Manifest,
    /// The manifest as it was read, which shows when another bundle has taken this one's place.
    manifest_bytes: Vec<u8>,
}

impl Bundle {
    /// The bundle that stands in for the cache, if there is one. A process checks it once.
    pub fn current() -> Result<Option<Arc<Self>>> {
        static CHECKED: Mutex<Option<Arc<Bundle>>> = Mutex::new(None);
        let Ok(folder) = runtime::cache_folder() else { return Ok(None) };
        let path = folder.join(MANIFEST);
        if !path.exists() {
            return Ok(None);
        }
        let manifest_bytes = fs::read(&path).map_err(Error::file(&path))?;
        let is_current = |known: &Arc<Self>| known.folder == folder && known.manifest_bytes == manifest_bytes;
        if let Some(known) = CHECKED.lock().clone().filter(is_current) {
            return Ok(Some(known));
        }
        let bundle = Arc::new(Self::check(folder, manifest_bytes)?);
        *CHECKED.lock() = Some(Arc::clone(&bundle));
        Ok(Some(bundle))
    }

    fn check(folder: PathBuf, manifest_bytes: Vec<u8>) -> Result<Self> {
        let manifest: Manifest = serde_json::from_slice(&manifest_bytes)
            .map_err(|error| damaged(&folder, MANIFEST, format_args!("is not valid ({error})")))?;
        for (location, &as_written) in &manifest.checksums {
            match checksum(&folder.join(location)) {
                Ok(found) if found == as_written => {}
                Ok(_) => return Err(damaged(&folder, location, "has changed")),
                Err(error) => {
                    return Err(damaged(&folder, location, format_args!("cannot be read ({error})")));
                }
            }
        }
        Ok(Self { folder, manifest, manifest_bytes })
    }

    /// A model's file, or `None` if the model was found to have no such file when the bundle was made.
    pub fn model_file(&self, name: &FileName) -> Result<Option<ModelFile>> {
        let Some(listed) = self.manifest.models.get(&name.location()) else {
            let FileName { model, revision, file } = name;
            return Err(self.lacks(format_args!("`{file}` of the model `{model}` at revision `{revision}`")));
        };
        Ok(listed.as_ref().map(|listed| ModelFile {
            path: self.folder.join(&listed.location),
            sha256: listed.sha256.clone(),
            is_header_only: listed.is_header_only,
        }))
    }

    /// Fails unless the bundle has all of these files of a graph.
    pub fn require_graph(&self, files: &[String], model: &ModelSpec) -> Result<()> {
        if files.iter().all(|file| self.manifest.checksums.contains_key(file)) {
            return Ok(());
        }
        Err(self
            .lacks(format_args!("a graph of `{model}` for this policy's detectors, precision and device")))
    }

    fn lacks(&self, what: impl Display) -> Error {
        Error::Bundle(format!(
            "the bundle `{}` lacks {what}; make a bundle for this policy with this version of memsieve \
             (`memsieve fetch --to`), or unset MEMSIEVE_CACHE",
            self.folder.display()
        ))
    }
}

fn damaged(folder: &Path, file: &str, fault: impl Display) -> Error {
    Error::Bundle(format!(
        "the bundle `{}` is damaged: `{file}` {fault}; copy the bundle again, or make a new one with \
         `memsieve fetch --to`",
        folder.display()
    ))
}

/// Notes that a library of the runtime in `cache` is used. If the cache is a bundle, it must have that file.
pub(crate) fn use_library(cache: &Path, library: &Path) -> Result<()> {
    let parts = library.strip_prefix(cache).unwrap_or(library).iter();
    let location = parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
    if let Some(bundle) = Bundle::current()?
        && !bundle.manifest.checksums.contains_key(&location)
    {
        return Err(bundle.lacks(format_args!("{RUNTIME} for this system (`{location}`)")));
    }
    note_cached_files(RUNTIME, [location]);
    Ok(())
}
