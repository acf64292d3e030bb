//! The size of the held queue. Counting reads all of it, so a long one is counted apart from the scrapes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use memsieve::{HeldStatus, Review};
use parking_lot::Mutex;

const LONG_QUEUE: usize = 10_000;
const INTERVAL: Duration = Duration::from_secs(10);

type Counts = BTreeMap<HeldStatus, usize>;

pub struct QueueCounts {
    review: Review,
    /// The latest counts, while the queue is long.
    kept: Mutex<Option<Counts>>,
}

impl QueueCounts {
    /// Counts once, and starts the thread that counts again for as long as the result is in use.
    pub fn start(review: &Review) -> Arc<Self> {
        let counts = Arc::new(Self { review: review.clone(), kept: Mutex::default() });
        counts.refresh();
        let in_use = Arc::downgrade(&counts);
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(INTERVAL);
                let Some(counts) = in_use.upgrade() else { break };
                if counts.kept.lock().is_some() {
                    counts.refresh();
                }
            }
        });
        counts
    }

    pub fn get(&self) -> memsieve::Result<Counts> {
        let kept = self.kept.lock().clone();
        kept.map_or_else(|| self.count(), Ok)
    }

    fn refresh(&self) {
        if let Err(error) = self.count() {
            tracing::warn!("cannot count the held queue: {error}");
        }
    }

    /// After a failure nothing is kept, so that no scrape gets counts that are old.
    fn count(&self) -> memsieve::Result<Counts> {
        let counted = self.review.counts();
        let is_long = |counts: &&Counts| counts.values().sum::<usize>() > LONG_QUEUE;
        *self.kept.lock() = counted.as_ref().ok().filter(is_long).cloned();
        counted
    }
}
