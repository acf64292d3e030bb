//! How slow work reports to whoever is waiting.

/// Receives the progress of downloads and calibration. One task runs at a time.
pub trait Progress: Send + Sync {
    /// A task begins. `total` is its number of steps or bytes, if known.
    fn start(&self, task: &str, total: Option<u64>);
    /// This many more steps or bytes are done.
    fn advance(&self, steps: u64);
    /// The task has ended, whether or not it succeeded.
    fn finish(&self);
}

impl dyn Progress + '_ {
    /// Runs `work` as one task.
    pub fn task<T>(&self, task: &str, total: Option<u64>, work: impl FnOnce() -> T) -> T {
        self.start(task, total);
        let result = work();
        self.finish();
        result
    }
}

/// Shows nothing but a `tracing` event as each task starts.
pub struct Silent;

impl Progress for Silent {
    fn start(&self, task: &str, _: Option<u64>) {
        tracing::info!("{task}");
    }

    fn advance(&self, _: u64) {}

    fn finish(&self) {}
}
