//! The graded responses to an entry.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

/// What to do with an entry, from the mildest to the harshest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// Store it.
    Allow,
    /// Store it, tagged.
    Watch,
    /// Hold it until the user confirms.
    Challenge,
    /// Hold it for an operator.
    Quarantine,
    /// Refuse it and alert.
    Block,
}

impl Action {
    /// Every action, the mildest first.
    pub const ALL: [Self; 5] = [Self::Allow, Self::Watch, Self::Challenge, Self::Quarantine, Self::Block];

    const NAMES: [&str; 5] = ["allow", "watch", "challenge", "quarantine", "block"];

    /// Whether the entry must be kept out of the store.
    pub fn stops(self) -> bool {
        self >= Self::Challenge
    }

    /// The name used in policies and output.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Action {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let known = Self::ALL.into_iter().find(|action| action.name() == name);
        known.ok_or("use allow, watch, challenge, quarantine or block")
    }
}

// An action is read as a string, so that an error below a ladder's key can name that key.
impl<'de> Deserialize<'de> for Action {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        name.parse().map_err(|_| de::Error::unknown_variant(&name, &Self::NAMES))
    }
}
