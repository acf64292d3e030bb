//! Measures a detector's own time in one call: not the wait for a thread, nor what the host does for it.

use std::time::{Duration, Instant};

use memsieve_plugin::Error;
use parking_lot::Mutex;

/// Ends a detector that would ask the host for things for ever. Ten deadlines, if that is more.
const MAX_HOST_TIME: Duration = Duration::from_secs(600);

pub(super) struct Clock {
    pub deadline: Duration,
    times: Mutex<Times>,
}

#[derive(Default)]
struct Times {
    started: Option<Instant>,
    /// Set while the detector's own code runs.
    running_since: Option<Instant>,
    used: Duration,
    open_questions: usize,
    is_cancelled: bool,
}

/// Where a call stands.
#[derive(PartialEq)]
pub(super) enum ClockState {
    Queued,
    /// With the time that it has left.
    Running(Duration),
    /// The host is working for it.
    Paused,
    /// For good, whether or not anybody has looked.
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

    /// Keeps the call from starting, unless it has.
    pub fn cancel(&self) {
        self.times.lock().is_cancelled = true;
    }

    pub fn read(&self) -> ClockState {
        let times = self.times.lock();
        let Some(started) = times.started else { return ClockState::Queued };
        let used = times.used + times.running_since.map_or(Duration::ZERO, |since| since.elapsed());
        match self.deadline.checked_sub(used) {
            _ if started.elapsed() > MAX_HOST_TIME.max(self.deadline * 10) => ClockState::Overdue,
            None => ClockState::Overdue,
            Some(_) if times.running_since.is_none() => ClockState::Paused,
            Some(left) => ClockState::Running(left),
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
        {
            let mut times = self.times.lock();
            let ran = times.running_since.take().map_or(Duration::ZERO, |since| since.elapsed());
            times.used += ran;
            times.open_questions += 1;
        }
        let result = work();
        let mut times = self.times.lock();
        times.open_questions -= 1;
        times.running_since = (times.open_questions == 0).then(Instant::now);
        result
    }
}
