//! Why a detector gave no findings.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The result of a detector's methods.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a detector gave no findings. `?` turns any standard error into a failure.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Error {
    /// It has nothing to go on yet. The verdict names it, and `on_error` does not apply.
    SatOut(String),
    /// It failed, and the policy's `on_error` applies.
    Failed(String),
    /// It panicked, and the policy's `on_error` applies.
    Panicked(String),
    /// A setting has a value that it cannot use. The host underlines it in the policy.
    Setting {
        /// The keys and list positions that lead to the setting.
        path: Vec<String>,
        /// What is wrong with it.
        message: String,
    },
    /// The policy gives a setting that the detector does not have.
    UnknownSetting(Vec<String>),
    /// It can judge nothing without a baseline, and so sits out. Until there is one, reads do not show it
    /// the entries that were sealed meanwhile.
    NotCalibrated,
}

impl Error {
    /// The detector failed, and the policy's `on_error` applies.
    pub fn failed(message: impl fmt::Display) -> Self {
        Self::Failed(message.to_string())
    }

    /// There is nothing to measure against.
    pub fn sat_out(reason: impl fmt::Display) -> Self {
        Self::SatOut(reason.to_string())
    }

    /// The setting at a dotted `path`, such as `rules.0.pattern`, has an unusable value.
    pub fn setting(path: &str, message: impl fmt::Display) -> Self {
        Self::Setting { path: path.split('.').map(String::from).collect(), message: message.to_string() }
    }

    /// Checks a condition on the setting at `path`, and gives an error with `message` unless it holds.
    pub fn require(holds: bool, path: &str, message: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(Self::setting(path, message)) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SatOut(message) | Self::Failed(message) => f.write_str(message),
            Self::NotCalibrated => f.write_str("not calibrated"),
            Self::Panicked(message) => write!(f, "panicked: {message}"),
            Self::Setting { path, message } if path.is_empty() => write!(f, "settings: {message}"),
            Self::Setting { path, message } => write!(f, "setting `{}`: {message}", path.join(".")),
            Self::UnknownSetting(path) => write!(f, "unknown setting `{}`", path.join(".")),
        }
    }
}

// This conversion is why `Error` cannot implement `std::error::Error` itself.
impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self::failed(error)
    }
}
