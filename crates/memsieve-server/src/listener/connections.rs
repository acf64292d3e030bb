//! A bounded number of connections. At the bound, the one that matters least is closed for a newcomer.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::AbortHandle;

/// How long to wait for a place before another connection is chosen to give way.
const PATIENCE: Duration = Duration::from_millis(50);

pub struct Connections {
    limit: usize,
    places: Arc<Semaphore>,
    open: Vec<(Connection, AbortHandle)>,
}

/// What one connection is doing. Each of its requests has this among its extensions.
#[derive(Clone)]
pub struct Connection(Arc<Mutex<Usage>>);

/// These are counts, since a request may begin while the answer before it is still being sent.
struct Usage {
    has_shown_token: bool,
    open_requests: usize,
    requests_at_work: usize,
    last_change: Instant,
}

/// Of those that can give way, the first here does so first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    OneOfManyStrangers,
    Idle,
    /// Its body or its answer is on the way.
    Transferring,
    /// Every connection begins as a stranger, and needs time to show its token.
    OneOfFewStrangers,
}

/// A stage of a request, which ends when this is dropped.
pub struct Stage {
    connection: Connection,
    count: fn(&mut Usage) -> &mut usize,
}

impl Connections {
    pub fn new(limit: usize) -> Self {
        Self { limit, places: Arc::new(Semaphore::new(limit)), open: Vec::new() }
    }

    /// The place is free once the connection that had it is closed, so the limit on open files holds.
    pub async fn make_place(&mut self) -> OwnedSemaphorePermit {
        loop {
            // Some places are kept spare, so that a burst of newcomers need not wait for each closing in turn.
            if self.places.available_permits() <= self.limit / 16 {
                self.close_one();
            }
            if let Ok(Ok(place)) =
                tokio::time::timeout(PATIENCE, Arc::clone(&self.places).acquire_owned()).await
            {
                return place;
            }
        }
    }

    pub fn add(&mut self, connection: Connection, task: AbortHandle) {
        if self.open.len() >= 2 * self.limit {
            self.forget_closed();
        }
        self.open.push((connection, task));
    }

    /// Among equals it closes the one that has been as it is for longest.
    pub fn close_one(&mut self) {
        self.forget_closed();
        let strangers =
            self.open.iter().filter(|(connection, _)| !connection.0.lock().has_shown_token).count();
        let has_many_strangers = strangers > self.limit / 4;
        let candidates = self.open.iter().enumerate().filter_map(|(position, (connection, _))| {
            let usage = connection.0.lock();
            Some((usage.standing(has_many_strangers)?, usage.last_change, position))
        });
        if let Some((.., position)) = candidates.min() {
            let (_, task) = self.open.swap_remove(position);
            task.abort();
        }
    }

    fn forget_closed(&mut self) {
        self.open.retain(|(_, task)| !task.is_finished());
    }
}

impl Usage {
    /// It is `None` if the connection must stay.
    fn standing(&self, has_many_strangers: bool) -> Option<Standing> {
        match self {
            Self { requests_at_work: 1.., .. } => None,
            Self { open_requests: 1.., .. } => Some(Standing::Transferring),
            Self { has_shown_token: true, .. } => Some(Standing::Idle),
            _ if has_many_strangers => Some(Standing::OneOfManyStrangers),
            _ => Some(Standing::OneOfFewStrangers),
        }
    }
}

impl Connection {
    pub fn new() -> Self {
        let usage = Usage {
            has_shown_token: false,
            open_requests: 0,
            requests_at_work: 0,
            last_change: Instant::now(),
        };
        Self(Arc::new(Mutex::new(usage)))
    }

    /// A request has shown a token.
    pub fn begin_request(&self) -> Stage {
        self.0.lock().has_shown_token = true;
        self.begin(|usage| &mut usage.open_requests)
    }

    /// A request has arrived whole, and has a place.
    pub fn begin_work(&self) -> Stage {
        self.begin(|usage| &mut usage.requests_at_work)
    }

    fn begin(&self, count: fn(&mut Usage) -> &mut usize) -> Stage {
        let mut usage = self.0.lock();
        *count(&mut usage) += 1;
        usage.last_change = Instant::now();
        Stage { connection: self.clone(), count }
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        let mut usage = self.connection.0.lock();
        *(self.count)(&mut usage) -= 1;
        usage.last_change = Instant::now();
    }
}
