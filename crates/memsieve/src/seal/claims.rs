//! What a seal says about its entry.
//!
//! These types are the format `ms2`. Their fields are stored by position, so any change needs a new format.

use std::collections::HashSet;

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

/// An entry's first and latest admission, and those of its ancestors. A revocation that covers any of them
/// covers the entry.
///
/// So storing an entry again hides it neither from the revocation of its first source, nor from that of
/// the source which stored it again. Nor does rewording it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Admissions {
    pub latest: Admission,
    /// It is `None` if the latest one is also the first.
    pub first: Option<Admission>,
    /// The admissions of the texts that the entry was made from, and of those that they were made from.
    pub ancestors: Vec<Admission>,
}

impl Admissions {
    pub fn earliest(&self) -> &Admission {
        self.first.as_ref().unwrap_or(&self.latest)
    }

    /// The ancestors come first.
    pub fn all(&self) -> impl Iterator<Item = &Admission> {
        self.ancestors.iter().chain(&self.first).chain([&self.latest])
    }
}

/// As many of these ancestors as a seal has room for. Each source gets a place before any gets a second.
pub(crate) fn fitting_ancestors<'a>(ancestors: impl IntoIterator<Item = &'a Admission>) -> Vec<Admission> {
    const MAX_ANCESTORS: usize = 16;
    const MAX_SOURCE_BYTES: usize = 4 << 10;
    let mut sources = HashSet::new();
    let (of_new_sources, others): (Vec<_>, Vec<_>) =
        ancestors.into_iter().partition(|ancestor| sources.insert(&ancestor.source));

    let mut kept: Vec<Admission> = Vec::new();
    let mut room = MAX_SOURCE_BYTES;
    for ancestor in of_new_sources.into_iter().chain(others) {
        let bytes = ancestor.source.as_ref().map_or(0, String::len);
        if kept.len() < MAX_ANCESTORS && bytes <= room && !kept.contains(ancestor) {
            room -= bytes;
            kept.push(ancestor.clone());
        }
    }
    kept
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
