//! The loop between the client and the server. It relays what is not guarded, hands the rest to the
//! screening thread, and sees that every request gets an answer.
//!
//! A guarded request reaches the server under an id of the proxy's own. So whatever ids a client uses or
//! reuses, no answer to one can be taken for an answer that needs no filtering.

mod from_client;
mod from_server;
mod pending;

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::time::Duration;

use memsieve::GuardBuilder;

use self::pending::{Asker, Pending};
use crate::json::Json;
use crate::message::{INTERNAL_ERROR, Id};
use crate::routes::Routes;
use crate::screen::{self, Job};
use crate::server::Server;
use crate::{Error, Options, Result, lines};

/// How often deadlines are looked at while nothing happens.
const TICK: Duration = Duration::from_millis(100);
/// A side that sends more lines than the relay can take has to wait.
const MAX_EVENTS: usize = 16;
const OWN_ID_PREFIX: &str = "memsieve-request-";

pub enum Event {
    /// A line, or `None` at the end of them.
    FromClient(Option<Result<String>>),
    FromServer(Option<Result<String>>),
    /// The screening thread has a request for the server, and waits for the line that answers it.
    Ask {
        request: Json,
        is_for_client: bool,
        reply: Sender<Result<String>>,
    },
    /// It has finished its job, and this line answers the client.
    Screened(String),
}

/// The guarded request that the screening thread is at.
struct InProgress {
    id: Id,
    is_cancelled: bool,
    /// The id under which it was passed on to the server.
    own_id: Option<Id>,
}

struct Relay {
    routes: Arc<Routes>,
    /// It is an error once the server is gone. The sender is its input, which is closed before it is stopped.
    server: Result<(Sender<String>, Server)>,
    pending: Pending,
    screening: Sender<Job>,
    /// Guarded requests take turns. The reference server loses one of two writes that overlap.
    waiting: VecDeque<Job>,
    in_progress: Option<InProgress>,
    own_requests: u64,
    /// The tools on the pages of the server's list so far.
    listed_tools: Vec<String>,
    rubbish_lines: u64,
    is_client_done: bool,
    /// Whether the client has been told that the server is gone.
    is_end_reported: bool,
}

pub fn run(builder: GuardBuilder, options: Options) -> Result<()> {
    let routes = Arc::new(Routes::new(builder.policy().mcp())?);
    let (sender, events) = mpsc::sync_channel(MAX_EVENTS);
    let relay = Relay {
        routes: Arc::clone(&routes),
        server: start_server(&options, sender.clone()),
        pending: Pending::new(options.timeout),
        screening: screen::start(builder, options, routes, sender.clone()),
        waiting: VecDeque::new(),
        in_progress: None,
        own_requests: 0,
        listed_tools: Vec::new(),
        rubbish_lines: 0,
        is_client_done: false,
        is_end_reported: false,
    };
    lines::read(io::stdin(), move |line| _ = sender.send(Event::FromClient(line)));
    relay.run(&events)
}

fn start_server(options: &Options, events: SyncSender<Event>) -> Result<(Sender<String>, Server)> {
    let (server, stdin, stdout) = Server::start(options).inspect_err(warn_of_end)?;
    lines::read(stdout, move |line| _ = events.send(Event::FromServer(line)));
    Ok((lines::writer(stdin), server))
}

fn warn_of_end(cause: &Error) {
    tracing::warn!("{cause}; the client is told at its next request");
}

impl Relay {
    fn run(mut self, events: &Receiver<Event>) -> Result<()> {
        while !self.is_over() {
            match events.recv_timeout(TICK) {
                Ok(event) => self.handle(event),
                Err(_) => self.server.iter().for_each(|(_, server)| server.stop_if_ended()),
            }
            for (asker, why) in self.pending.take_overdue() {
                self.fail(asker, &why);
            }
            self.start_next_job();
        }
        self.server.map(drop)
    }

    /// A proxy whose server is gone stays until it has told the client why, which an exit would not.
    fn is_over(&self) -> bool {
        let is_busy = self.in_progress.is_some() || self.pending.awaits_answer();
        !is_busy && (self.is_client_done || self.is_end_reported)
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::FromClient(Some(line)) => self.take_from_client(line),
            Event::FromClient(None) => self.end_client(),
            Event::FromServer(Some(line)) => self.take_from_server(line),
            Event::FromServer(None) => self.end_server(),
            Event::Ask { request, is_for_client, reply } => self.ask(request, is_for_client, reply),
            Event::Screened(answer) => {
                if self.in_progress.take().is_some_and(|job| !job.is_cancelled) {
                    self.tell_client(&answer);
                }
            }
        }
    }

    fn start_next_job(&mut self) {
        while self.in_progress.is_none()
            && let Some(job) = self.waiting.pop_front()
        {
            let id = job.id.clone();
            if let Err(cause) = self.server.as_ref().map_err(Error::clone) {
                self.refuse(&id, &cause);
            } else if self.screening.send(job).is_err() {
                self.refuse(&id, &Error::new("the screening has crashed; start the server again"));
            } else {
                self.in_progress = Some(InProgress { id, is_cancelled: false, own_id: None });
            }
        }
    }

    fn ask(&mut self, mut request: Json, is_for_client: bool, reply: Sender<Result<String>>) {
        self.own_requests += 1;
        let name = format!("{OWN_ID_PREFIX}{}", self.own_requests);
        let own_id = Id::from_text(&name);
        if is_for_client && let Some(job) = &mut self.in_progress {
            if job.is_cancelled {
                _ = reply.send(Err(from_client::cancelled()));
                return;
            }
            job.own_id = Some(own_id.clone());
        }
        request.set("id", Json::Text(name));
        self.expect_answer(own_id, request.text_at("method").unwrap_or_default(), Asker::Screening(reply));
        self.tell_server(request.to_string());
    }

    fn expect_answer(&mut self, id: Id, method: &str, asker: Asker) {
        match self.server.as_ref().map_err(Error::clone) {
            Ok(_) => self.pending.add(id, method, asker),
            Err(cause) => self.fail(asker, &cause),
        }
    }

    fn end_client(&mut self) {
        self.is_client_done = true;
        self.pending.end_questions();
    }

    fn end_server(&mut self) {
        let Ok((_, server)) = &self.server else { return };
        let cause = self.pending.explained(&server.cause_of_end());
        self.server = Err(cause.clone());
        let unanswered = self.pending.take_all();
        if unanswered.is_empty() {
            warn_of_end(&cause);
        }
        for asker in unanswered {
            self.fail(asker, &cause);
        }
    }

    fn fail(&mut self, asker: Asker, why: &Error) {
        match asker {
            Asker::Client(id) => self.refuse(&id, why),
            Asker::Screening(reply) => {
                self.is_end_reported |= self.server.is_err();
                _ = reply.send(Err(why.clone()));
            }
        }
    }

    fn refuse(&mut self, id: &Id, why: &Error) {
        match self.server {
            Ok(_) => tracing::warn!("{why}"),
            Err(_) => self.is_end_reported = true,
        }
        self.tell_client(&id.refusal(INTERNAL_ERROR, why));
    }

    fn tell_client(&mut self, line: &str) {
        if writeln!(io::stdout(), "{line}").is_err() {
            self.end_client();
        }
    }

    /// If the server no longer reads, its end or a deadline answers the request.
    fn tell_server(&self, line: String) {
        if let Ok((input, _)) = &self.server {
            _ = input.send(line);
        }
    }
}
