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

use super::wire::{self, FromChild, Orders};
use super::{COMMAND, FLAG};
use crate::library::Unusable;
use crate::seal::SealKey;

/// How often a silent child's call is checked for having been given up.
const POLL: Duration = Duration::from_millis(25);
/// For loading and configuring, which no policy's deadline covers.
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
    /// Its own handle for each of ours.
    handles: BTreeMap<Handle, Handle>,
    /// Set once the conversation has broken off.
    is_lost: bool,
}

/// A socket that waits for as long as somebody wants the result.
struct Patient<'a> {
    socket: &'a UnixStream,
    is_given_up: &'a dyn Fn() -> bool,
}

impl Isolated {
    pub fn start(orders: Orders) -> Result<Self, Unusable> {
        let idle = Mutex::new(vec![Child::start(&orders)?]);
        Ok(Self { orders, idle, open: Mutex::default(), next_handle: AtomicU64::new(0) })
    }

    fn child(&self) -> Result<Child> {
        while let Some(mut child) = self.idle.lock().pop() {
            if matches!(child.process.try_wait(), Ok(None)) {
                return Ok(child);
            }
        }
        Child::start(&self.orders)
            .map_err(|unusable| Error::failed(format!("its library {}", unusable.problem)))
    }

    fn with_child<T>(&self, mut child: Child, work: impl FnOnce(&mut Child) -> Result<T>) -> Result<T> {
        let result = work(&mut child);
        if !child.is_lost {
            self.idle.lock().push(child);
        }
        result
    }

    /// Has the child close what has been closed, and open this detector unless it has. Gives its handle there.
    fn catch_up(&self, child: &mut Child, handle: Handle) -> Result<Handle> {
        let closed: Vec<_> =
            child.handles.extract_if(.., |ours, _| !self.open.lock().contains_key(ours)).collect();
        for (_, own) in closed {
            child.set_up(Request::Close(own))?;
        }
        if !child.handles.contains_key(&handle) {
            self.open_in(child, handle)?;
        }
        child
            .handles
            .get(&handle)
            .copied()
            .ok_or_else(|| Error::failed("the plugin answered another request"))
    }

    fn open_in(&self, child: &mut Child, ours: Handle) -> Result<Reply> {
        let configured = self.open.lock().get(&ours).cloned();
        let (settings, baseline) =
            Arc::unwrap_or_clone(configured.ok_or_else(|| Error::failed("the detector is closed"))?);
        let mut reply = child.set_up(Request::Open { settings, baseline })?;
        if let Reply::Opened { handle, .. } = &mut reply {
            child.handles.insert(ours, std::mem::replace(handle, ours));
        }
        Ok(reply)
    }
}

impl Plugin for Isolated {
    fn call(&self, request: Request, services: &dyn Services) -> Result<Reply> {
        match request {
            Request::Identify => self.with_child(self.child()?, |child| child.set_up(request)),
            Request::Open { settings, baseline } => {
                let (child, handle) = (self.child()?, self.next_handle.fetch_add(1, Ordering::Relaxed));
                self.open.lock().insert(handle, Arc::new((settings, baseline)));
                let opened = self.with_child(child, |child| self.open_in(child, handle));
                opened.inspect_err(|_| _ = self.open.lock().remove(&handle))
            }
            Request::Close(handle) => {
                self.open.lock().remove(&handle);
                Ok(Reply::Closed)
            }
            Request::Run(handle, task) => self.with_child(unclocked(services, || self.child())?, |child| {
                let own = unclocked(services, || self.catch_up(child, handle))?;
                child.call(Request::Run(own, task), services, &|| services.is_given_up())
            }),
        }
    }
}

/// A new child's start is no fault of the entry that waits for it.
fn unclocked<T>(services: &dyn Services, mut work: impl FnMut() -> Result<T>) -> Result<T> {
    let mut result = Err(Error::failed("the deadline has passed"));
    services.off_the_clock(&mut || result = work());
    result
}

fn set_up_timer() -> impl Fn() -> bool {
    let start = Instant::now();
    move || start.elapsed() > SET_UP_TIME
}

impl Child {
    fn start(orders: &Orders) -> Result<Self, Unusable> {
        let (program, arguments) = COMMAND.get().ok_or_else(|| {
            Unusable::new(
                "cannot be isolated by this program",
                "call `memsieve::isolation::allow()` first in `main`",
            )
        })?;
        let failed = |cause: String| {
            Unusable::new(
                format!("did not start in a process: {cause}"),
                "try it without `isolation`, or raise `memory_mb`",
            )
        };
        let mut child =
            Self::spawn(Command::new(program).args(arguments)).map_err(|error| failed(error.to_string()))?;
        let mut line = Patient { socket: &child.socket, is_given_up: &set_up_timer() };
        let loaded: io::Result<Result<(), Unusable>> =
            wire::send(&mut line, orders).and_then(|()| wire::decode(&wire::receive(line)?));
        loaded.map_err(|error| failed(child.lose(&error)))?.map(|()| child)
    }

    fn spawn(command: &mut Command) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(POLL)).and(socket.set_write_timeout(Some(POLL)))?;
        // In a group of its own, so that Ctrl-C lets the host finish its calls.
        command.arg(FLAG).env_remove(SealKey::VARIABLE).process_group(0);
        let process = command.stdin(OwnedFd::from(theirs)).stdout(io::stderr()).spawn()?;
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
        let mut line = Patient { socket: &self.socket, is_given_up };
        let converse = || {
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
        };
        converse().map_err(|error| Error::failed(self.lose(&error)))?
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

impl Patient<'_> {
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

impl Read for Patient<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.persist(|mut socket| socket.read(buffer))
    }
}

impl Write for Patient<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.persist(|mut socket| socket.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
