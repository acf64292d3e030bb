//! How a detector has fared lately, and whether it is fit to be called.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Failure, Lane, THREADS};
use crate::ensemble::clock::Clock;
use crate::verdict::FailureKind;

/// After this many failures in a row a detector is not called for `REST`.
pub(super) const MAX_FAILURES: u32 = 5;
pub(super) const REST: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Health {
    /// The calls that have a thread, for each lane.
    pub running: [Vec<Arc<Clock>>; 2],
    pub failures_in_a_row: u32,
    pub last_failure: Option<Instant>,
    pub workload: Workload,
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

impl Health {
    /// Why the detector is not to be called now, if there is a reason.
    pub fn refusal(&self, lane: Lane) -> Option<Failure> {
        self.exhausted(lane).or_else(|| self.resting())
    }

    fn resting(&self) -> Option<Failure> {
        let has_just_failed = self.last_failure.is_some_and(|failed| failed.elapsed() < REST);
        if self.failures_in_a_row < MAX_FAILURES || !has_just_failed {
            return None;
        }
        let message =
            format!("it failed {} times in a row, and is tried again shortly", self.failures_in_a_row);
        Some(Failure::Failed(FailureKind::Suspended, message))
    }

    /// A refusal, if every thread of the lane hangs.
    pub fn exhausted(&self, lane: Lane) -> Option<Failure> {
        let running = &self.running[lane as usize];
        if running.len() < THREADS || !running.iter().all(|clock| clock.is_overdue()) {
            return None;
        }
        Some(Failure::Failed(FailureKind::Suspended, "all of its threads hang on earlier entries".into()))
    }

    /// Notes that a call has got a thread.
    pub fn begin_call(&mut self, lane: Lane, clock: &Arc<Clock>) {
        self.running[lane as usize].push(Arc::clone(clock));
    }

    /// Notes that a call has given its thread back, after this much time.
    pub fn end_call(&mut self, lane: Lane, clock: &Arc<Clock>, time: Duration) {
        self.workload.time += time;
        self.running[lane as usize].retain(|running| !Arc::ptr_eq(running, clock));
    }

    /// Counts the result that a caller was given.
    pub fn record<T>(&mut self, result: &Result<T, Failure>) {
        self.workload.calls += 1;
        let Err(Failure::Failed(kind, _)) = result else {
            self.failures_in_a_row = 0;
            return;
        };
        self.workload.failures += 1;
        // A refused call must not prolong the rest that it was refused for.
        if *kind != FailureKind::Suspended {
            self.failures_in_a_row = self.failures_in_a_row.saturating_add(1);
            self.last_failure = Some(Instant::now());
        }
    }
}
