//! Policies: which detectors run, and how their findings become an action.

mod check;
mod error;
mod layers;
mod rewording;
pub(crate) mod schema;

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

pub use self::error::PolicyError;
pub(crate) use self::layers::{BUILT_IN, Part, SavedLayer};
use self::layers::{Layer, Layers, Provenance};
use self::schema::{AUDIT, Schema};

/// A policy, with all that it extends merged in. It prints as TOML.
///
/// Its detectors and their settings are checked when they are loaded, by
/// [`GuardBuilder::inventory`](crate::GuardBuilder::inventory) or [`open`](crate::GuardBuilder::open).
#[derive(Debug, Clone)]
pub struct Policy {
    pub(crate) schema: Schema,
    layers: Arc<Layers>,
    /// Whether it only stands in until a state is given a policy. The state never remembers it.
    pub(crate) is_assumed: bool,
}

impl Policy {
    /// A built-in policy by name (`default`, `strict`, `monitor`, `fast` or `paper`), or a file.
    pub fn load(name_or_path: impl AsRef<Path>) -> Result<Self, PolicyError> {
        Self::from_top(Layer::open(name_or_path.as_ref(), Path::new(""), None)?)
    }

    /// The policy as its files now are. A policy that came from no file stays as it is.
    pub fn reread(&self) -> Result<Self, PolicyError> {
        match self.layers.top() {
            Some(Provenance::File(path)) => Self::load(path),
            _ => Ok(self.clone()),
        }
    }

    /// The built-in policy's name or the file's path. A policy that was given as text has neither.
    pub fn name(&self) -> Option<String> {
        match self.layers.top()? {
            Provenance::BuiltIn(name) => Some(name.clone()),
            Provenance::File(path) => Some(path.display().to_string()),
            Provenance::Text => None,
        }
    }

    /// Its `[mcp]` section.
    pub fn mcp(&self) -> &schema::mcp::Section {
        &self.schema.mcp
    }

    /// The form in which a state remembers it.
    pub(crate) fn to_saved(&self) -> Vec<SavedLayer> {
        self.layers.saved()
    }

    pub(crate) fn from_saved(saved: Vec<SavedLayer>) -> Result<Self, PolicyError> {
        Self::from_layers(Layers::restored(saved)?)
    }

    fn from_top(top: Layer) -> Result<Self, PolicyError> {
        Self::from_layers(Layers::below(top)?)
    }

    fn from_layers(layers: Layers) -> Result<Self, PolicyError> {
        let mut policy = Self { schema: Schema::default(), layers: Arc::new(layers), is_assumed: false };
        policy.schema = serde_path_to_error::deserialize(policy.layers.merged())
            .map_err(|error| policy.misshapen(&error))?;
        policy.schema.detectors.entry(AUDIT.to_owned()).or_default();
        policy.check_values()?;
        Ok(policy)
    }

    /// An error that underlines the key or value at `path`.
    pub(crate) fn fault(
        &self,
        path: &[impl ToString],
        part: Part,
        message: impl fmt::Display,
    ) -> PolicyError {
        let path: Vec<String> = path.iter().map(ToString::to_string).collect();
        PolicyError::new(message, self.layers.locate(&path, part))
    }
}

/// Reads TOML text. Its paths are relative to the working folder.
impl FromStr for Policy {
    type Err = PolicyError;

    fn from_str(text: &str) -> Result<Self, PolicyError> {
        Self::from_top(Layer::parse(Provenance::Text, "policy", text.to_owned(), PathBuf::new())?)
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = toml::to_string(&self.schema).map_err(|_| fmt::Error)?;
        f.write_str(&text)
    }
}

/// A path for a message. Positions in lists are left out: they count inherited items too.
fn dotted(path: &[impl AsRef<str>]) -> String {
    let is_position = |key: &str| key.parse::<usize>().is_ok();
    let keys: Vec<&str> = path.iter().map(AsRef::as_ref).filter(|key| !is_position(key)).collect();
    keys.join(".")
}
