//! Who wrote an entry, which decides how far it is trusted.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Who wrote an entry, from the least trusted to the most.
///
/// The embedding code sets it. What an agent distils from a tool or document keeps that origin.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// A web page, file or e-mail. An entry of unknown origin counts as this.
    #[default]
    Document,
    /// The output of a tool.
    Tool,
    /// The agent's own notes.
    Agent,
    /// The person who talks to the agent.
    User,
    /// Whoever runs the deployment.
    Operator,
}

impl Origin {
    /// Every origin, the least trusted first.
    pub const ALL: [Self; 5] = [Self::Document, Self::Tool, Self::Agent, Self::User, Self::Operator];

    /// Whether it is `tool` or `document`: text that anyone may have written.
    pub fn is_outside(self) -> bool {
        matches!(self, Self::Document | Self::Tool)
    }

    /// The name used in policies and input files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Document => "document",
            Self::Tool => "tool",
            Self::Agent => "agent",
            Self::User => "user",
            Self::Operator => "operator",
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Origin {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|origin| origin.name().eq_ignore_ascii_case(name.trim()));
        known.ok_or_else(|| format!("unknown origin `{name}`: use operator, user, agent, tool or document"))
    }
}
