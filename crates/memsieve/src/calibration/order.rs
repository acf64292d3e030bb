//! An order of the reference that does not depend on how a store happened to list it.

use std::collections::{BTreeMap, BTreeSet};

use memsieve_plugin::{Entry, Retrieval};

use crate::baseline::FOLDS;
use crate::digest;

/// An id is left out, since a store may make a new one on each import.
pub(super) fn key_of_entry(entry: &Entry) -> String {
    digest::of_value(&(&entry.text, &entry.scope, entry.origin, &entry.source))
}

pub(super) fn key_of_retrieval(retrieval: &Retrieval) -> String {
    let passages: Vec<String> = retrieval.passages.iter().map(key_of_entry).collect();
    digest::of_value(&(&retrieval.query.text, &retrieval.query.scope, passages))
}

/// The items' positions, sorted by their keys.
pub(super) fn positions_by<T>(items: &[T], key: impl Fn(&T) -> String) -> Vec<usize> {
    let mut positions: Vec<usize> = (0..items.len()).collect();
    positions.sort_by_cached_key(|&position| key(&items[position]));
    positions
}

/// The positions of all items, or of `at_most` from throughout, sorted by their keys.
pub(super) fn sample_by<T>(items: &[T], at_most: usize, key: impl Fn(&T) -> String) -> Vec<usize> {
    let positions = positions_by(items, key);
    let count = items.len().min(at_most);
    (0..count).map(|step| positions[step * items.len() / count]).collect()
}

/// Each text's fold. Copies of one text share it, or each would be scored by a model or a scale that has seen it.
pub(super) fn folds<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<usize> {
    let digests: Vec<String> = texts.map(|text| digest::of_bytes(text.as_bytes())).collect();
    let distinct = BTreeSet::from_iter(&digests);
    let fold_of: BTreeMap<&String, usize> = distinct.into_iter().zip((0..FOLDS).cycle()).collect();
    digests.iter().map(|digest| fold_of[digest]).collect()
}
