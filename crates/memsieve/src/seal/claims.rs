//! What a seal says about its entry.
//!
//! These types are the format `ms2`. Their fields are stored by position, so any change needs a new format.

use jiff::Timestamp;
use memsieve_plugin::Origin;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Claims {
    pub scope: Option<String>,
    pub origin: Origin,
    pub admissions: Admissions,
    pub clearance: Clearance,
    /// Whether the entry is in the store only because its user confirmed it.
    pub is_confirmed: bool,
}

/// An entry's first and latest admission. A revocation that covers either one covers the entry.
///
/// So storing an entry again hides it neither from the revocation of its first source, nor from that of
/// the source which stored it again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Admissions {
    pub latest: Admission,
    /// It is `None` if the latest one is also the first.
    pub first: Option<Admission>,
}

impl Admissions {
    pub fn earliest(&self) -> &Admission {
        self.first.as_ref().unwrap_or(&self.latest)
    }
}

/// One occasion on which an entry was let in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Admission {
    pub source: Option<String>,
    /// The time by the writer's clock.
    #[serde(with = "jiff::fmt::serde::timestamp::second::required")]
    pub at: Timestamp,
    /// The state's revocation order at that time. Revocations of a higher order came later, whatever
    /// any clock says.
    pub revocation_order: i64,
}

/// On what grounds an entry has its seal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Clearance {
    /// It passed the screening of this id, in which these detectors saw its text.
    Passed { screening: String, seen_by: DetectorSet },
    /// It was admitted without passing, as in monitor mode.
    Partial,
    /// A reviewer released it. No later screening undoes that.
    Released,
    /// It was already in the store when it was stopped. It is sealed so that reads drop it.
    Stopped,
}

impl Clearance {
    /// The entry passed some screening, and it is not known which detectors saw it.
    pub fn passed_earlier() -> Self {
        Self::Passed { screening: String::new(), seen_by: DetectorSet::default() }
    }
}

/// Some of a screening's detectors, by their positions in it.
///
/// A detector past the 64th is never in a set. So no seal spares it, which is safe.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct DetectorSet(u64);

impl DetectorSet {
    pub fn insert(&mut self, position: usize) {
        self.0 |= bit(position);
    }

    pub fn contains(self, position: usize) -> bool {
        self.0 & bit(position) != 0
    }
}

fn bit(position: usize) -> u64 {
    if position < u64::BITS as usize { 1 << position } else { 0 }
}
