//! The host's side. Each call in progress has a child to itself, so a crash or a hang costs that call alone.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use memsieve_plugin::boundary::logs;
use memsieve_plugin::boundary::protocol::{Handle, NoServices, Plugin, Reply, Request, Services};
use memsieve_plugin::{Error, Result};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_bytes::ByteBuf;
use serde_json::Value;

use super::wire::{self, FromChild, Loaded, Orders};
use super::{COMMAND, FLAG};
use crate::library::Unusable;
use crate::seal::SealKey;

/// How often a silent child's call is checked for having been given up.
const POLL: Duration = Duration::from_millis(25);
/// The time allowed for loading and configuring, which no policy's deadline covers.
const SET_UP_TIME: Duration = Duration::from_secs(60);

/// A detector's settings, and its baseline.
type Configuration = (Value, Option<ByteBuf>);

pub(super) struct Isolated {
    orders: Orders,
    idle: Mutex<Vec<Child>>,
    /// How each open detector was configured, for the children that do not know it yet.
    open: Mutex<BTreeMap<Handle, Arc<Configuration>>>,
    next_handle: AtomicU64,
}

struct Child {
    process: std::process::Child,
    socket: UnixStream,
    /// For each of the host's handles, the handle by which this child knows that detector.
    handles: BTreeMap<Handle, Handle>,
    /// Whether the conversation has broken off.
    is_lost: bool,
}

/// A socket that waits for as long as somebody wants the result.
struct PatientSocket<'a> {
    socket: &'a UnixStream,
    is_given_up: &'a dyn Fn() -> bool,
}

impl Isolated {
    pub fn start(orders: Orders) -> Result<Self, Unusable> {
        let idle = Mutex::new(vec![Child::start(&orders)?]);
        Ok(Self { orders, idle, open: Mutex::default(), next_handle: AtomicU64::new(0) })
    }

    /// An idle child that is still alive, or else a new one.
    fn take_child(&self) -> Result<Child> {
        while let Some(mut child) = self.idle.lock().pop() {
            if matches!(child.process.try_wait(), Ok(None)) {
                return Ok(child);
            }
        }
        Child::start(&self.orders)
            .map_err(|unusable| Error::failed(format!("its library {}", unusable.problem)))
    }

    /// Does the work, and then keeps the child for another call unless it was lost.
    fn with_child<T>(&self, mut child: Child, work: impl FnOnce(&mut Child) -> Result<T>) -> Result<T> {
        let result = work(&mut child);
        if !child.is_lost {
            self.idle.lock().push(child);
        }
        result
    }

    /// Has the child close the detectors that the host has closed, and open this one if it has not yet.
    /// It returns the child's handle for the detector.
    fn catch_up(&self, child: &mut Child, host_handle: Handle) -> Result<Handle> {
        let closed: Vec<_> =
            child.handles.extract_if(.., |handle, _| !self.open.lock().contains_key(handle)).collect();
        for (_, child_handle) in closed {
            child.set_up(Request::Close(child_handle))?;
        }
        if !child.handles.contains_key(&host_handle) {
            self.open_in(child, host_handle)?;
        }
        match child.handles.get(&host_handle) {
            Some(&child_handle) => Ok(child_handle),
            None => Err(Error::failed("the plugin answered another request")),
        }
    }

    /// Opens a detector in a child. The reply names the detector by the host's handle.
    fn open_in(&self, child: &mut Child, host_handle: Handle) -> Result<Reply> {
        let configuration = self.open.lock().get(&host_handle).cloned();
        let Some(configuration) = configuration else {
            return Err(Error::failed("the detector is closed"));
        };
        let (settings, baseline) = Arc::unwrap_or_clone(configuration);
        let mut reply = child.set_up(Request::Open { settings, baseline })?;
        if let Reply::Opened { handle, .. } = &mut reply {
            child.handles.insert(host_handle, *handle);
            *handle = host_handle;
        }
        Ok(reply)
    }
}

impl Plugin for Isolated {
    fn call(&self, request: Request, services: &dyn Services) -> Result<Reply> {
        match request {
            Request::Identify => self.with_child(self.take_child()?, |child| child.set_up(request)),
            Request::Open { settings, baseline } => {
                let child = self.take_child()?;
                let handle = self.next_handle.fetch_add(1, Ordering::Relaxed);
                self.open.lock().insert(handle, Arc::new((settings, baseline)));
                let opened = self.with_child(child, |child| self.open_in(child, handle));
                if opened.is_err() {
                    self.open.lock().remove(&handle);
                }
                opened
            }
            Request::Close(handle) => {
                self.open.lock().remove(&handle);
                Ok(Reply::Closed)
            }
            Request::Run(handle, task) => {
                let child = unclocked(services, || self.take_child())?;
                self.with_child(child, |child| {
                    let child_handle = unclocked(services, || self.catch_up(child, handle))?;
                    child.call(Request::Run(child_handle, task), services, &|| services.is_given_up())
                })
            }
        }
    }
}

/// Does the work with the detector's clock stopped, because a new child's start is no fault
/// of the entry that waits for it.
fn unclocked<T>(services: &dyn Services, mut work: impl FnMut() -> Result<T>) -> Result<T> {
    let mut result = Err(Error::failed("the deadline has passed"));
    services.off_the_clock(&mut || result = work());
    result
}

/// Gives a function that says whether the time for setting up has run out.
fn set_up_timer() -> impl Fn() -> bool {
    let start = Instant::now();
    move || start.elapsed() > SET_UP_TIME
}

impl Child {
    fn start(orders: &Orders) -> Result<Self, Unusable> {
        let Some((program, arguments)) = COMMAND.get() else {
            let help = "call `memsieve::isolation::allow()` first in `main`";
            return Err(Unusable::new("cannot be isolated by this program", help));
        };
        let failed = |cause: String| {
            Unusable::new(
                format!("did not start in a process: {cause}"),
                "try it without `isolation`, or raise `memory_mb`",
            )
        };
        let mut child =
            Self::spawn(Command::new(program).args(arguments)).map_err(|error| failed(error.to_string()))?;
        match child.send_orders(orders) {
            Ok(Ok(())) => Ok(child),
            Ok(Err(unusable)) => Err(unusable),
            Err(error) => Err(failed(child.lose(&error))),
        }
    }

    fn send_orders(&self, orders: &Orders) -> io::Result<Loaded> {
        let mut line = PatientSocket { socket: &self.socket, is_given_up: &set_up_timer() };
        wire::send(&mut line, orders)?;
        wire::decode(&wire::receive(line)?)
    }

    fn spawn(command: &mut Command) -> io::Result<Self> {
        let (socket, child_socket) = UnixStream::pair()?;
        socket.set_read_timeout(Some(POLL))?;
        socket.set_write_timeout(Some(POLL))?;
        // The child gets a process group of its own, so that Ctrl-C lets the host finish its calls.
        command.arg(FLAG).env_remove(SealKey::VARIABLE).process_group(0);
        let process = command.stdin(OwnedFd::from(child_socket)).stdout(io::stderr()).spawn()?;
        Ok(Self { process, socket, handles: BTreeMap::new(), is_lost: false })
    }

    fn set_up(&mut self, request: Request) -> Result<Reply> {
        self.call(request, &NoServices, &set_up_timer())
    }

    fn call(
        &mut self,
        request: Request,
        services: &dyn Services,
        is_given_up: &dyn Fn() -> bool,
    ) -> Result<Reply> {
        match self.converse(request, services, is_given_up) {
            Ok(reply) => reply,
            Err(error) => Err(Error::failed(self.lose(&error))),
        }
    }

    /// Sends a request, and answers the child's questions until it replies. The outer error is the
    /// socket's, and the inner one is the plugin's.
    fn converse(
        &self,
        request: Request,
        services: &dyn Services,
        is_given_up: &dyn Fn() -> bool,
    ) -> io::Result<Result<Reply>> {
        let mut line = PatientSocket { socket: &self.socket, is_given_up };
        wire::send(&mut line, &(request, logs::verbosity()))?;
        loop {
            match wire::decode(&wire::receive(&mut line)?)? {
                FromChild::Ask(ask) => wire::send(&mut line, &services.ask(ask))?,
                FromChild::Done(reply, records) => {
                    logs::replay(records);
                    return Ok(reply);
                }
            }
        }
    }

    /// Ends the process with all that it has started.
    fn end(&mut self) -> io::Result<ExitStatus> {
        self.is_lost = true;
        _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
        _ = self.process.kill();
        self.process.wait()
    }

    /// Ends the process, and says what became of it.
    fn lose(&mut self, error: &io::Error) -> String {
        use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
        match self.end() {
            Ok(status) if matches!(error.kind(), BrokenPipe | ConnectionReset | UnexpectedEof) => {
                format!("its process ended with {status}")
            }
            _ => format!("its process was stopped: {error}"),
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if !self.is_lost {
            _ = self.end();
        }
    }
}

impl PatientSocket<'_> {
    fn persist(&self, mut attempt: impl FnMut(&UnixStream) -> io::Result<usize>) -> io::Result<usize> {
        while !(self.is_given_up)() {
            match attempt(self.socket) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                done => return done,
            }
        }
        Err(io::Error::other("it did not answer in time"))
    }
}

impl Read for PatientSocket<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.persist(|mut socket| socket.read(buffer))
    }
}

impl Write for PatientSocket<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.persist(|mut socket| socket.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
