//! The path for async callers. It needs no particular runtime.

use memsieve_plugin::{Call, Entry, Retrieval};

use super::Guard;
use crate::error::Result;
use crate::filtered::Filtered;
use crate::verdict::Verdict;

impl Guard {
    /// [`check`](Self::check), without blocking the caller's thread.
    pub async fn check_async(&self, entry: Entry) -> Result<Verdict> {
        self.run_async(move |guard| guard.check(&entry)).await
    }

    /// [`filter`](Self::filter), without blocking the caller's thread.
    pub async fn filter_async(&self, retrieval: Retrieval) -> Result<Filtered> {
        self.run_async(move |guard| guard.filter(&retrieval)).await
    }

    /// [`observe`](Self::observe), without blocking the caller's thread.
    pub async fn observe_async(&self, entry: Entry) -> Result<Verdict> {
        self.run_async(move |guard| guard.observe(&entry)).await
    }

    /// [`act`](Self::act), without blocking the caller's thread.
    pub async fn act_async(&self, call: Call) -> Result<Verdict> {
        self.run_async(move |guard| guard.act(&call)).await
    }

    /// Makes any other calls on a thread that may block. Once begun, they run to their end even if
    /// the future is dropped, so a cancelled write may still be held.
    pub async fn run_async<T: Send + 'static>(&self, calls: impl FnOnce(&Self) -> T + Send + 'static) -> T {
        let guard = self.clone();
        let span = tracing::Span::current();
        blocking::unblock(move || span.in_scope(|| calls(&guard))).await
    }
}
