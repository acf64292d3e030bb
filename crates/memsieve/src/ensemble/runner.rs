//! Runs one detector's calls under a deadline.
//!
//! A thread cannot be stopped, so each detector has a few of its own. One that hangs
//! uses up its own threads and nobody else's.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use memsieve_plugin::Error;
use parking_lot::{Condvar, Mutex};

use super::clock::{Clock, Reading};
use super::workers::{Workers, linger_until};
use crate::FailureKind;

/// More than the cores of a small machine: most wait for a model, and those that wait together share its pass.
pub(super) const THREADS: usize = 8;
/// After this many failures in a row a detector is not called for `REST`.
const MAX_FAILURES: u32 = 5;
const REST: Duration = Duration::from_secs(5);
/// How often a waiting caller looks at a clock that is not running.
const POLL: Duration = Duration::from_millis(25);

pub(super) struct Runner {
    name: String,
    workers: Workers,
    health: Arc<Mutex<Health>>,
}

#[derive(Default)]
struct Health {
    /// The calls that have a thread.
    running: Vec<Arc<Clock>>,
    failures_in_a_row: u32,
    last_failure: Option<Instant>,
    workload: Workload,
}

/// What a detector has done.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Workload {
    /// How often it was asked.
    pub calls: u64,
    /// How many of those calls failed.
    pub failures: u64,
    /// Its time in them, with that of the models that it asked.
    pub time: Duration,
}

/// Why a call gave no result.
#[derive(Debug, Clone)]
pub(crate) enum Failure {
    SatOut(String),
    Failed(FailureKind, String),
}

/// A call in progress.
pub(crate) struct Pending<T> {
    job: Arc<Job<T>>,
    health: Arc<Mutex<Health>>,
}

struct Job<T> {
    clock: Arc<Clock>,
    result: Mutex<Option<Result<T, Failure>>>,
    finished: Condvar,
    /// A hint for a caller that is still awake.
    is_done: AtomicBool,
}

impl Runner {
    pub fn new(name: &str) -> std::io::Result<Self> {
        Ok(Self { name: name.to_owned(), workers: Workers::new(name, THREADS)?, health: Arc::default() })
    }

    pub fn workload(&self) -> Workload {
        self.health.lock().workload
    }

    pub fn is_suspended(&self) -> bool {
        self.health.lock().refusal().is_some()
    }

    pub fn start<T: Send + 'static>(
        &self,
        deadline: Duration,
        work: impl FnOnce(&Clock) -> Result<T, Error> + Send + 'static,
    ) -> Pending<T> {
        let refusal = self.health.lock().refusal();
        let is_refused = refusal.is_some();
        let clock = Arc::new(Clock::new(deadline));
        let job = Arc::new(Job {
            clock,
            result: Mutex::new(refusal.map(Err)),
            finished: Condvar::new(),
            is_done: is_refused.into(),
        });
        if !is_refused {
            let (job, health) = (Arc::clone(&job), Arc::clone(&self.health));
            let span = tracing::debug_span!("detector", name = self.name);
            let subscriber = tracing::dispatcher::get_default(Clone::clone);
            self.workers.spawn(move || {
                tracing::dispatcher::with_default(&subscriber, || span.in_scope(|| job.run(work, &health)))
            });
        }
        Pending { job, health: Arc::clone(&self.health) }
    }
}

impl Health {
    fn refusal(&self) -> Option<Failure> {
        let is_resting =
            self.failures_in_a_row >= MAX_FAILURES && self.last_failure.is_some_and(|at| at.elapsed() < REST);
        let resting = is_resting.then(|| {
            format!("it failed {} times in a row, and is tried again shortly", self.failures_in_a_row)
        });
        self.exhausted().or(resting.map(|message| Failure::Failed(FailureKind::Suspended, message)))
    }

    fn exhausted(&self) -> Option<Failure> {
        (self.running.len() == THREADS && self.running.iter().all(|clock| clock.is_overdue())).then(|| {
            Failure::Failed(FailureKind::Suspended, "all of its threads hang on earlier entries".into())
        })
    }

    fn record<T>(&mut self, result: &Result<T, Failure>) {
        self.workload.calls += 1;
        self.workload.failures += u64::from(matches!(result, Err(Failure::Failed(..))));
        match result {
            Err(Failure::Failed(FailureKind::Suspended, _)) => {}
            Err(Failure::Failed(..)) => {
                self.failures_in_a_row = self.failures_in_a_row.saturating_add(1);
                self.last_failure = Some(Instant::now());
            }
            Ok(_) | Err(Failure::SatOut(_)) => self.failures_in_a_row = 0,
        }
    }
}

impl<T> Job<T> {
    fn run(&self, work: impl FnOnce(&Clock) -> Result<T, Error>, health: &Mutex<Health>) {
        if !self.clock.start() {
            return;
        }
        health.lock().running.push(Arc::clone(&self.clock));
        let started = Instant::now();
        // A plugin's panics end at its boundary. This is for those of the host's own code.
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&self.clock)))
            .unwrap_or_else(|_| Err(Error::Panicked("in the host".into())));
        {
            let mut health = health.lock();
            health.workload.time += started.elapsed();
            health.running.retain(|clock| !Arc::ptr_eq(clock, &self.clock));
        }
        // A late answer is late whether or not the caller was looking.
        *self.result.lock() =
            Some(if self.clock.is_overdue() { Err(self.missed()) } else { outcome.map_err(Failure::from) });
        self.is_done.store(true, Ordering::Relaxed);
        self.finished.notify_one();
    }

    fn missed(&self) -> Failure {
        let message = format!("it missed its deadline of {} ms", self.clock.deadline.as_millis());
        Failure::Failed(FailureKind::Deadline, message)
    }
}

impl<T> Pending<T> {
    pub fn wait(self) -> Result<T, Failure> {
        let result = self.wait_for_result();
        self.health.lock().record(&result);
        result
    }

    fn wait_for_result(&self) -> Result<T, Failure> {
        linger_until(|| self.job.is_done.load(Ordering::Relaxed));
        let mut result = self.job.result.lock();
        loop {
            if let Some(result) = result.take() {
                return result;
            }
            let pause = match self.job.clock.read() {
                Reading::Queued => self.health.lock().exhausted().map_or(Ok(POLL), Err)?,
                Reading::Running(left) => left,
                Reading::Paused => POLL,
                Reading::Overdue => return Err(self.job.missed()),
            };
            self.job.finished.wait_for(&mut result, pause);
        }
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        self.job.clock.cancel();
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::SatOut(reason) => Self::SatOut(reason),
            Error::Panicked(message) => Self::Failed(FailureKind::Panic, message),
            other => Self::Failed(FailureKind::Error, other.to_string()),
        }
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self::SatOut(message) | Self::Failed(_, message)) = self;
        f.write_str(message)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::thread::sleep;

    use super::*;

    const DEADLINE: Duration = Duration::from_millis(300);

    fn kind<T>(pending: Pending<T>) -> Option<FailureKind> {
        match pending.wait() {
            Err(Failure::Failed(kind, _)) => Some(kind),
            _ => None,
        }
    }

    /// A call that goes on until the sender is dropped.
    fn hang(runner: &Runner) -> (mpsc::Sender<()>, Pending<bool>) {
        let (release, blocked) = mpsc::channel();
        (release, runner.start(DEADLINE, move |_| Ok(blocked.recv().is_ok())))
    }

    #[test]
    fn neither_queueing_nor_the_hosts_work_counts() {
        let runner = Runner::new("test").unwrap();
        let slow_host = |clock: &Clock| {
            clock.paused(|| {
                sleep(DEADLINE * 2);
                Ok(())
            })
        };
        let calls: Vec<_> = (0..=THREADS).map(|_| runner.start(DEADLINE, slow_host)).collect();
        assert!(calls.into_iter().all(|call| kind(call).is_none()));
    }

    #[test]
    fn a_queued_call_is_refused_once_every_thread_hangs_and_the_threads_can_return() {
        let runner = Runner::new("test").unwrap();
        let (releases, hung): (Vec<_>, Vec<_>) = (0..THREADS).map(|_| hang(&runner)).unzip();
        let queued = runner.start(DEADLINE, |_| Ok(()));
        assert!(hung.into_iter().all(|call| kind(call) == Some(FailureKind::Deadline)));
        assert_eq!(kind(queued), Some(FailureKind::Suspended));

        drop(releases);
        while !runner.health.lock().running.is_empty() {
            sleep(POLL);
        }
        runner.health.lock().failures_in_a_row = 0;
        assert_eq!(kind(runner.start(DEADLINE, |_| Ok(()))), None);
    }

    #[test]
    fn calls_that_hang_are_noticed_even_if_nobody_waits_for_them() {
        let runner = Runner::new("test").unwrap();
        let (_releases, _unwatched): (Vec<_>, Vec<_>) = (0..THREADS).map(|_| hang(&runner)).unzip();
        assert_eq!(kind(runner.start(DEADLINE, |_| Ok(()))), Some(FailureKind::Suspended));
    }

    #[test]
    fn a_detector_that_keeps_failing_is_rested_and_then_tried_again() {
        let runner = Runner::new("test").unwrap();
        for _ in 0..MAX_FAILURES {
            assert_eq!(
                kind(runner.start(REST, |_| Err::<(), _>(Error::failed("no")))),
                Some(FailureKind::Error)
            );
        }
        assert_eq!(kind(runner.start(REST, |_| Ok(()))), Some(FailureKind::Suspended));
        runner.health.lock().last_failure = Instant::now().checked_sub(REST);
        assert_eq!(kind(runner.start(REST, |_| Ok(()))), None);
    }
}
