//! A model's files, from a folder or from the hub, checked against their hashes.

use std::fmt;
use std::fs;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::files::remembered_sha256;
use crate::pins::{self, Pin};
use crate::{Error, Hub, Pooling, Progress, Result};

/// Which model to use, as a policy gives it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelSpec {
    /// Its name on Hugging Face.
    pub name: Option<String>,
    /// Its folder, in place of a name.
    pub path: Option<PathBuf>,
    /// A commit, tag or branch of the named model.
    pub revision: Option<String>,
    /// The graph or weights within the model, where that is not the usual file.
    pub file: Option<String>,
    /// The SHA-256 that the graph or weights must have.
    pub sha256: Option<String>,
    /// An encoder's pooling, in place of what its files say.
    pub pooling: Option<Pooling>,
    /// The most tokens that it reads at once, in place of what its files say.
    pub max_tokens: Option<usize>,
}

impl ModelSpec {
    /// A model on Hugging Face.
    pub fn named(name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..Self::default() }
    }
}

impl fmt::Display for ModelSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.path {
            Some(path) => path.display().fmt(f),
            None => f.write_str(self.name.as_deref().unwrap_or_default()),
        }
    }
}

/// One of a model's files, on disk.
pub(crate) struct ModelFile {
    pub path: PathBuf,
    pub sha256: String,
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
        let pinned = self.pin.and_then(|pin| pin.sha256(name));
        let path = match (&self.spec.path, &self.spec.name) {
            (Some(folder), _) if folder.is_dir() => Some(folder.join(name)).filter(|path| path.is_file()),
            (Some(_), _) => return Err(self.problem("is not a folder; correct its `path` in the policy")),
            (None, _) if self.pin.is_some_and(|pin| pin.lacks.contains(&name)) => None,
            (None, repository) => {
                let revision = self.pin.map(|pin| pin.revision).or(self.spec.revision.as_deref());
                let repository = repository.as_deref().unwrap_or_default();
                self.hub.file(repository, revision.unwrap_or("main"), name, self.progress)?
            }
        };
        let Some(path) = path else { return Ok(None) };
        let sha256 = remembered_sha256(&path)?;
        if pinned.is_some_and(|pinned| pinned != sha256) {
            return Err(self.problem(format!(
                "is damaged: `{}` does not have its pinned SHA-256; delete that file to fetch it again",
                path.display()
            )));
        }
        Ok(Some(ModelFile { path, sha256 }))
    }
}

/// One hash of all that a model's results depend on.
pub(crate) fn fingerprint(parts: &impl Serialize) -> String {
    hex::encode(Sha256::digest(serde_json::json!(parts).to_string()))
}
