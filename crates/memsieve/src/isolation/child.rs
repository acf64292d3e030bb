//! The child's side: it loads one library, and serves one call at a time over its standard input,
//! which is a socket. So whatever the plugin prints cannot garble the conversation.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{self, Receiver, Sender};

use memsieve_plugin::boundary::logs;
use memsieve_plugin::boundary::protocol::{Answer, Ask, Request, Services};
use parking_lot::Mutex;
use rustix::process::{
    Resource, Rlimit, Signal, getpid, getrlimit, kill_process, kill_process_group, setrlimit,
};
use serde::de::DeserializeOwned;

use super::wire::{self, FromChild, Loaded, Orders};

/// The child's end of the socket, with the messages that have come over it.
struct Line {
    socket: UnixStream,
    messages: Receiver<Vec<u8>>,
}

pub(super) fn serve() -> ! {
    let Err(error) = converse();
    eprintln!("memsieve: a detector's process cannot go on: {error}");
    std::process::exit(2)
}

fn converse() -> io::Result<std::convert::Infallible> {
    let line = Mutex::new(Line::open()?);
    let Orders { library, memory_mb } = line.lock().receive()?;
    set_limits(memory_mb)?;

    let plugin = match library.reopen() {
        Ok(plugin) => plugin,
        Err(unusable) => {
            wire::send(&line.lock().socket, &Loaded::Err(unusable))?;
            std::process::exit(2)
        }
    };
    wire::send(&line.lock().socket, &Loaded::Ok(()))?;

    let host = Host { line };
    loop {
        let (request, verbosity): (Request, usize) = host.line.lock().receive()?;
        let (reply, records) = logs::collect(verbosity, || plugin.call(request, &host));
        wire::send(&host.line.lock().socket, &FromChild::Done(reply, records))?;
    }
}

fn set_limits(memory_mb: u32) -> io::Result<()> {
    let limit = |resource, bytes| setrlimit(resource, Rlimit { current: Some(bytes), maximum: Some(bytes) });
    // A core dump would hold users' text.
    limit(Resource::Core, 0)?;
    // Only Linux counts mapped memory under this limit.
    if cfg!(target_os = "linux") {
        let allowed = getrlimit(Resource::Data).maximum.unwrap_or(u64::MAX);
        limit(Resource::Data, allowed.min(u64::from(memory_mb) << 20))?;
    }
    Ok(())
}

impl Line {
    /// A thread of its own listens, so that the process ends with its host even while the plugin hangs.
    fn open() -> io::Result<Self> {
        let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        // A program that the plugin starts must not keep the socket open after a crash.
        rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
        let listening_socket = socket.try_clone()?;
        let (sender, messages) = mpsc::channel();
        std::thread::Builder::new().spawn(move || listen(&listening_socket, &sender))?;
        Ok(Self { socket, messages })
    }

    fn receive<T: DeserializeOwned>(&self) -> io::Result<T> {
        let message = self.messages.recv().map_err(io::Error::other)?;
        wire::decode(&message)
    }
}

/// Passes on the host's messages until there are no more, and then ends the process.
fn listen(socket: &UnixStream, sender: &Sender<Vec<u8>>) {
    while let Ok(message) = wire::receive(socket) {
        if sender.send(message).is_err() {
            break;
        }
    }
    // An ordinary exit would run the library's destructors, which may hang too.
    if kill_process_group(getpid(), Signal::KILL).is_err() {
        _ = kill_process(getpid(), Signal::KILL);
    }
}

/// The host, as the plugin sees it.
struct Host {
    line: Mutex<Line>,
}

impl Services for Host {
    fn ask(&self, ask: Ask) -> memsieve_plugin::Result<Answer> {
        let line = self.line.lock();
        wire::send(&line.socket, &FromChild::Ask(ask))?;
        line.receive()?
    }
}
