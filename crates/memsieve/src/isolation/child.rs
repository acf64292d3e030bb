//! The child's side: it loads one library, and serves one call at a time over its standard input,
//! which is a socket. So whatever the plugin prints cannot garble the conversation.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{self, Receiver};

use memsieve_plugin::boundary::logs;
use memsieve_plugin::boundary::protocol::{Answer, Ask, Request, Services};
use parking_lot::Mutex;
use rustix::process::{
    Resource, Rlimit, Signal, getpid, getrlimit, kill_process, kill_process_group, setrlimit,
};
use serde::de::DeserializeOwned;

use super::wire::{self, FromChild, Orders};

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
    let limit = |resource, bytes| setrlimit(resource, Rlimit { current: Some(bytes), maximum: Some(bytes) });
    // A core dump would hold users' text.
    limit(Resource::Core, 0)?;
    let allowed = getrlimit(Resource::Data).maximum.unwrap_or(u64::MAX);
    // Only Linux counts mapped memory under this limit.
    if cfg!(target_os = "linux") {
        limit(Resource::Data, allowed.min(u64::from(memory_mb) << 20))?;
    }

    let plugin = library.reopen();
    wire::send(&line.lock().socket, &plugin.as_ref().map(drop))?;
    let Ok(plugin) = plugin else { std::process::exit(2) };
    let host = Host(line);
    loop {
        let (request, verbosity): (Request, usize) = host.0.lock().receive()?;
        let (reply, records) = logs::collect(verbosity, || plugin.call(request, &host));
        wire::send(&host.0.lock().socket, &FromChild::Done(reply, records))?;
    }
}

impl Line {
    /// A thread of its own listens, so that the process ends with its host even while the plugin hangs.
    fn open() -> io::Result<Self> {
        let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        // A program that the plugin starts must not keep the socket open after a crash.
        rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
        let (listening, (sender, messages)) = (socket.try_clone()?, mpsc::channel());
        std::thread::Builder::new().spawn(move || {
            while wire::receive(&listening).is_ok_and(|message| sender.send(message).is_ok()) {}
            // An ordinary exit would run the library's destructors, which may hang too.
            _ = kill_process_group(getpid(), Signal::KILL).or_else(|_| kill_process(getpid(), Signal::KILL));
        })?;
        Ok(Self { socket, messages })
    }

    fn receive<T: DeserializeOwned>(&self) -> io::Result<T> {
        wire::decode(&self.messages.recv().map_err(io::Error::other)?)
    }
}

struct Host(Mutex<Line>);

impl Services for Host {
    fn ask(&self, ask: Ask) -> memsieve_plugin::Result<Answer> {
        let line = self.0.lock();
        wire::send(&line.socket, &FromChild::Ask(ask))?;
        line.receive()?
    }
}
