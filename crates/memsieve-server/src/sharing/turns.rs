//! Turns that are waited for.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// The turn ends when this is dropped.
#[derive(Default)]
pub struct Turn(Vec<OwnedSemaphorePermit>);

impl Turn {
    pub async fn wait_for(&mut self, semaphore: Arc<Semaphore>) {
        // It fails only on a semaphore that was closed, and none is.
        self.0.extend(semaphore.acquire_owned().await);
    }
}

/// A semaphore for each name, which lasts while somebody has or awaits one of its permits.
pub struct Semaphores {
    permits: usize,
    in_use: Mutex<HashMap<String, Weak<Semaphore>>>,
}

impl Semaphores {
    pub fn new(permits: usize) -> Self {
        Self { permits, in_use: Mutex::default() }
    }

    pub fn of(&self, name: &str) -> Arc<Semaphore> {
        let mut in_use = self.in_use.lock();
        if let Some(semaphore) = in_use.get(name).and_then(Weak::upgrade) {
            return semaphore;
        }
        in_use.retain(|_, semaphore| semaphore.strong_count() > 0);
        let semaphore = Arc::new(Semaphore::new(self.permits));
        in_use.insert(name.to_owned(), Arc::downgrade(&semaphore));
        semaphore
    }
}

/// Threads, of which one token may have two thirds. Its further requests wait behind its own, and not before others.
pub struct Workers {
    all: Arc<Semaphore>,
    of_token: Semaphores,
}

impl Workers {
    pub fn with_share(share: usize) -> Self {
        Self { all: Arc::new(Semaphore::new(share + share.div_ceil(2))), of_token: Semaphores::new(share) }
    }

    pub async fn add_to(&self, turn: &mut Turn, token: &str) {
        turn.wait_for(self.of_token.of(token)).await;
        turn.wait_for(Arc::clone(&self.all)).await;
    }
}
