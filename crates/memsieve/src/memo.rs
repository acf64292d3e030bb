//! A bounded cache of what models have computed, keyed by a hash of the input.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use quick_cache::sync::{Cache, DefaultLifecycle, GuardResult};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};
use sha2::{Digest, Sha256};

use crate::error::Result;

/// What a cache may hold while it has [`Room`].
const ROOMY_BYTES: u64 = 128 << 20;
/// A note that shares one sentence with a long entry waits for that sentence's batch, so a batch is small.
const CLAIMED_AT_ONCE: usize = 64;

type Key = [u8; 32];

pub(crate) struct Memo<T> {
    cache: Cache<Key, (usize, Arc<T>), BySize>,
    usual_bytes: u64,
    /// How many have asked for room, and still hold it.
    room_holders: Mutex<usize>,
}

/// While this lives, a cache holds more than usual.
pub(crate) struct Room<'a, T>(&'a Memo<T>);

impl<T> Drop for Room<'_, T> {
    fn drop(&mut self) {
        let mut holders = self.0.room_holders.lock();
        *holders -= 1;
        if *holders == 0 {
            self.0.cache.set_capacity(self.0.usual_bytes);
        }
    }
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
    pub fn new(usual_bytes: u64) -> Self {
        // The cache has few shards, so that the largest entry's windows fit into one.
        let options = OptionsBuilder::new()
            .shards(4)
            .estimated_items_capacity(40_000)
            .weight_capacity(usual_bytes)
            .build()
            .expect("valid options");
        let cache =
            Cache::with_options(options, BySize, DefaultHashBuilder::default(), DefaultLifecycle::default());
        Self { cache, usual_bytes, room_holders: Mutex::new(0) }
    }

    pub fn make_room(&self) -> Room<'_, T> {
        let mut holders = self.room_holders.lock();
        *holders += 1;
        self.cache.set_capacity(ROOMY_BYTES.max(self.usual_bytes));
        Room(self)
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

    /// The same for many inputs. `compute` gets the positions of those that are not cached, a batch at a time.
    pub fn get_or_compute_all(
        &self,
        inputs: &[impl AsRef<[u8]>],
        compute: impl Fn(&[usize]) -> Result<Vec<(usize, T)>>,
    ) -> Result<Vec<Arc<T>>> {
        let keys: Vec<Key> = inputs.iter().map(|input| Sha256::digest(input).into()).collect();
        // All threads claim their keys in the same order, so no two wait for each other.
        let distinct: BTreeMap<&Key, usize> = keys.iter().zip(0..).collect();
        let mut results = BTreeMap::new();
        for batch in Vec::from_iter(distinct).chunks(CLAIMED_AT_ONCE) {
            let mut claims = Vec::new();
            let mut unknown = Vec::new();
            for &(key, position) in batch {
                match self.cache.get_value_or_guard(key, None) {
                    GuardResult::Value((_, result)) => _ = results.insert(key, result),
                    GuardResult::Guard(claim) => {
                        claims.push((key, claim));
                        unknown.push(position);
                    }
                    GuardResult::Timeout => unreachable!("the wait has no timeout"),
                }
            }
            if unknown.is_empty() {
                continue;
            }
            for ((key, claim), (bytes, result)) in claims.into_iter().zip(compute(&unknown)?) {
                let result = Arc::new(result);
                _ = claim.insert((bytes, Arc::clone(&result)));
                results.insert(key, result);
            }
        }
        Ok(keys.iter().map(|key| Arc::clone(&results[key])).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::error::Error;

    /// Gives the inputs' lengths, and counts those that it had to compute.
    fn lengths(memo: &Memo<usize>, inputs: &[String], computed: &AtomicUsize) -> Vec<usize> {
        let compute = |unknown: &[usize]| {
            computed.fetch_add(unknown.len(), Ordering::SeqCst);
            Ok(unknown.iter().map(|&at| (1000, inputs[at].len())).collect())
        };
        memo.get_or_compute_all(inputs, compute).unwrap().into_iter().map(|length| *length).collect()
    }

    fn inputs(count: usize) -> Vec<String> {
        (0..count).map(|length| "a".repeat(length)).collect()
    }

    #[test]
    fn threads_that_ask_in_any_order_compute_each_input_once() {
        let memo = Memo::new(1 << 20);
        let computed = AtomicUsize::new(0);
        std::thread::scope(|scope| {
            for shift in 0..8 {
                let (memo, computed) = (&memo, &computed);
                scope.spawn(move || {
                    let mut inputs = [inputs(40), inputs(5)].concat();
                    inputs.rotate_left(5 * shift);
                    assert_eq!(
                        lengths(memo, &inputs, computed),
                        Vec::from_iter(inputs.iter().map(String::len))
                    );
                });
            }
        });
        assert_eq!(computed.into_inner(), 40);
    }

    #[test]
    fn a_failure_is_not_remembered() {
        let memo = Memo::new(1 << 20);
        assert!(memo.get_or_compute_all(&inputs(3), |_| Err(Error::state("no model"))).is_err());
        assert_eq!(lengths(&memo, &inputs(3), &AtomicUsize::new(0)), [0, 1, 2]);
    }

    #[test]
    fn it_holds_more_until_the_last_room_is_given_back() {
        let memo = Memo::new(50_000);
        let computed = AtomicUsize::new(0);
        let [first, second] = [memo.make_room(), memo.make_room()];
        lengths(&memo, &inputs(500), &computed);
        drop(first);
        lengths(&memo, &inputs(500), &computed);
        assert_eq!(computed.into_inner(), 500);
        drop(second);
        assert!(memo.cache.weight() <= 50_000);
    }

    #[test]
    fn a_long_call_gives_out_its_results_as_it_goes() {
        let memo = Memo::new(1 << 20);
        let known_at_each_batch = Mutex::new(Vec::new());
        let compute = |unknown: &[usize]| {
            known_at_each_batch.lock().push(memo.cache.len());
            Ok(unknown.iter().map(|&at| (1, at)).collect())
        };
        let results = memo.get_or_compute_all(&inputs(150), compute).unwrap();
        assert_eq!(Vec::from_iter(results.into_iter().map(|at| *at)), Vec::from_iter(0..150));
        assert_eq!(*known_at_each_batch.lock(), [0, 64, 128]);
    }
}
