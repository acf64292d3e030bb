//! The named things that a detector can report.

use serde::{Deserialize, Serialize};

/// How often a flag is taken to fire on honest text, unless its author has measured that.
const DEFAULT_HONEST_RATE: f64 = 0.001;

/// Something that a detector can report.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Signal {
    /// Its name in findings and policies: letters, digits, `-` and `_`.
    pub name: String,
    /// One line on what it means.
    pub about: String,
    /// How the host turns it into evidence.
    pub kind: SignalKind,
}

/// How the host turns a signal into evidence.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SignalKind {
    /// Present or absent. Its evidence is how rarely honest entries raise it.
    Flag {
        /// The share of honest entries expected to raise it, until calibration knows better.
        honest_rate: f64,
    },
    /// A number. Its evidence is how rarely honest entries of that length score as high.
    Measure {
        /// Values on honest text, used until calibration knows better. May be empty.
        prior: Prior,
    },
    /// Shown, and available to a policy's rules, but never evidence.
    Note,
}

/// A measure's values on honest entries.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Prior {
    /// How many entries were inspected. Those that gave no finding count as unsuspicious.
    pub entries: usize,
    /// One for each entry that gave a finding.
    pub samples: Vec<Sample>,
}

impl Prior {
    /// Reads the JSON of one, such as `{"entries": 2, "samples": [{"length": 40, "value": 0.3}]}`.
    pub fn from_json(json: &str) -> crate::Result<Self> {
        Ok(serde_json::from_str(json)?)
    }
}

/// A measure's value on one honest entry.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// The length of the text, in bytes.
    pub length: usize,
    /// What the detector measured.
    pub value: f64,
}

impl Signal {
    /// A flag that one honest entry in a thousand is taken to raise. It works without calibration.
    pub fn flag(name: &str, about: &str) -> Self {
        Self::flag_with_rate(name, about, DEFAULT_HONEST_RATE)
    }

    /// A flag whose rate on honest text you have measured.
    pub fn flag_with_rate(name: &str, about: &str, honest_rate: f64) -> Self {
        Self::new(name, about, SignalKind::Flag { honest_rate })
    }

    /// A number, which counts once the deployment is calibrated.
    pub fn measure(name: &str, about: &str) -> Self {
        Self::measure_with_prior(name, about, Prior::default())
    }

    /// A number that means the same in every deployment, with its values on honest text.
    /// It works without calibration.
    pub fn measure_with_prior(name: &str, about: &str, prior: Prior) -> Self {
        Self::new(name, about, SignalKind::Measure { prior })
    }

    /// A fact that is never evidence.
    pub fn note(name: &str, about: &str) -> Self {
        Self::new(name, about, SignalKind::Note)
    }

    fn new(name: &str, about: &str, kind: SignalKind) -> Self {
        Self { name: name.to_owned(), about: about.to_owned(), kind }
    }
}
