//! Makes a bundle out of what this process has loaded.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::manifest::{FileName, Listed, MANIFEST, Manifest, checksum};
use super::used;
use crate::files::{ensure_content, write_whole};
use crate::folders::path_from_env;
use crate::graph::read_header;
use crate::model::ModelFile;
use crate::{Error, Progress, Result, runtime, wheel};

/// A model or the runtime, with the room that it takes in a bundle.
#[derive(Debug, Clone)]
pub struct Part {
    /// The model's name or folder, or the runtime's name.
    pub name: String,
    /// The size of its files.
    pub bytes: u64,
}

/// Writes one bundle. Create it, load the models of a policy, and then call [`write`](Self::write).
pub struct Writer {
    folder: PathBuf,
    manifest: Manifest,
    bytes_by_part: BTreeMap<String, u64>,
}

impl Writer {
    /// Refuses a folder that has anything in it, before any time is spent on fetching.
    pub fn new(folder: &Path) -> Result<Self> {
        let folder = std::path::absolute(folder).map_err(Error::file(folder))?;
        let refusal = |reason: &str| {
            Error::Bundle(format!("cannot write a bundle to `{}`, {reason}", folder.display()))
        };
        if folder.exists() && fs::read_dir(&folder).map_err(Error::file(&folder))?.next().is_some() {
            return Err(refusal("which is not empty; name a new folder, or delete that one"));
        }
        if runtime::cache_folder().is_ok_and(|cache| cache.starts_with(&folder)) {
            return Err(refusal(
                "which has the cache that it is made from; unset MEMSIEVE_CACHE for this command",
            ));
        }
        Ok(Self { folder, manifest: Manifest::default(), bytes_by_part: BTreeMap::new() })
    }

    /// Copies what the models that this process has loaded need. Returns the parts, the largest first.
    pub fn write(mut self, progress: &dyn Progress) -> Result<Vec<Part>> {
        let cache = runtime::cache_folder()?;
        // The Python package runs on a runtime of its own, which the bundle's user may not have.
        if runtime::is_started() && path_from_env("ORT_DYLIB_PATH").is_none() {
            wheel::runtime_library(&cache, progress)?;
        }
        let used = used::so_far();

        // An empty manifest makes a bundle that is cut short count as damaged, and not as a cache to fill.
        let manifest_path = self.folder.join(MANIFEST);
        ensure_content(&manifest_path, b"")?;
        let files = used.model_files.len() + used.cached_files.len();
        progress.task("writing the bundle", Some(files as u64), || {
            for (name, file) in &used.model_files {
                let listed = file.as_ref().map(|file| self.add_model_file(name, file)).transpose()?;
                self.manifest.models.insert(name.location(), listed);
                progress.advance(1);
            }
            for (location, part) in &used.cached_files {
                self.copy(&cache.join(location), u64::MAX, location, part)?;
                progress.advance(1);
            }
            Ok::<_, Error>(())
        })?;
        ensure_content(&manifest_path, format!("{:#}\n", serde_json::json!(self.manifest)).as_bytes())?;

        let parts = self.bytes_by_part.into_iter().map(|(name, bytes)| Part { name, bytes });
        let mut parts: Vec<Part> = parts.collect();
        parts.sort_by_key(|part| Reverse(part.bytes));
        Ok(parts)
    }

    /// The values in a safetensors file are needed only to build a graph, so its header alone is kept.
    fn add_model_file(&mut self, name: &FileName, file: &ModelFile) -> Result<Listed> {
        let is_header_only = name.file.ends_with(".safetensors");
        let (location, max_bytes) = if is_header_only {
            let header = File::open(&file.path).and_then(read_header);
            let (_, data_start) = header.map_err(Error::file(&file.path))?;
            (name.location() + ".header", data_start)
        } else {
            (name.location(), u64::MAX)
        };
        self.copy(&file.path, max_bytes, &location, &name.model)?;
        Ok(Listed { location, sha256: file.sha256.clone(), is_header_only })
    }

    /// Makes a real copy. With a link, a change to the cache would reach the bundle.
    fn copy(&mut self, from: &Path, max_bytes: u64, location: &str, part: &str) -> Result<()> {
        let mut source = File::open(from).map_err(Error::file(from))?.take(max_bytes);
        let path = self.folder.join(location);
        let mut bytes = 0;
        write_whole(&path, |file| {
            bytes = io::copy(&mut source, file.as_file_mut()).map_err(Error::file(&path))?;
            Ok(())
        })?;
        self.manifest.checksums.insert(location.to_owned(), checksum(&path).map_err(Error::file(&path))?);
        *self.bytes_by_part.entry(part.to_owned()).or_default() += bytes;
        Ok(())
    }
}
