//! What calibration stores. These types are part of the state's format: a new field needs a default.

use std::collections::{BTreeMap, BTreeSet};

use memsieve_plugin::{Finding, Moment, Sample};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::ensemble::Fingerprint;
use crate::state::StoredQuery;
use crate::{Error, Result};

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Baseline {
    /// The scope whose own baseline it is.
    pub scope: Option<String>,
    /// The scopes whose memories or queries went into it. Format 1 does not say.
    #[serde(default)]
    pub scopes: Option<BTreeSet<String>>,
    /// What every query history starts from.
    pub queries: Vec<StoredQuery>,
    pub detectors: BTreeMap<String, Fitted>,
}

/// One detector's part of a baseline.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Fitted {
    pub fitted_with: Fingerprint,
    /// What the detector learned.
    pub model: Option<ByteBuf>,
    /// For each reference entry, what a model fitted without it saw; `None` where it sat out.
    pub on_writes: Vec<Option<Readings>>,
    /// The same for each passage of the clean retrievals.
    pub on_reads: Vec<Option<Readings>>,
}

impl Fitted {
    /// With no clean retrievals, passages are taken to look like writes.
    pub fn held_out(&self, moment: Moment) -> &[Option<Readings>] {
        if moment == Moment::Read && !self.on_reads.is_empty() { &self.on_reads } else { &self.on_writes }
    }
}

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
        }
    }

    pub fn sample(&self) -> Sample {
        Sample { length: self.length, value: self.statistic }
    }
}

impl Baseline {
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        rmp_serde::to_vec_named(self).map_err(Error::state)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        rmp_serde::from_slice(bytes).map_err(|error| Error::stale(format!("it cannot be read ({error})")))
    }
}
