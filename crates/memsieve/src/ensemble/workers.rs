//! One detector's threads, which start as they are needed.
//!
//! They are not a rayon pool: that wakes two more threads for each task, which for a dozen detectors
//! with one short task each cost more than most of them do.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

/// Only one thread in the process lingers at a time. More would take the cores from threads with work.
static IS_ANY_LINGERING: AtomicBool = AtomicBool::new(false);

type Task = Box<dyn FnOnce() + Send>;

pub(super) struct Workers {
    name: String,
    max_threads: usize,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    /// The number of queued tasks, to be watched without the lock.
    queued: AtomicUsize,
    wake: Condvar,
}

#[derive(Default)]
struct Queue {
    tasks: VecDeque<Task>,
    /// The number of threads that have been started.
    started: usize,
    /// The number of threads that will look at the queue again without being woken.
    lingering: usize,
    is_closed: bool,
}

/// Waits awake for about as long as falling asleep and being woken would take.
pub(super) fn linger_until(is_ready: impl Fn() -> bool) {
    const LINGER: Duration = Duration::from_micros(40);
    let start = Instant::now();
    while !is_ready() && start.elapsed() < LINGER {
        std::thread::yield_now();
    }
}

impl Workers {
    pub fn new(name: &str, max_threads: usize) -> Self {
        Self { name: name.replace('\0', ""), max_threads, shared: Arc::default() }
    }

    /// Starts the first thread unless there is one. No task may be given before this has succeeded.
    pub fn prepare(&self) -> io::Result<()> {
        let mut queue = self.shared.queue.lock();
        if queue.started == 0 {
            self.add_thread(&mut queue)?;
        }
        Ok(())
    }

    /// Tasks start in the order in which they were given.
    pub fn spawn(&self, task: impl FnOnce() + Send + 'static) {
        let mut queue = self.shared.queue.lock();
        queue.tasks.push_back(Box::new(task));
        self.shared.queued.store(queue.tasks.len(), Ordering::Relaxed);
        if queue.tasks.len() <= queue.lingering {
            return;
        }
        let has_woken_a_thread = self.shared.wake.notify_one();
        if !has_woken_a_thread && queue.started < self.max_threads {
            // If the system has no thread to give, the existing threads get to the task.
            _ = self.add_thread(&mut queue);
        }
    }

    fn add_thread(&self, queue: &mut Queue) -> io::Result<()> {
        let shared = Arc::clone(&self.shared);
        std::thread::Builder::new().name(self.name.clone()).spawn(move || shared.work())?;
        queue.started += 1;
        Ok(())
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.shared.queue.lock().is_closed = true;
        self.shared.wake.notify_all();
    }
}

impl Shared {
    fn work(&self) {
        let mut queue = self.queue.lock();
        // A thread lingers at most once after each task.
        let mut may_linger = false;
        loop {
            if let Some(task) = queue.tasks.pop_front() {
                self.queued.store(queue.tasks.len(), Ordering::Relaxed);
                MutexGuard::unlocked(&mut queue, task);
                may_linger = true;
            } else if queue.is_closed {
                return;
            } else if may_linger && claim_lingering() {
                queue.lingering += 1;
                MutexGuard::unlocked(&mut queue, || linger_until(|| self.queued.load(Ordering::Relaxed) > 0));
                queue.lingering -= 1;
                IS_ANY_LINGERING.store(false, Ordering::Relaxed);
                may_linger = false;
            } else {
                self.wake.wait(&mut queue);
            }
        }
    }
}

/// Returns false if another thread lingers already.
fn claim_lingering() -> bool {
    let was_taken = IS_ANY_LINGERING.swap(true, Ordering::Relaxed);
    !was_taken
}
