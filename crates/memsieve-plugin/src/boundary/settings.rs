//! Reads a policy's `settings` table into a detector's config, refusing keys that it does not have.

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use crate::{Error, Result};

pub(super) fn parse<Config: DeserializeOwned>(settings: &Value) -> Result<Config> {
    // A detector with no settings has `()` for its config, which reads from null alone.
    if size_of::<Config>() == 0
        && let Ok(config) = Config::deserialize(&Value::Null)
    {
        return match settings.as_object().and_then(|table| table.keys().next()) {
            Some(key) => Err(Error::UnknownSetting(vec![key.clone()])),
            None => Ok(config),
        };
    }

    let mut first_unknown = None;
    let mut note_unknown = |path: serde_ignored::Path| {
        if first_unknown.is_none() {
            first_unknown = Some(keys_of(&path));
        }
    };
    let deserializer = serde_ignored::Deserializer::new(settings, &mut note_unknown);
    let parsed = serde_path_to_error::deserialize(deserializer);
    // A misspelt key is reported first, since it is the likely cause of a missing one.
    if let Some(path) = first_unknown {
        return Err(Error::UnknownSetting(path));
    }
    parsed.map_err(|error| Error::Setting {
        path: error.path().iter().map(key_of).collect(),
        message: error.inner().to_string(),
    })
}

/// A position in a list is written as a bare number, as in `rules.0.pattern`.
fn key_of(segment: &Segment) -> String {
    match segment {
        Segment::Seq { index } => index.to_string(),
        other => other.to_string(),
    }
}

fn keys_of(path: &serde_ignored::Path) -> Vec<String> {
    use serde_ignored::Path;
    match path {
        Path::Root => Vec::new(),
        Path::Seq { parent, index } => [keys_of(parent), vec![index.to_string()]].concat(),
        Path::Map { parent, key } => [keys_of(parent), vec![key.clone()]].concat(),
        Path::Some { parent } | Path::NewtypeStruct { parent } | Path::NewtypeVariant { parent } => {
            keys_of(parent)
        }
    }
}
