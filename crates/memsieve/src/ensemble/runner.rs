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

use super::clock::{Clock, ClockState};
use super::workers::{Workers, linger_until};
use crate::verdict::FailureKind;

/// More than the cores of a small machine: most wait for a model, and those that wait together share its pass.
pub(super) const THREADS: usize = 8;
/// After this many failures in a row a detector is not called for `REST`.
const MAX_FAILURES: u32 = 5;
const REST: Duration = Duration::from_secs(5);
/// How often a waiting caller looks at a clock that is not running.
const POLL: Duration = Duration::from_millis(25);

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
    /// One for each lane.
    workers: [Workers; 2],
    health: Arc<Mutex<Health>>,
}

#[derive(Default)]
struct Health {
    /// The calls that have a thread, for each lane.
    running: [Vec<Arc<Clock>>; 2],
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
    lane: Lane,
    clock: Arc<Clock>,
    result: Mutex<Option<Result<T, Failure>>>,
    finished: Condvar,
    /// A hint for a caller that is still awake.
    is_done: AtomicBool,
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
        let refusal = self.refusal(lane);
        let is_refused = refusal.is_some();
        let clock = Arc::new(Clock::new(deadline));
        let job = Arc::new(Job {
            lane,
            clock,
            result: Mutex::new(refusal.map(Err)),
            finished: Condvar::new(),
            is_done: is_refused.into(),
        });
        if !is_refused {
            let job = Arc::clone(&job);
            let health = Arc::clone(&self.health);
            let span = tracing::debug_span!("detector", name = self.name);
            let subscriber = tracing::dispatcher::get_default(Clone::clone);
            self.workers[lane as usize].spawn(move || {
                tracing::dispatcher::with_default(&subscriber, || span.in_scope(|| job.run(work, &health)))
            });
        }
        Pending { job, health: Arc::clone(&self.health) }
    }
}

impl Health {
    fn refusal(&self, lane: Lane) -> Option<Failure> {
        self.exhausted(lane).or_else(|| self.resting())
    }

    fn resting(&self) -> Option<Failure> {
        let has_just_failed = self.last_failure.is_some_and(|at| at.elapsed() < REST);
        if self.failures_in_a_row < MAX_FAILURES || !has_just_failed {
            return None;
        }
        let message =
            format!("it failed {} times in a row, and is tried again shortly", self.failures_in_a_row);
        Some(Failure::Failed(FailureKind::Suspended, message))
    }

    fn exhausted(&self, lane: Lane) -> Option<Failure> {
        let running = &self.running[lane as usize];
        if running.len() < THREADS || !running.iter().all(|clock| clock.is_overdue()) {
            return None;
        }
        Some(Failure::Failed(FailureKind::Suspended, "all of its threads hang on earlier entries".into()))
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
        health.lock().running[self.lane as usize].push(Arc::clone(&self.clock));
        let started = Instant::now();
        // A plugin's panics end at its boundary. This is for those of the host's own code.
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&self.clock)))
            .unwrap_or_else(|_| Err(Error::Panicked("in the host".into())));
        {
            let mut health = health.lock();
            health.workload.time += started.elapsed();
            health.running[self.lane as usize].retain(|clock| !Arc::ptr_eq(clock, &self.clock));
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
        (release, runner.start(Lane::InTurn, DEADLINE, move |_| Ok(blocked.recv().is_ok())))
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
        let calls: Vec<_> = (0..=THREADS).map(|_| runner.start(Lane::InTurn, DEADLINE, slow_host)).collect();
        assert!(calls.into_iter().all(|call| kind(call).is_none()));
    }

    #[test]
    fn a_queued_call_is_refused_once_every_thread_hangs_and_the_threads_can_return() {
        let runner = Runner::new("test").unwrap();
        let (releases, hung): (Vec<_>, Vec<_>) = (0..THREADS).map(|_| hang(&runner)).unzip();
        let queued = runner.start(Lane::InTurn, DEADLINE, |_| Ok(()));
        assert!(hung.into_iter().all(|call| kind(call) == Some(FailureKind::Deadline)));
        assert_eq!(kind(queued), Some(FailureKind::Suspended));

        drop(releases);
        while !runner.health.lock().running[0].is_empty() {
            sleep(POLL);
        }
        runner.health.lock().failures_in_a_row = 0;
        assert_eq!(kind(runner.start(Lane::InTurn, DEADLINE, |_| Ok(()))), None);
    }

    #[test]
    fn calls_that_hang_ahead_of_their_turn_leave_the_other_lane_free() {
        let runner = Runner::new("test").unwrap();
        let start_hanging = |_| {
            let (release, blocked) = mpsc::channel::<()>();
            (release, runner.start(Lane::Ahead, DEADLINE, move |_| Ok(blocked.recv().is_ok())))
        };
        let _hung: Vec<_> = (0..THREADS).map(start_hanging).collect();
        assert_eq!(kind(runner.start(Lane::Ahead, DEADLINE, |_| Ok(()))), Some(FailureKind::Suspended));
        assert_eq!(kind(runner.start(Lane::InTurn, DEADLINE, |_| Ok(()))), None);
    }

    #[test]
    fn calls_that_hang_are_noticed_even_if_nobody_waits_for_them() {
        let runner = Runner::new("test").unwrap();
        let (_releases, _unwatched): (Vec<_>, Vec<_>) = (0..THREADS).map(|_| hang(&runner)).unzip();
        assert_eq!(kind(runner.start(Lane::InTurn, DEADLINE, |_| Ok(()))), Some(FailureKind::Suspended));
    }

    #[test]
    fn a_detector_that_keeps_failing_is_rested_and_then_tried_again() {
        let runner = Runner::new("test").unwrap();
        for _ in 0..MAX_FAILURES {
            assert_eq!(
                kind(runner.start(Lane::InTurn, REST, |_| Err::<(), _>(Error::failed("no")))),
                Some(FailureKind::Error)
            );
        }
        assert_eq!(kind(runner.start(Lane::InTurn, REST, |_| Ok(()))), Some(FailureKind::Suspended));
        runner.health.lock().last_failure = Instant::now().checked_sub(REST);
        assert_eq!(kind(runner.start(Lane::InTurn, REST, |_| Ok(()))), None);
    }
}
