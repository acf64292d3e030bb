//! Running inside someone else's process: the GIL, and `fork`.
//!
//! A forked child has none of its parent's threads, but has their locks, and SQLite's and ONNX
//! Runtime's globals. So once a process has used the host, its forks may not, even through a new guard.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use pyo3::prelude::*;

use crate::{errors, logs};

/// The process that first used the host, or 0.
static OWNER: AtomicU32 = AtomicU32::new(0);

pub fn claim() -> PyResult<()> {
    let own = std::process::id();
    match OWNER.compare_exchange(0, own, Ordering::Relaxed, Ordering::Relaxed) {
        Err(owner) if owner != own => Err(errors::ForkError::new_err(
            "this process was forked from one that had already used memsieve; open the guard only \
             after the fork, or start processes with `spawn` or `forkserver`",
        )),
        _ => Ok(()),
    }
}

/// Calls the host with the GIL released. Detectors and logging take it from other threads, so
/// nothing may wait for the host while holding it.
pub fn unlocked<T: Send>(py: Python<'_>, call: impl FnOnce() -> memsieve::Result<T> + Send) -> PyResult<T> {
    claim()?;
    logs::follow_level(py)?;
    py.detach(call).map_err(errors::raised)
}

/// A value that a forked child never drops, which would wait for threads that are not there and
/// close its parent's database.
pub struct Owned<T>(Arc<T>);

impl<T> Owned<T> {
    pub fn new(value: T) -> Self {
        Self(Arc::new(value))
    }
}

impl<T> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if OWNER.load(Ordering::Relaxed) != std::process::id() {
            std::mem::forget(Arc::clone(&self.0));
        }
    }
}
