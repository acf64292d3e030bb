//! One table under a policy's `[detectors]`: where a detector runs, when, and how much it counts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use memsieve_plugin::Moment;
use serde::{Deserialize, Serialize};

use super::OnError;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Detector {
    pub enabled: bool,
    pub path: Option<PathBuf>,
    pub sha256: Option<String>,
    #[serde(skip_serializing_if = "Isolation::is_thread")]
    pub isolation: Isolation,
    pub memory_mb: Option<u32>,
    pub moments: Vec<Moment>,
    pub weight: f64,
    pub group: Option<String>,
    pub evidence: Evidence,
    pub shadow: bool,
    pub run_above: Option<f64>,
    pub sample: Option<f64>,
    pub deadline_ms: u32,
    pub on_error: Option<OnError>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub signals: BTreeMap<String, f64>,
    #[serde(skip_serializing_if = "toml::Table::is_empty")]
    pub settings: toml::Table,
}

impl Default for Detector {
    fn default() -> Self {
        Self {
            enabled: true,
            path: None,
            sha256: None,
            isolation: Isolation::Thread,
            memory_mb: None,
            moments: vec![Moment::Write, Moment::Read, Moment::Act, Moment::Audit],
            weight: 1.0,
            group: None,
            evidence: Evidence::Calibrated,
            shadow: false,
            run_above: None,
            sample: None,
            deadline_ms: 2000,
            on_error: None,
            signals: BTreeMap::new(),
            settings: toml::Table::new(),
        }
    }
}

impl Detector {
    /// Whether it runs on some entries only.
    pub fn is_costly(&self) -> bool {
        self.run_above.is_some() || self.sample.is_some()
    }

    pub fn is_in_group(&self, name: &str) -> bool {
        self.group.as_ref().is_some_and(|group| group == name)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Isolation {
    Thread,
    Process,
}

impl Isolation {
    pub fn is_thread(&self) -> bool {
        *self == Self::Thread
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Evidence {
    /// How rare the value is among honest entries.
    Calibrated,
    /// 1 if the detector's own published test fires, else 0.
    Threshold,
}
