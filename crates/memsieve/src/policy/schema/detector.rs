//! One table under a policy's `[detectors]`: where a detector runs, when, and how much it counts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use memsieve_plugin::Moment;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::OnError;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Detector {
    /// `false` switches an inherited detector off.
    pub enabled: bool,
    /// A plugin library or `.py` file, from this file.
    pub path: Option<PathBuf>,
    /// The hash that the file at `path` must have.
    pub sha256: Option<String>,
    /// Where the file at `path` runs.
    #[serde(skip_serializing_if = "Isolation::is_thread")]
    pub isolation: Isolation,
    /// What each child process may allocate. The default is 1024.
    pub memory_mb: Option<u32>,
    /// When it runs. Writes include observations, and audits include adoptions.
    pub moments: Vec<Moment>,
    /// What its evidence is multiplied by.
    pub weight: f64,
    /// The name of one of the policy's `groups`.
    pub group: Option<String>,
    /// What its evidence is made from.
    pub evidence: Evidence,
    /// Whether its findings and failures are only reported, and count for nothing.
    pub shadow: bool,
    /// Makes it costly: it runs only if the other detectors' score is above this.
    pub run_above: Option<f64>,
    /// Makes it costly: it runs on this share of writes, and also where `run_above` says.
    pub sample: Option<f64>,
    /// Its time for a short text, which is granted again for each 16 KiB.
    pub deadline_ms: u32,
    /// What happens to an entry when it fails, in place of the policy's `on_error`.
    pub on_error: Option<OnError>,
    /// Further weights, by the name of the signal.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub signals: BTreeMap<String, f64>,
    /// The detector's own settings.
    #[serde(skip_serializing_if = "toml::Table::is_empty")]
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Isolation {
    /// In memsieve's own process.
    Thread,
    /// In child processes, so that a crash or a hang fails one call alone.
    Process,
}

impl Isolation {
    pub fn is_thread(&self) -> bool {
        *self == Self::Thread
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Evidence {
    /// How rare the value is among honest entries.
    Calibrated,
    /// 1 if the detector's own published test fires, else 0.
    Threshold,
}
