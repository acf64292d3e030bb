//! What becomes of a line from the client. One that the proxy cannot read never reaches the server, whose
//! parser might find a call in it.

use std::sync::Arc;

use serde_json::json;

use super::pending::Asker;
use super::{OWN_ID_PREFIX, Relay};
use crate::json::Json;
use crate::message::{CANCELLED, INVALID_REQUEST, Id, Line, Message, PARSE_ERROR};
use crate::routes::Route;
use crate::screen::Job;
use crate::{Error, Result};

pub fn cancelled() -> Error {
    Error::new("the client has cancelled the request")
}

impl Relay {
    pub(super) fn take_from_client(&mut self, text: Result<String>) {
        match text.as_deref().map_err(Error::clone).and_then(Line::parse) {
            Ok(line) => {
                if let Err(why) = self.route(&line) {
                    self.refuse_line(&line, &why);
                }
            }
            Err(why) => {
                tracing::warn!("a line from the client cannot be read: {why}");
                self.tell_client(&Id::null().refusal(PARSE_ERROR, &why));
            }
        }
    }

    fn route(&mut self, line: &Line) -> Result<()> {
        for message in &line.messages {
            if has_own_id(message) {
                return Err(Error::new(format_args!(
                    "ids that start with `{OWN_ID_PREFIX}` are the proxy's"
                )));
            }
            if let Some(route) = self.routes.of(message)? {
                return self.enqueue(line, message, route);
            }
        }
        for message in &line.messages {
            self.track(message);
        }
        self.tell_server(line.text.to_owned());
        Ok(())
    }

    fn enqueue(&mut self, line: &Line, message: &Message, route: Arc<Route>) -> Result<()> {
        let must = |demand| Error::new(format_args!("`{}` is guarded, so it must {demand}", route.name));
        if line.is_batch {
            return Err(must("be sent alone, and not in a batch"));
        }
        let id = message.id.clone().ok_or_else(|| must("be sent with an id"))?;
        // A task's result is fetched by another method, which is not filtered.
        if message.params()?.get("task").is_some_and(|task| task.get() != "null") {
            return Err(must("not be run as a task"));
        }
        let request = Json::parse(message.raw.get())?;
        self.waiting.push_back(Job { id, request, route });
        Ok(())
    }

    fn refuse_line(&mut self, line: &Line, why: &Error) {
        tracing::warn!("a message from the client was refused: {why}");
        let requests = line.messages.iter().filter(|message| message.method.is_some());
        let ids = requests.filter_map(|request| request.id.as_ref());
        let refusals = Vec::from_iter(ids.map(|id| id.refusal(INVALID_REQUEST, why)));
        if let Some(answer) = line.of_same_kind(&refusals) {
            self.tell_client(&answer);
        }
    }

    /// Notes what a message that passes through starts or ends.
    fn track(&mut self, message: &Message) {
        match (&message.id, &message.method) {
            (Some(id), Some(method)) => self.expect_answer(id.clone(), method, Asker::Client(id.clone())),
            (Some(id), None) => self.pending.close_question(id),
            (None, _) => {
                if let Some(id) = message.cancelled_id() {
                    self.cancel(&id);
                }
            }
        }
    }

    fn cancel(&mut self, id: &Id) {
        self.pending.take(id);
        self.waiting.retain(|job| !job.id.matches(id));
        let Some(job) = self.in_progress.as_mut().filter(|job| job.id.matches(id)) else { return };
        job.is_cancelled = true;

        let Some(own_id) = job.own_id.take() else { return };
        let Some(request) = self.pending.take(&own_id) else { return };
        let params = json!({"requestId": own_id.to_json().ok()});
        self.tell_server(json!({"jsonrpc": "2.0", "method": CANCELLED, "params": params}).to_string());
        self.fail(request.asker, &cancelled());
    }
}

fn has_own_id(message: &Message) -> bool {
    message.method.is_some() && message.fields.text_at("id").is_some_and(|id| id.starts_with(OWN_ID_PREFIX))
}
