//! Measures a detector's own time in one call: not the wait for a thread, nor what the host does for it.

use std::time::{Duration, Instant};

use memsieve_plugin::Error;
use parking_lot::Mutex;

/// This limit ends a detector that would ask the host for things for ever. A call gets ten deadlines
/// instead, if that is more.
const MAX_HOST_TIME: Duration = Duration::from_secs(600);

pub(super) struct Clock {
    pub deadline: Duration,
    times: Mutex<Times>,
}

#[derive(Default)]
struct Times {
    started: Option<Instant>,
    /// This is set only while the detector's own code runs.
    running_since: Option<Instant>,
    used: Duration,
    open_questions: usize,
    is_cancelled: bool,
}

/// Where a call stands.
#[derive(PartialEq)]
pub(super) enum ClockState {
    Queued,
    /// The detector's own code runs, and has this much time left.
    Running(Duration),
    /// The host is working for it.
    Paused,
    /// The call is late for good, whether or not anybody has looked.
    Overdue,
}

impl Clock {
    pub fn new(deadline: Duration) -> Self {
        Self { deadline, times: Mutex::default() }
    }

    /// Returns false if the call was cancelled while it was queued.
    pub fn start(&self) -> bool {
        let mut times = self.times.lock();
        times.started = Some(Instant::now());
        times.running_since = times.started;
        !times.is_cancelled
    }

    /// Keeps the call from starting, unless it has started already.
    pub fn cancel(&self) {
        self.times.lock().is_cancelled = true;
    }

    pub fn read(&self) -> ClockState {
        let times = self.times.lock();
        let Some(started) = times.started else { return ClockState::Queued };
        if started.elapsed() > MAX_HOST_TIME.max(self.deadline * 10) {
            return ClockState::Overdue;
        }
        let used = times.used + times.current_stretch();
        if used > self.deadline {
            ClockState::Overdue
        } else if times.running_since.is_none() {
            ClockState::Paused
        } else {
            ClockState::Running(self.deadline - used)
        }
    }

    pub fn is_overdue(&self) -> bool {
        self.read() == ClockState::Overdue
    }

    /// Does the host's work with the clock stopped.
    pub fn paused<T>(&self, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        if self.is_overdue() {
            return Err(Error::failed("the deadline has passed"));
        }
        self.times.lock().pause();
        let result = work();
        self.times.lock().resume();
        result
    }
}

impl Times {
    /// How long the detector's own code has run since it started or last resumed.
    fn current_stretch(&self) -> Duration {
        self.running_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    fn pause(&mut self) {
        self.used += self.current_stretch();
        self.running_since = None;
        self.open_questions += 1;
    }

    /// The clock runs again only once the host has answered every question.
    fn resume(&mut self) {
        self.open_questions -= 1;
        if self.open_questions == 0 {
            self.running_since = Some(Instant::now());
        }
    }
}
