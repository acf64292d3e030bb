//! The server's process, with all that it starts.

use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::{Error, Options, Result};

/// How long each step of a stop may take. The official client kills the proxy two seconds after its signal.
const GRACE: Duration = Duration::from_millis(800);

/// The process is stopped when this is dropped, or when a signal ends the proxy.
pub struct Server(Arc<Mutex<Process>>);

struct Process {
    child: Child,
    /// A stopped group's id may be given to another, which must get no signal.
    is_stopped: bool,
}

impl Server {
    pub fn start(options: &Options) -> Result<(Self, ChildStdin, ChildStdout)> {
        let (program, args) =
            options.command.split_first().ok_or_else(|| Error::new("give the server's command"))?;
        let cannot_start = |cause: &dyn std::fmt::Display| {
            Error::new(format_args!("cannot start the server `{}`: {cause}", program.display()))
        };
        let mut command = Command::new(program);
        command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped());
        // These hold the seal keys and the state's password, which a store must never have.
        command.env_remove("MEMSIEVE_SEAL_KEYS").env_remove("MEMSIEVE_STATE");
        if options.has_database {
            command
                .env_remove("PGPASSWORD")
                .env_remove("PGPASSFILE")
                .env_remove("PGSERVICEFILE")
                .env_remove("PGSSLKEY");
        }

        // Signals are caught from before the start, so that none can leave the server behind.
        #[cfg(unix)]
        let signals = unix::prepare(&mut command).map_err(|error| cannot_start(&error))?;
        let started = command.spawn().map(|child| Arc::new(Mutex::new(Process { child, is_stopped: false })));
        #[cfg(unix)]
        unix::stop_on(signals, started.as_ref().ok().cloned());

        let server = Self(started.map_err(|error| cannot_start(&error))?);
        let stdin = server.0.lock().child.stdin.take();
        let stdout = server.0.lock().child.stdout.take();
        let (stdin, stdout) = stdin.zip(stdout).ok_or_else(|| cannot_start(&"it has no pipes"))?;
        Ok((server, stdin, stdout))
    }

    /// A process that the server started may hold its output open, and so hide its end.
    pub fn stop_if_ended(&self) {
        let mut process = self.0.lock();
        if process.has_ended() {
            process.stop();
        }
    }

    /// Stops a server whose output has ended, and says what became of it.
    pub fn cause_of_end(&self) -> Error {
        let mut process = self.0.lock();
        process.wait_a_little();
        match process.child.try_wait() {
            Ok(Some(status)) => Error::new(format_args!("the server has ended ({status})")),
            _ => {
                process.stop();
                Error::new("the server has closed its output")
            }
        }
    }
}

impl Drop for Server {
    /// Its input should be closed by now, which asks it to end by itself.
    fn drop(&mut self) {
        let mut process = self.0.lock();
        process.wait_a_little();
        process.stop();
    }
}

impl Process {
    fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    fn wait_a_little(&mut self) {
        let start = Instant::now();
        while !self.has_ended() && start.elapsed() < GRACE {
            thread::sleep(Duration::from_millis(5));
        }
    }

    fn stop(&mut self) {
        if self.is_stopped {
            return;
        }
        self.is_stopped = true;
        #[cfg(unix)]
        unix::stop_group(self);
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[cfg(unix)]
mod unix {
    use std::os::unix::process::CommandExt;

    use rustix::process::{Pid, Signal, kill_process_group};
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    use signal_hook::iterator::Signals;

    use super::{Arc, Command, Mutex, Process, thread};

    /// The server gets a process group of its own, since a launcher such as `npx` starts the real one.
    pub fn prepare(command: &mut Command) -> std::io::Result<Signals> {
        command.process_group(0);
        Signals::new([SIGHUP, SIGINT, SIGTERM])
    }

    pub fn stop_on(mut signals: Signals, process: Option<Arc<Mutex<Process>>>) {
        thread::spawn(move || {
            let Some(signal) = signals.forever().next() else { return };
            // The lock is kept to the end, so that the relay does not report this as the server's fault.
            let mut process = process.as_ref().map(|process| process.lock());
            if let Some(process) = &mut process {
                process.stop();
            }
            _ = signal_hook::low_level::emulate_default_handler(signal);
        });
    }

    pub fn stop_group(process: &mut Process) {
        let group = Pid::from_child(&process.child);
        _ = kill_process_group(group, Signal::TERM);
        process.wait_a_little();
        _ = kill_process_group(group, Signal::KILL);
    }
}
