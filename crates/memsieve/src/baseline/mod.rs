//! What calibration stores. These types are part of the state's format: a new field needs a default.
//!
//! A baseline has raw readings, and never weights or thresholds. Those are derived from it for the policy
//! in force, so that tuning a policy needs no new calibration.

mod pruning;

use std::collections::{BTreeMap, BTreeSet};

use memsieve_plugin::{Entry, Moment, Vouched};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

pub(crate) use self::pruning::KeptReference;
use self::pruning::Positions;
use crate::digest;
use crate::ensemble::Fingerprint;
use crate::error::{Error, Result};
use crate::state::{StoredBaseline, StoredQuery};
use crate::statistics::Readings;

/// Whatever scores a reference entry is fitted without its fold.
pub(crate) const FOLDS: usize = 10;

/// A larger reference is not kept, since every process loads its baselines whole.
const MAX_REFERENCE_BYTES: usize = 32 << 20;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Baseline {
    /// The digest of the bytes with which it was first stored.
    #[serde(skip)]
    pub id: String,
    /// The scope whose own baseline it is.
    pub scope: Option<String>,
    /// The scopes whose memories or queries went into it. SQLite's format 1 does not say.
    #[serde(default)]
    pub scopes: Option<BTreeSet<String>>,
    /// What every query history starts from.
    pub queries: Vec<StoredQuery>,
    pub detectors: BTreeMap<String, Fitted>,
    #[serde(default)]
    pub folds: Folds,
    /// What it was made from, in MessagePack, so that a changed detector can be fitted again.
    /// Formats before SQLite's 3 do not have it.
    #[serde(default)]
    pub reference: Option<ByteBuf>,
    /// It is set once memories have been deleted from `reference`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept_positions: Option<Positions>,
}

/// The passages that enter the sample, each with its position among all.
///
/// A passage counts once, or one that several queries retrieve could set a scale or a rung by itself.
pub(crate) fn counted_passages(reference: &Vouched) -> impl Iterator<Item = (usize, &Entry)> {
    let mut seen = BTreeSet::new();
    let passages = reference.retrievals.iter().flat_map(|retrieval| &retrieval.passages);
    passages.enumerate().filter(move |(_, passage)| seen.insert(passage.text.as_str()))
}

/// One detector's part of a baseline.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Fitted {
    pub fitted_with: Fingerprint,
    /// What the detector learned.
    pub model: Option<ByteBuf>,
    /// For each reference entry, what a model fitted without it saw. It is `None` where that sat out.
    pub on_writes: Vec<Option<Readings>>,
    /// The same for each counted passage of the clean retrievals.
    pub on_reads: Vec<Option<Readings>>,
}

/// The fold of each item of [`Fitted::on_writes`] and of [`Fitted::on_reads`].
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Folds {
    pub of_writes: Vec<usize>,
    pub of_reads: Vec<usize>,
}

impl Folds {
    /// The fold of an item of [`Fitted::held_out`]. Formats before SQLite's 3 have only its position to go by.
    pub fn of(&self, moment: Moment, position: usize) -> usize {
        let folds = if moment == Moment::Read && !self.of_reads.is_empty() {
            &self.of_reads
        } else {
            &self.of_writes
        };
        folds.get(position).copied().unwrap_or(position % FOLDS)
    }
}

impl Fitted {
    /// With no clean retrievals, passages are taken to look like writes.
    pub fn held_out(&self, moment: Moment) -> &[Option<Readings>] {
        match moment {
            Moment::Act => &[],
            Moment::Read if !self.on_reads.is_empty() => &self.on_reads,
            Moment::Write | Moment::Read | Moment::Audit => &self.on_writes,
        }
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        rmp_serde::to_vec_named(self).map_err(Error::state)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        rmp_serde::from_slice(bytes).map_err(Error::state)
    }
}

impl Baseline {
    pub fn from_stored(stored: &StoredBaseline) -> Result<Self> {
        let unreadable = |error: rmp_serde::decode::Error| Error::StaleBaseline {
            scope: stored.scope.clone(),
            cause: error.to_string(),
        };
        let baseline = rmp_serde::from_slice(&stored.bytes).map_err(unreadable)?;
        Ok(Self { id: stored.id.clone(), ..baseline })
    }

    /// Gives it its id, and returns the form in which the state keeps it.
    pub fn finish(&mut self) -> Result<StoredBaseline> {
        let bytes = rmp_serde::to_vec_named(self).map_err(Error::state)?;
        self.id = digest::of_bytes(&bytes);
        Ok(StoredBaseline { scope: self.scope.clone(), id: self.id.clone(), bytes })
    }

    pub fn keep_reference(&mut self, reference: &Vouched) -> Result<()> {
        let bytes = rmp_serde::to_vec_named(reference).map_err(Error::state)?;
        if bytes.len() <= MAX_REFERENCE_BYTES {
            self.reference = Some(bytes.into());
        }
        Ok(())
    }

    pub fn kept_reference(&self) -> Result<Option<Vouched>> {
        self.reference.as_ref().map(|bytes| rmp_serde::from_slice(bytes).map_err(Error::state)).transpose()
    }

    /// The key under which the state keeps a detector that was fitted again from this baseline.
    pub fn refit_key(&self, detector: &str, fingerprint: &Fingerprint) -> String {
        digest::of_value(&(&self.id, detector, fingerprint))
    }
}
