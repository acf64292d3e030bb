//! Runs a detector's library in child processes, for a policy's `isolation = "process"`.
//!
//! A child is your own program, started again with one more argument. So call [`allow`] before anything
//! else in `main`. The `memsieve` command and the Python package need nothing.

#[cfg(unix)]
mod child;
#[cfg(unix)]
mod host;
#[cfg(unix)]
mod wire;

use std::ffi::OsString;
use std::sync::{Arc, OnceLock};

use memsieve_plugin::boundary::protocol::Plugin;

use crate::library::{Library, Unusable};

/// The last argument of a child.
const FLAG: &str = "--serve-isolated-detector";

/// The program and arguments that lead to [`allow`] in a new process.
static COMMAND: OnceLock<(OsString, Vec<OsString>)> = OnceLock::new();

/// Lets this program be started as a detector's child process. In such a child it never returns.
pub fn allow() {
    #[cfg(unix)]
    if std::env::args_os().next_back().is_some_and(|last| last == FLAG) {
        child::serve();
    }
    if let Ok(program) = std::env::current_exe() {
        allow_through(program.into(), Vec::new());
    }
}

/// Names another program that calls [`allow`], such as the `memsieve` command of the same version.
/// Only the first choice in a process counts.
pub fn allow_through(program: OsString, arguments: Vec<OsString>) {
    _ = COMMAND.set((program, arguments));
}

#[cfg(unix)]
pub(crate) fn open(library: Library, memory_mb: u32) -> Result<Arc<dyn Plugin>, Unusable> {
    Ok(Arc::new(host::Isolated::start(wire::Orders { library, memory_mb })?))
}

#[cfg(not(unix))]
pub(crate) fn open(_: Library, _: u32) -> Result<Arc<dyn Plugin>, Unusable> {
    Err(Unusable::new("cannot be isolated on this system", "remove `isolation`, or run memsieve on Linux"))
}
