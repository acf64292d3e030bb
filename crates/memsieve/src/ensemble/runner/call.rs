//! One call to a detector: the job that a worker runs, and the handle that its caller waits on.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use memsieve_plugin::Error;
use parking_lot::{Condvar, Mutex};

use super::health::Health;
use super::{Failure, Lane};
use crate::ensemble::clock::{Clock, ClockState};
use crate::ensemble::workers::linger_until;
use crate::verdict::FailureKind;

/// How often a waiting caller looks at a clock that is not running.
pub(super) const POLL: Duration = Duration::from_millis(25);

/// A call in progress, or the answer to one that was not needed.
pub(crate) struct Pending<T>(Stage<T>);

enum Stage<T> {
    Needless(T),
    Started(Started<T>),
}

struct Started<T> {
    job: Arc<Job<T>>,
    health: Arc<Mutex<Health>>,
}

/// What the caller and the worker share of a call.
pub(super) struct Job<T> {
    lane: Lane,
    clock: Arc<Clock>,
    result: Mutex<Option<Result<T, Failure>>>,
    finished: Condvar,
    /// A hint for a caller that is still awake.
    is_done: AtomicBool,
}

impl<T> Job<T> {
    pub fn queued(lane: Lane, deadline: Duration) -> Self {
        Self {
            lane,
            clock: Arc::new(Clock::new(deadline)),
            result: Mutex::new(None),
            finished: Condvar::new(),
            is_done: AtomicBool::new(false),
        }
    }

    /// A job that has failed without running.
    pub fn refused(lane: Lane, deadline: Duration, refusal: Failure) -> Self {
        Self {
            result: Mutex::new(Some(Err(refusal))),
            is_done: AtomicBool::new(true),
            ..Self::queued(lane, deadline)
        }
    }

    pub fn run(&self, work: impl FnOnce(&Clock) -> Result<T, Error>, health: &Mutex<Health>) {
        let is_still_wanted = self.clock.start();
        if !is_still_wanted {
            return;
        }
        health.lock().begin_call(self.lane, &self.clock);
        let started = Instant::now();
        // A plugin's panics end at its boundary. This catches those of the host's own code.
        let outcome = match catch_unwind(AssertUnwindSafe(|| work(&self.clock))) {
            Ok(outcome) => outcome,
            Err(_) => Err(Error::Panicked("in the host".into())),
        };
        health.lock().end_call(self.lane, &self.clock, started.elapsed());
        // A late answer is late whether or not the caller was looking.
        let result =
            if self.clock.is_overdue() { Err(self.missed()) } else { outcome.map_err(Failure::from) };
        *self.result.lock() = Some(result);
        self.is_done.store(true, Ordering::Relaxed);
        self.finished.notify_one();
    }

    fn missed(&self) -> Failure {
        let message = format!("it missed its deadline of {} ms", self.clock.deadline.as_millis());
        Failure::Failed(FailureKind::Deadline, message)
    }
}

impl<T> Pending<T> {
    pub(super) fn new(job: Arc<Job<T>>, health: &Arc<Mutex<Health>>) -> Self {
        Self(Stage::Started(Started { job, health: Arc::clone(health) }))
    }

    /// The detector is not called, and this counts as its answer.
    pub fn needless(answer: T) -> Self {
        Self(Stage::Needless(answer))
    }

    pub fn wait(self) -> Result<T, Failure> {
        match self.0 {
            Stage::Needless(answer) => Ok(answer),
            Stage::Started(started) => {
                let result = started.wait_for_result();
                started.health.lock().record(&result);
                result
            }
        }
    }
}

impl<T> Started<T> {
    fn wait_for_result(&self) -> Result<T, Failure> {
        linger_until(|| self.job.is_done.load(Ordering::Relaxed));
        let mut result = self.job.result.lock();
        loop {
            if let Some(result) = result.take() {
                return result;
            }
            let pause = match self.job.clock.read() {
                ClockState::Queued => match self.health.lock().exhausted(self.job.lane) {
                    Some(refusal) => return Err(refusal),
                    None => POLL,
                },
                ClockState::Running(left) => left,
                ClockState::Paused => POLL,
                ClockState::Overdue => return Err(self.job.missed()),
            };
            self.job.finished.wait_for(&mut result, pause);
        }
    }
}

impl<T> Drop for Started<T> {
    fn drop(&mut self) {
        self.job.clock.cancel();
    }
}
