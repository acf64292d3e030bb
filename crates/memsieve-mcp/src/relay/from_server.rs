//! What becomes of a line from the server. Only protocol reaches the client, and only answers that it awaits.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Relay;
use super::pending::Asker;
use crate::message::{INVALID_REQUEST, Id, Line, Message, READ_RESOURCE};
use crate::{Error, Result};

const MAX_RUBBISH_WARNINGS: u64 = 10;
const SHOWN_RUBBISH_BYTES: usize = 200;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolList {
    tools: Vec<ListedTool>,
    next_cursor: Option<String>,
}

#[derive(Deserialize)]
struct ListedTool {
    name: String,
}

#[derive(Deserialize)]
struct ResourceContents {
    contents: Vec<ResourcePart>,
}

#[derive(Deserialize)]
struct ResourcePart {
    #[serde(default)]
    uri: String,
}

impl Relay {
    pub(super) fn take_from_server(&mut self, text: Result<String>) {
        let line = match text.as_deref().map_err(Error::clone).and_then(Line::parse) {
            Ok(line) => line,
            Err(why) => return self.drop_rubbish(text.as_deref().unwrap_or_default(), &why),
        };
        self.pending.note_good_line();
        let passed = Vec::from_iter(line.messages.iter().filter_map(|message| self.for_client(message)));
        let unchanged = passed.iter().filter(|message| matches!(message, Cow::Borrowed(_))).count();
        if unchanged == line.messages.len() {
            self.tell_client(line.text);
        } else if let Some(rest) = line.of_same_kind(&passed) {
            self.tell_client(&rest);
        }
    }

    fn drop_rubbish(&mut self, text: &str, why: &Error) {
        self.pending.note_rubbish();
        self.rubbish_lines += 1;
        if self.rubbish_lines <= MAX_RUBBISH_WARNINGS {
            let start = &text[..text.floor_char_boundary(SHOWN_RUBBISH_BYTES)];
            tracing::warn!("the server printed something that is not JSON-RPC ({why}): {start:?}");
        }
    }

    /// What the client gets of a message.
    fn for_client<'a>(&mut self, message: &Message<'a>) -> Option<Cow<'a, str>> {
        match (&message.id, message.method.as_deref()) {
            (Some(id), None) => return self.answer_for_client(id, message),
            (None, None) if message.fields.get("result").is_some() => return None,
            (Some(id), Some(_)) => self.pending.open_question(id.clone()),
            (None, Some("notifications/progress")) => self.pending.note_progress(),
            (None, _) => {
                if let Some(id) = message.cancelled_id() {
                    self.pending.close_question(&id);
                }
            }
        }
        Some(message.raw.get().into())
    }

    fn answer_for_client<'a>(&mut self, id: &Id, answer: &Message<'a>) -> Option<Cow<'a, str>> {
        let Some(request) = self.pending.take(id) else {
            tracing::warn!("dropped an answer of the server's that no request is waiting for");
            return None;
        };
        if let Asker::Screening(reply) = request.asker {
            _ = reply.send(Ok(answer.raw.get().to_owned()));
            return None;
        }
        if request.method == "tools/list" {
            self.note_tools(answer);
        }
        if request.method == READ_RESOURCE && self.has_guarded_resource(answer) {
            let why = Error::new("that resource is guarded, so it must be asked for by its exact URI");
            return Some(id.refusal(INVALID_REQUEST, &why).into());
        }
        Some(answer.raw.get().into())
    }

    fn note_tools(&mut self, answer: &Message) {
        let Some(page) = result_of::<ToolList>(answer) else { return };
        self.listed_tools.extend(page.tools.into_iter().map(|tool| tool.name));
        if page.next_cursor.is_none() {
            self.routes.warn_of_unguarded(&std::mem::take(&mut self.listed_tools));
        }
    }

    /// A server may normalise a URI, and so serve a guarded resource under a spelling that no pattern matches.
    fn has_guarded_resource(&self, answer: &Message) -> bool {
        let is_guarded = |part: &ResourcePart| self.routes.resource(&part.uri).is_some();
        result_of::<ResourceContents>(answer).is_some_and(|result| result.contents.iter().any(is_guarded))
    }
}

fn result_of<T: DeserializeOwned>(answer: &Message) -> Option<T> {
    serde_json::from_str(answer.fields.get("result")?.get()).ok()
}
