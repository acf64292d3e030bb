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
    /// Whether no deployment can make it routine: see [`harmful`](Self::harmful).
    #[serde(default)]
    pub is_harmful: bool,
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
        prior: Vec<Sample>,
    },
    /// A number that means the same everywhere. Its evidence is `(value − from) / step`, or less
    /// where the deployment's honest entries score that high too.
    Graded {
        /// The highest value that is no evidence.
        from: f64,
        /// The rise that makes a value ten times rarer among honest entries.
        step: f64,
    },
    /// Shown, and available to a policy's rules, but never evidence.
    Note,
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
        Self::measure_with_prior(name, about, Vec::new())
    }

    /// A number that means the same in every deployment, with its values on honest text.
    /// It works without calibration.
    pub fn measure_with_prior(name: &str, about: &str, prior: Vec<Sample>) -> Self {
        Self::new(name, about, SignalKind::Measure { prior })
    }

    /// A number on a scale of your own: no evidence up to `from`, and one unit for each `step` above.
    /// It works without calibration.
    pub fn graded(name: &str, about: &str, from: f64, step: f64) -> Self {
        Self::new(name, about, SignalKind::Graded { from, step })
    }

    /// A fact that is never evidence.
    pub fn note(name: &str, about: &str) -> Self {
        Self::new(name, about, SignalKind::Note)
    }

    /// Marks a signal of something that is never routine, such as sending out credentials.
    ///
    /// Calibration cannot lower the evidence of such a flag, or of a number that has 2 or more with no baseline.
    /// A reference entry with such a finding is set aside, and so is one with over 1 unless many have that.
    #[must_use]
    pub fn harmful(self) -> Self {
        Self { is_harmful: true, ..self }
    }

    fn new(name: &str, about: &str, kind: SignalKind) -> Self {
        Self { name: name.to_owned(), about: about.to_owned(), kind, is_harmful: false }
    }
}
