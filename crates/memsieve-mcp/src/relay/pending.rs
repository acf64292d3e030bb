//! The requests that the server has yet to answer, and their deadlines.

use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use crate::message::Id;
use crate::{Error, Result};

/// The protocol has a server keep these open for as long as it likes.
const LASTING_METHODS: [&str; 2] = ["subscriptions/listen", "tasks/result"];
/// A line of rubbish may be a stray log line or a garbled answer. This is how long it has to prove harmless.
const PATIENCE_AFTER_RUBBISH: Duration = Duration::from_secs(5);

pub enum Asker {
    Client(Id),
    Screening(Sender<Result<String>>),
}

pub struct Request {
    id: Id,
    pub method: String,
    pub asker: Asker,
    deadline: Option<Instant>,
    has_met_rubbish: bool,
}

pub struct Pending {
    timeout: Duration,
    requests: Vec<Request>,
    /// The server's own requests that the client has yet to answer. A person may be thinking about one.
    questions: Vec<Id>,
    can_client_answer: bool,
    is_last_line_rubbish: bool,
}

impl Pending {
    pub fn new(timeout: Duration) -> Self {
        Self {
            timeout,
            requests: Vec::new(),
            questions: Vec::new(),
            can_client_answer: true,
            is_last_line_rubbish: false,
        }
    }

    pub fn add(&mut self, id: Id, method: &str, asker: Asker) {
        let deadline =
            if LASTING_METHODS.contains(&method) { None } else { Some(Instant::now() + self.timeout) };
        self.requests.push(Request {
            id,
            method: method.to_owned(),
            asker,
            deadline,
            has_met_rubbish: false,
        });
    }

    pub fn awaits_answer(&self) -> bool {
        self.requests.iter().any(|request| request.deadline.is_some())
    }

    pub fn take(&mut self, id: &Id) -> Option<Request> {
        let position = self.requests.iter().position(|request| request.id.matches(id))?;
        Some(self.requests.remove(position))
    }

    pub fn take_all(&mut self) -> Vec<Asker> {
        self.requests.drain(..).map(|request| request.asker).collect()
    }

    pub fn take_overdue(&mut self) -> Vec<(Asker, Error)> {
        if !self.questions.is_empty() {
            return Vec::new();
        }
        let now = Instant::now();
        let seconds = self.timeout.as_secs();
        let overdue = self.requests.extract_if(.., |request| request.deadline.is_some_and(|due| due <= now));
        let with_cause = |Request { method, asker, has_met_rubbish, .. }| {
            let why = if has_met_rubbish {
                format!("the server printed something that is not JSON-RPC, and no answer to `{method}`")
            } else {
                format!(
                    "the server did not answer `{method}` within {seconds} s; `--timeout` sets that limit"
                )
            };
            (asker, Error::new(why))
        };
        overdue.map(with_cause).collect()
    }

    /// Gives every request its full time again.
    pub fn note_progress(&mut self) {
        let renewed = Instant::now() + self.timeout;
        for request in &mut self.requests {
            request.deadline = request.deadline.and(Some(renewed));
        }
    }

    pub fn note_good_line(&mut self) {
        self.is_last_line_rubbish = false;
    }

    pub fn note_rubbish(&mut self) {
        self.is_last_line_rubbish = true;
        let soon = Instant::now() + PATIENCE_AFTER_RUBBISH;
        for request in &mut self.requests {
            request.deadline = request.deadline.map(|deadline| deadline.min(soon));
            request.has_met_rubbish = true;
        }
    }

    /// The cause of the server's end, with what led up to it.
    pub fn explained(&self, cause: &Error) -> Error {
        let remark =
            if self.is_last_line_rubbish { " after it printed something that is not JSON-RPC" } else { "" };
        Error::new(format_args!("{cause}{remark}"))
    }

    pub fn open_question(&mut self, id: Id) {
        if self.can_client_answer {
            self.questions.push(id);
        }
    }

    pub fn close_question(&mut self, id: &Id) {
        if let Some(position) = self.questions.iter().position(|open| open.matches(id)) {
            self.questions.remove(position);
            self.note_progress();
        }
    }

    pub fn end_questions(&mut self) {
        self.can_client_answer = false;
        self.questions.clear();
    }
}
