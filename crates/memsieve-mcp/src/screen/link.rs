//! The screening thread's way to the server, through the relay.

use std::sync::mpsc::{self, SyncSender};

use serde_json::json;

use crate::json::Json;
use crate::message::CALL_TOOL;
use crate::relay::Event;
use crate::{Error, Result};

pub struct Link<'a> {
    events: &'a SyncSender<Event>,
    /// The client's `_meta`. The protocol of 2026 has no handshake, and needs its version in each request.
    meta: Option<Json>,
}

impl<'a> Link<'a> {
    pub fn new(events: &'a SyncSender<Event>, request: &Json) -> Self {
        let mut meta = request.get("params").and_then(|params| params.get("_meta")).cloned();
        if let Some(meta) = &mut meta {
            meta.remove("progressToken");
        }
        Self { events, meta }
    }

    /// Sends the client's request, and returns the server's whole answer.
    pub fn pass_on(&self, request: Json) -> Result<Json> {
        self.ask(request, true)
    }

    /// Makes a call of the proxy's own, and returns the result of one that worked.
    pub fn call(&self, tool: &str, arguments: Json) -> Result<Json> {
        let mut params = Json::of(&json!({"name": tool}))?;
        params.set("arguments", arguments);
        if let Some(meta) = &self.meta {
            params.set("_meta", meta.clone());
        }
        let mut request = Json::of(&json!({"jsonrpc": "2.0", "method": CALL_TOOL}))?;
        request.set("params", params);

        let mut answer = self.ask(request, false)?;
        if let Some(failure) = failure_in(&answer) {
            return Err(Error::new(format_args!("`{tool}` answered {failure}")));
        }
        let is_complete = |result: &Json| result.text_at("resultType").is_none_or(|kind| kind == "complete");
        let result = answer.remove("result").filter(is_complete);
        result.ok_or_else(|| Error::new(format_args!("`{tool}` did not complete")))
    }

    fn ask(&self, request: Json, is_for_client: bool) -> Result<Json> {
        let (reply, answer) = mpsc::channel();
        _ = self.events.send(Event::Ask { request, is_for_client, reply });
        let line = answer.recv().map_err(|_| Error::new("the proxy is ending"))??;
        Json::parse(&line).map_err(|why| {
            Error::new(format_args!("the server's answer was withheld, since it is unclear: {why}"))
        })
    }
}

/// The protocol's error, or the result of a tool that failed.
pub fn failure_in(answer: &Json) -> Option<&Json> {
    let Some(result) = answer.get("result") else { return answer.get("error") };
    if result.get("isError")?.is_literal("true") { Some(result) } else { None }
}
