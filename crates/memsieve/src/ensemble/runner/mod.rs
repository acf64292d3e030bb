//! Runs one detector's calls under a deadline.
//!
//! A thread cannot be stopped, so each detector has a few of its own. One that hangs
//! uses up its own threads and nobody else's.

mod call;
mod health;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use memsieve_plugin::Error;
use parking_lot::Mutex;

use self::call::Job;
pub(crate) use self::call::Pending;
use self::health::Health;
pub use self::health::Workload;
use super::clock::Clock;
use super::workers::Workers;
use crate::verdict::FailureKind;

/// A lane has more threads than a small machine has cores. Most of them wait for a model, and those
/// that wait together share its pass.
pub(super) const THREADS: usize = 8;

/// Each lane has threads of its own. So a later entry of a batch that makes a detector hang cannot take
/// the thread that an earlier entry needs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Lane {
    InTurn,
    /// Earlier writes of the entry's batch are still to be judged.
    Ahead,
}

pub(super) struct Runner {
    name: String,
    /// The threads of each lane.
    workers: [Workers; 2],
    health: Arc<Mutex<Health>>,
}

/// Why a call gave no result.
#[derive(Debug, Clone)]
pub(crate) enum Failure {
    SatOut(String),
    /// It sat out, and will do so on every entry until it has a baseline.
    NotCalibrated,
    Failed(FailureKind, String),
}

impl Runner {
    pub fn new(name: &str) -> std::io::Result<Self> {
        let workers = [Workers::new(name, THREADS), Workers::new(name, THREADS)];
        workers[Lane::InTurn as usize].prepare()?;
        Ok(Self { name: name.to_owned(), workers, health: Arc::default() })
    }

    pub fn workload(&self) -> Workload {
        self.health.lock().workload
    }

    pub fn is_suspended(&self, lane: Lane) -> bool {
        self.refusal(lane).is_some()
    }

    fn refusal(&self, lane: Lane) -> Option<Failure> {
        // Only a program that sends batches pays for the threads of the second lane.
        if lane == Lane::Ahead
            && let Err(error) = self.workers[lane as usize].prepare()
        {
            return Some(Failure::Failed(FailureKind::Suspended, error.to_string()));
        }
        self.health.lock().refusal(lane)
    }

    pub fn start<T: Send + 'static>(
        &self,
        lane: Lane,
        deadline: Duration,
        work: impl FnOnce(&Clock) -> Result<T, Error> + Send + 'static,
    ) -> Pending<T> {
        if let Some(refusal) = self.refusal(lane) {
            let job = Job::refused(lane, deadline, refusal);
            return Pending::new(Arc::new(job), &self.health);
        }
        let job = Arc::new(Job::queued(lane, deadline));
        let pending = Pending::new(Arc::clone(&job), &self.health);
        let health = Arc::clone(&self.health);
        // The worker logs to the caller's subscriber, inside the caller's span.
        let span = tracing::debug_span!("detector", name = self.name);
        let subscriber = tracing::dispatcher::get_default(Clone::clone);
        self.workers[lane as usize].spawn(move || {
            tracing::dispatcher::with_default(&subscriber, || span.in_scope(|| job.run(work, &health)))
        });
        pending
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::SatOut(reason) => Self::SatOut(reason),
            Error::NotCalibrated => Self::NotCalibrated,
            Error::Panicked(message) => Self::Failed(FailureKind::Panic, message),
            other => Self::Failed(FailureKind::Error, other.to_string()),
        }
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::SatOut(message) | Self::Failed(_, message) => f.write_str(message),
            Self::NotCalibrated => write!(f, "{}", Error::NotCalibrated),
        }
    }
}
