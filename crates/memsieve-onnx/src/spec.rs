//! How a policy names a model. A build without the runtime has these types too.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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

/// How token vectors become one vector for the text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Pooling {
    /// Their mean.
    Mean,
    /// The first token's.
    Cls,
    /// The maximum of each dimension.
    Max,
    /// The last token's.
    LastToken,
    /// Their mean, weighted by position.
    WeightedMean,
    /// Their sum over the root of their number. It differs from the mean only beside another mode, so a
    /// policy cannot name it.
    #[serde(skip_deserializing)]
    MeanSqrtLength,
}
