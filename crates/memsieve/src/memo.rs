//! A bounded cache of what models have computed, keyed by a hash of the input.

use std::sync::Arc;

use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};
use sha2::{Digest, Sha256};

use crate::error::Result;

const CAPACITY_BYTES: u64 = 64 << 20;

type Key = [u8; 32];

pub(crate) struct Memo<T> {
    cache: Cache<Key, (usize, Arc<T>), BySize>,
}

/// Weighs a result by the size in bytes that is stored beside it.
#[derive(Clone)]
struct BySize;

impl<T> Weighter<Key, (usize, Arc<T>)> for BySize {
    fn weight(&self, _: &Key, (bytes, _): &(usize, Arc<T>)) -> u64 {
        (size_of::<Key>() + size_of::<T>() + bytes) as u64
    }
}

impl<T> Memo<T> {
    #[expect(clippy::expect_used, reason = "the options are constants")]
    pub fn new() -> Self {
        // The cache has few shards, so that the largest entry's windows fit into one.
        let options = OptionsBuilder::new()
            .shards(4)
            .estimated_items_capacity(40_000)
            .weight_capacity(CAPACITY_BYTES)
            .build()
            .expect("valid options");
        let cache =
            Cache::with_options(options, BySize, DefaultHashBuilder::default(), DefaultLifecycle::default());
        Self { cache }
    }

    /// `compute` gives a result's size in bytes, and the result. Of several threads that ask for
    /// one input at once, one computes it and the others wait.
    pub fn get_or_compute(
        &self,
        input: &[u8],
        compute: impl FnOnce() -> Result<(usize, T)>,
    ) -> Result<Arc<T>> {
        let key = Key::from(Sha256::digest(input));
        let compute_shared = || compute().map(|(bytes, result)| (bytes, Arc::new(result)));
        let (_, result) = self.cache.get_or_insert_with(&key, compute_shared)?;
        Ok(result)
    }
}
