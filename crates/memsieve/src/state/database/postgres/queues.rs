//! Has a process's writers of one scope wait in the process, so that a busy scope takes only one connection.

use std::collections::HashSet;
use std::time::Instant;

use parking_lot::{Condvar, Mutex};

#[derive(Default)]
pub(super) struct Queues {
    busy: Mutex<HashSet<String>>,
    freed: Condvar,
}

/// The scope is this thread's until it is dropped.
pub(super) struct Front<'a> {
    queues: &'a Queues,
    scope: &'a str,
}

impl Queues {
    /// It is `None` if the scope is still busy at the deadline.
    pub fn wait_for<'a>(&'a self, scope: &'a str, deadline: Instant) -> Option<Front<'a>> {
        let mut busy = self.busy.lock();
        self.freed.wait_while_until(&mut busy, |busy| busy.contains(scope), deadline);
        busy.insert(scope.to_owned()).then(|| Front { queues: self, scope })
    }
}

impl Drop for Front<'_> {
    fn drop(&mut self) {
        self.queues.busy.lock().remove(self.scope);
        self.queues.freed.notify_all();
    }
}
