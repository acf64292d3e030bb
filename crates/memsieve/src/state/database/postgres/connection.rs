//! One connection, with blocking calls that always end.

use std::cell::Cell;
use std::sync::LazyLock;
use std::time::Duration;

use futures_lite::future;
use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;

use super::cells::{TypedValue, read_row, typed_value};
use crate::error::{Error, Result};
use crate::state::database::{Param, Row};

pub(super) const CALL_TIMEOUT: Duration = Duration::from_secs(20);

/// This runtime only moves the bytes. Callers wait on their own threads, so that a call from inside
/// another runtime blocks, as with SQLite, and does not panic.
static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread().worker_threads(1).thread_name("memsieve-postgres").enable_all().build()
});

/// What is sent to the server.
pub(super) enum Request {
    /// Any number of statements, with no parameters and no result.
    Script(String),
    Statement(String, Vec<TypedValue>),
}

impl Request {
    pub fn statement(sql: &str, params: &[Param]) -> Self {
        Self::Statement(sql.replace('?', "$"), params.iter().map(typed_value).collect())
    }
}

/// How the latest exchange with the server ended.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    /// The server answered, if only with a refusal.
    Answered,
    /// Another transaction had a lock for too long. The same work may succeed later.
    LockedOut,
    /// No answer came, so nothing is known of the connection's state.
    Lost,
}

pub(super) struct Connection {
    client: Client,
    socket: AbortHandle,
    name: String,
    outcome: Cell<Outcome>,
}

impl Connection {
    pub fn new(client: Client, socket: AbortHandle, name: &str) -> Self {
        Self { client, socket, name: name.to_owned(), outcome: Cell::new(Outcome::Answered) }
    }

    pub fn outcome(&self) -> Outcome {
        if self.client.is_closed() { Outcome::Lost } else { self.outcome.get() }
    }

    pub fn script(&self, sql: &str) -> Result<()> {
        self.exchange(&[Request::Script(sql.to_owned())], CALL_TIMEOUT).map(drop)
    }

    /// Sends all the requests before it waits for any answer, so they take one round trip. It gives the rows of each.
    pub fn exchange(&self, requests: &[Request], limit: Duration) -> Result<Vec<Vec<Row>>> {
        self.outcome.set(Outcome::Lost);
        wait(&self.name, limit, async {
            let answers = self.answers_to(requests).await;
            self.outcome.set(answers.as_ref().map_or_else(outcome_of, |_| Outcome::Answered));
            answers
        })
    }

    async fn answers_to(&self, requests: &[Request]) -> Result<Vec<Vec<Row>>, tokio_postgres::Error> {
        // The client sends a request when it is first polled, so this sends them in their order.
        let mut sent = Vec::new();
        for request in requests {
            let mut answer = Box::pin(self.answer_to(request));
            let early = future::poll_once(&mut answer).await;
            sent.push((early, answer));
        }
        let mut answers = Vec::new();
        for (early, answer) in sent {
            answers.push(match early {
                Some(early) => early?,
                None => answer.await?,
            });
        }
        Ok(answers)
    }

    async fn answer_to(&self, request: &Request) -> Result<Vec<Row>, tokio_postgres::Error> {
        match request {
            Request::Script(sql) => self.client.batch_execute(sql).await.map(|()| Vec::new()),
            Request::Statement(sql, values) => {
                let params = Vec::from_iter(values.iter().map(|(value, kind)| (&**value as _, kind.clone())));
                Ok(self.client.query_typed(sql, &params).await?.iter().map(read_row).collect())
            }
        }
    }
}

impl Drop for Connection {
    /// Left alone, the socket's task would wait for the answers of a server that may be gone.
    fn drop(&mut self) {
        self.socket.abort();
    }
}

fn outcome_of(error: &tokio_postgres::Error) -> Outcome {
    match error.code() {
        Some(&SqlState::LOCK_NOT_AVAILABLE | &SqlState::T_R_DEADLOCK_DETECTED) => Outcome::LockedOut,
        Some(_) => Outcome::Answered,
        None => Outcome::Lost,
    }
}

pub(super) fn wait<T>(
    name: &str,
    limit: Duration,
    call: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T> {
    let runtime = RUNTIME.as_ref().map_err(Error::state)?;
    let _entered = runtime.enter();
    // Inside a task of the caller's, tokio's budget would run out and never be refilled.
    let limited_call = tokio::task::unconstrained(tokio::time::timeout(limit, call));
    match future::block_on(limited_call) {
        Ok(result) => result.map_err(|error| fault(name, &error)),
        Err(_) => Err(Error::state(format!("{name}: no answer in {} s", limit.as_secs()))),
    }
}

/// A database error's detail may quote a row, so it is left out.
pub(super) fn fault(name: &str, error: &tokio_postgres::Error) -> Error {
    if let Some(refusal) = error.as_db_error() {
        return Error::state(format!("{name}: {}", refusal.message()));
    }
    match std::error::Error::source(error) {
        Some(cause) => Error::state(format!("{name}: {error}: {cause}")),
        None => Error::state(format!("{name}: {error}")),
    }
}
