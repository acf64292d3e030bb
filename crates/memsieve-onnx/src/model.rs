//! A model's files, from a folder, the hub or a bundle, checked against their hashes.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::bundle::{self, Bundle, FileName};
use crate::files::remembered_sha256;
use crate::pins::{self, Pin};
use crate::{Error, Hub, ModelSpec, Progress, Result};

/// One of a model's files, on disk.
#[derive(Clone)]
pub(crate) struct ModelFile {
    pub path: PathBuf,
    /// The hash of the whole file, as it was published.
    pub sha256: String,
    /// Whether `path` has only the header of a safetensors file, as in a bundle.
    pub is_header_only: bool,
}

impl ModelFile {
    fn at(path: PathBuf) -> Result<Self> {
        Ok(Self { sha256: remembered_sha256(&path)?, path, is_header_only: false })
    }
}

/// Finds the files of one model.
pub(crate) struct Model<'a> {
    pub spec: &'a ModelSpec,
    pin: Option<&'static Pin>,
    pub progress: &'a dyn Progress,
    hub: &'a Hub,
}

impl<'a> Model<'a> {
    pub fn new(spec: &'a ModelSpec, hub: &'a Hub, progress: &'a dyn Progress) -> Self {
        let pin = spec.name.as_deref().and_then(|name| pins::find(name, spec.revision.as_deref()));
        Self { spec, pin, progress, hub }
    }

    pub fn problem(&self, problem: impl fmt::Display) -> Error {
        Error::Model { model: self.spec.to_string(), problem: problem.to_string() }
    }

    /// The graph or weights: the file that the policy names, or else the first of `usual` that exists.
    pub fn main_file(&self, usual: &[&str]) -> Result<(String, ModelFile)> {
        let names = self.spec.file.as_deref().map_or_else(|| usual.to_vec(), |file| vec![file]);
        for name in &names {
            let Some(file) = self.file(name)? else { continue };
            return match &self.spec.sha256 {
                Some(pinned) if !pinned.eq_ignore_ascii_case(&file.sha256) => Err(self.problem(format!(
                    "has `{name}` with SHA-256 {}, but the policy pins {pinned}; restore the file or change the pin",
                    file.sha256
                ))),
                _ => Ok(((*name).to_owned(), file)),
            };
        }
        Err(self.missing(&names.join("` or `")))
    }

    /// The model's ONNX graph, and the hashes of the files that make it up.
    pub fn onnx_graph(&self) -> Result<(PathBuf, Vec<String>)> {
        let (name, graph) = self.main_file(&["onnx/model.onnx", "model.onnx"])?;
        // A graph over 2 GB keeps its weights in a file beside it.
        let weights = self.file(&format!("{name}_data"))?.map(|file| file.sha256);
        Ok((graph.path, [graph.sha256].into_iter().chain(weights).collect()))
    }

    pub fn required(&self, name: &str) -> Result<ModelFile> {
        self.file(name)?.ok_or_else(|| self.missing(name))
    }

    fn missing(&self, name: &str) -> Error {
        self.problem(format!("has no `{name}`; check the model in the policy against docs/models.md"))
    }

    /// Whether the policy asks for a graph to be built from safetensors, where an export is the rule.
    pub fn names_weights(&self) -> bool {
        self.spec.file.as_deref().is_some_and(|file| file.contains(".safetensors"))
    }

    pub fn config<T: DeserializeOwned>(&self) -> Result<T> {
        self.json("config.json")?.ok_or_else(|| self.missing("config.json"))
    }

    /// The most tokens to read at once, if the policy or the pin says.
    pub fn max_tokens(&self) -> Option<usize> {
        self.spec.max_tokens.or(self.pin.and_then(|pin| pin.max_tokens))
    }

    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let Some(file) = self.file(name)? else { return Ok(None) };
        let bytes = fs::read(&file.path).map_err(Error::file(&file.path))?;
        serde_json::from_slice(&bytes)
            .map_err(|error| self.problem(format!("has an unusable `{name}`: {error}")))
    }

    /// One of its files, or `None` if it has no such file.
    pub fn file(&self, name: &str) -> Result<Option<ModelFile>> {
        // A damaged bundle is reported before anything in it is loaded, whatever the model.
        let bundle = Bundle::current()?;
        match &self.spec.path {
            Some(folder) => self.file_in_folder(folder, name),
            None => self.published_file(name, bundle.as_deref()),
        }
    }

    fn file_in_folder(&self, folder: &Path, name: &str) -> Result<Option<ModelFile>> {
        if !folder.is_dir() {
            return Err(self.problem("is not a folder; correct its `path` in the policy"));
        }
        let path = folder.join(name);
        if !path.is_file() {
            return Ok(None);
        }
        self.as_pinned(name, ModelFile::at(path)?).map(Some)
    }

    /// A file of a model on the hub. With a bundle, neither the hub nor its cache is asked.
    fn published_file(&self, name: &str, bundle: Option<&Bundle>) -> Result<Option<ModelFile>> {
        if self.pin.is_some_and(|pin| pin.lacks.contains(&name)) {
            return Ok(None);
        }
        let model = self.spec.name.as_deref().unwrap_or_default();
        let revision = self.pin.map(|pin| pin.revision).or(self.spec.revision.as_deref()).unwrap_or("main");
        let wanted =
            FileName { model: model.to_owned(), revision: revision.to_owned(), file: name.to_owned() };
        let found = match bundle {
            Some(bundle) => bundle.model_file(&wanted)?,
            None => self.hub.file(model, revision, name, self.progress)?.map(ModelFile::at).transpose()?,
        };
        let found = found.map(|file| self.as_pinned(name, file)).transpose()?;
        bundle::note_model_file(wanted, found.clone());
        Ok(found)
    }

    /// Refuses a file that memsieve knows another hash for.
    fn as_pinned(&self, name: &str, file: ModelFile) -> Result<ModelFile> {
        let pinned = self.pin.and_then(|pin| pin.sha256(name));
        if pinned.is_some_and(|pinned| pinned != file.sha256) {
            return Err(self.problem(format!(
                "is damaged: `{}` does not have its pinned SHA-256; delete that file to fetch it again",
                file.path.display()
            )));
        }
        Ok(file)
    }
}

/// One hash of all that a model's results depend on.
pub(crate) fn fingerprint(parts: &impl Serialize) -> String {
    hex::encode(Sha256::digest(serde_json::json!(parts).to_string()))
}
