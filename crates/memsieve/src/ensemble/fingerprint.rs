//! Tells whether a detector is still the one that was calibrated.

use std::collections::BTreeMap;

use memsieve_plugin::Need;
use serde::{Deserialize, Serialize};

use super::Member;
use crate::digest;
use crate::error::Result;
use crate::models::Models;
use crate::seal::SealKey;
use crate::vectors::CallerVectors;

/// Everything that a detector's values depend on, by name. This type is part of the state's format.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fingerprint(BTreeMap<String, String>);

impl Fingerprint {
    pub(super) fn of(
        member: &Member,
        models: &Models,
        key: &SealKey,
        vectors: &CallerVectors,
    ) -> Result<Self> {
        let mut parts = BTreeMap::new();
        parts.insert("version".to_owned(), format!("{} {}", member.identity.name, member.identity.version));
        parts.insert("settings".to_owned(), digest::of_value(&member.settings));
        if let Some(library) = &member.source.library {
            parts.insert("library".to_owned(), library.sha256.clone());
        }
        for need in &member.bare.needs {
            let (name, value) = match need {
                Need::Neighbourhood | Need::Conversation | Need::Calls | Need::Calibration => continue,
                Need::Key => ("key".to_owned(), key.id()),
                Need::Retriever => ("encoder".to_owned(), vectors.space().to_owned()),
                model => models.fingerprint(model).map(|(name, hash)| (name, hash.to_owned()))?,
            };
            parts.insert(name, value);
        }
        Ok(Self(parts))
    }

    /// The name of something that differs.
    pub fn change_from<'a>(&'a self, earlier: &'a Self) -> Option<&'a str> {
        let mut names = self.0.keys().chain(earlier.0.keys());
        names.find(|name| self.0.get(*name) != earlier.0.get(*name)).map(String::as_str)
    }
}
