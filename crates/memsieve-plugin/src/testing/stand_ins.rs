//! Imitates an encoder, a tokenizer and a key by hashing words, so that tests need no model files.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use ndarray::Array1;

use crate::text::words;

const DIMENSIONS: usize = 256;
const WINDOW_WORDS: usize = 64;
pub(super) const VOCABULARY_SIZE: u32 = 50_000;

/// Counts each word in a dimension that its hash picks, so that texts are close when they share words.
pub(super) fn bag_of_words(text: &str) -> Array1<f32> {
    let mut vector = Array1::zeros(DIMENSIONS);
    for word in words(text) {
        vector[hash(word.lower) as usize % DIMENSIONS] += 1.0;
    }
    vector
}

/// Gives each word one token.
pub(super) fn token_ids(text: &str) -> Vec<u32> {
    words(text).into_iter().map(|word| hash(word.lower) as u32 % VOCABULARY_SIZE).collect()
}

/// A number in `[0, 1)` that is fixed for this purpose and item.
pub(super) fn draw(purpose: &str, item: u32) -> f64 {
    f64::from(hash((purpose, item)) as u32) / 2f64.powi(32)
}

/// Cuts a text after every `WINDOW_WORDS` words. Unlike a host's windows, these do not overlap.
pub(super) fn windows(text: &str) -> Vec<Range<usize>> {
    let mut windows = Vec::new();
    let mut start = 0;
    for (end, _) in text.match_indices(' ').skip(WINDOW_WORDS - 1).step_by(WINDOW_WORDS) {
        windows.push(start..end);
        start = end;
    }
    windows.push(start..text.len());
    windows
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
