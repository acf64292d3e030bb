//! What detectors found in passages whose seals are from an earlier screening.
//!
//! After a change of policy every seal is such a one, and a read cannot renew it in the user's store. So each
//! passage is screened once, and its findings are weighed again on later reads. The verdict is the same either way.

use std::collections::BTreeMap;
use std::sync::Arc;

use memsieve_plugin::{Entry, Finding};
use quick_cache::Weighter;
use quick_cache::sync::Cache;

use crate::digest;

/// This holds about 25,000 passages under the policy `default`.
const CAPACITY_BYTES: u64 = 16 << 20;
const USUAL_PASSAGES: usize = 25_000;

/// Each detector's findings, by its position. It has only detectors that went by the passage alone.
pub(super) type Found = BTreeMap<usize, Vec<Finding>>;

pub(crate) struct RememberedFindings(Cache<String, Arc<Found>, BySize>);

/// The findings on one passage under one screening.
pub(super) struct Slot<'a> {
    all: &'a RememberedFindings,
    key: String,
}

#[derive(Clone)]
struct BySize;

impl Weighter<String, Arc<Found>> for BySize {
    fn weight(&self, key: &String, found: &Arc<Found>) -> u64 {
        let of_finding = |finding: &Finding| size_of::<Finding>() + finding.reason.len();
        let of_findings: usize = found.values().flatten().map(of_finding).sum();
        (key.len() + found.len() * size_of::<(usize, Vec<Finding>)>() + of_findings) as u64
    }
}

impl Default for RememberedFindings {
    fn default() -> Self {
        Self(Cache::with_weighter(USUAL_PASSAGES, CAPACITY_BYTES, BySize))
    }
}

impl RememberedFindings {
    /// A detector sees all of the entry, so all of it is in the key.
    pub(super) fn slot(&self, screening_id: &str, passage: &Entry) -> Slot<'_> {
        Slot { all: self, key: digest::of_value(&(screening_id, passage)) }
    }
}

impl Slot<'_> {
    pub fn found(&self) -> Arc<Found> {
        self.all.0.get(&self.key).unwrap_or_default()
    }

    pub fn add(self, mut more: Found) {
        if more.is_empty() {
            return;
        }
        more.extend(Found::clone(&self.found()));
        self.all.0.insert(self.key, Arc::new(more));
    }
}
