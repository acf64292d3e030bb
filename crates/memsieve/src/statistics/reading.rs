//! What a baseline keeps of a finding. This type is part of the state's format: a new field needs a default.

use memsieve_plugin::{Finding, Sample};
use serde::{Deserialize, Serialize};

use crate::disguises;

/// One detector's readings on one entry.
pub(crate) type Readings = Vec<Reading>;

/// The numbers of a finding, without its words.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Reading {
    pub signal: String,
    /// The adjusted value, or else the raw one.
    pub statistic: f64,
    /// The bytes of text in one window.
    pub length: usize,
    pub windows: usize,
    /// Whether it passes the detector's published threshold, if there is one.
    pub passes_threshold: Option<bool>,
    /// Whether it is about text that was disguised, or that a person would not see.
    #[serde(default)]
    pub is_concealed: bool,
}

impl Reading {
    pub fn of(finding: &Finding, text_bytes: usize) -> Self {
        let windows = finding.best_of.unwrap_or(1).max(1);
        Self {
            signal: finding.signal.clone(),
            statistic: finding.adjusted.unwrap_or(finding.value),
            length: text_bytes / windows,
            windows,
            passes_threshold: finding.threshold.map(|threshold| finding.value > threshold),
            is_concealed: disguises::is_concealed(finding),
        }
    }

    pub fn sample(&self) -> Sample {
        Sample { length: self.length, value: self.statistic }
    }
}
