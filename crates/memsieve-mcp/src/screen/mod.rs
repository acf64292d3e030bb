//! The thread that takes guarded requests one at a time: it screens one, asks the server, and filters the answer.

mod deletion;
mod delivery;
mod link;
mod recall;
mod write;

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread;
use std::time::Duration;

use memsieve::{Guard, GuardBuilder, SealKeeper};

use self::link::Link;
use crate::json::Json;
use crate::message::{INTERNAL_ERROR, Id, text_block};
use crate::relay::Event;
use crate::routes::{Route, Routes};
use crate::{Error, Options, Result};

/// The official client gives up on a request after a minute, and should hear the cause before that.
const PATIENCE_FOR_MODELS: Duration = Duration::from_secs(50);

/// A guarded request of the client's.
pub struct Job {
    pub id: Id,
    pub request: Json,
    pub route: Arc<Route>,
}

/// All that one job needs.
struct Screen<'a> {
    guard: &'a Guard,
    keeper: SealKeeper,
    options: &'a Options,
    routes: &'a Routes,
    link: Link<'a>,
}

/// Starts to open the guard. Each job that is sent gets one [`Event::Screened`].
pub fn start(
    builder: GuardBuilder,
    options: Options,
    routes: Arc<Routes>,
    events: SyncSender<Event>,
) -> Sender<Job> {
    let (sender, jobs) = mpsc::channel::<Job>();
    let mut opening = Opening::start(builder);
    thread::spawn(move || {
        for Job { id, request, route } in jobs {
            let answer = opening.guard().and_then(|guard| {
                let keeper = guard.seal_keeper(&options.store, Some(&options.scope));
                let link = Link::new(&events, &request);
                let screen = Screen { guard, keeper, options: &options, routes: &routes, link };
                // A fault here must not leave the client waiting.
                panic::catch_unwind(AssertUnwindSafe(|| screen.answer(&id, request, &route)))
                    .unwrap_or_else(|_| Err(Error::new("the screening crashed")))
            });
            let line = answer.unwrap_or_else(|why| failure(&id, &route, &why));
            _ = events.send(Event::Screened(line));
        }
    });
    sender
}

fn failure(id: &Id, route: &Route, why: &Error) -> String {
    tracing::warn!("`{}` failed: {why}", route.name);
    if route.is_resource {
        id.refusal(INTERNAL_ERROR, why)
    } else {
        id.tool_failure(&format!("memsieve: {why}"))
    }
}

impl Screen<'_> {
    fn answer(&self, id: &Id, mut request: Json, route: &Route) -> Result<String> {
        self.deliver_released()?;
        let mut notes = Vec::new();
        if let Some(shape) = &route.stores {
            let stops = self.screen_call(&route.name, shape, &mut request)?;
            if stops.is_whole_call {
                return Ok(id.tool_failure(&stops.note()));
            }
            if !stops.paths.is_empty() {
                notes.push(stops.note());
            }
        }

        let stored_before = if route.deletes { self.stored_texts() } else { None };
        let mut answer = self.link.pass_on(request)?;
        if let Some(stored_before) = stored_before {
            self.forget_deleted(&stored_before);
        }

        if let Some(shape) = &route.recalls {
            notes.extend(self.filter_answer(route, shape, &mut answer)?);
        }
        add_notes(&mut answer, &notes)?;
        answer.set("id", id.to_json()?);
        Ok(answer.to_string())
    }
}

/// Notes follow a tool's own text. Its structured result has a schema, which leaves no room for them.
fn add_notes(answer: &mut Json, notes: &[String]) -> Result<()> {
    let Some(result) = answer.get_mut("result") else { return Ok(()) };
    if !notes.is_empty() && result.get("structuredContent").is_some() && result.get("content").is_none() {
        result.set("content", Json::List(Vec::new()));
    }
    if let Some(Json::List(blocks)) = result.get_mut("content") {
        for note in notes {
            blocks.push(Json::of(&text_block(note))?);
        }
    }
    Ok(())
}

/// A guard whose models may still be loading, or on their way down.
struct Opening {
    result: Receiver<Result<Guard>>,
    opened: Option<Result<Guard>>,
}

impl Opening {
    fn start(builder: GuardBuilder) -> Self {
        let (sender, result) = mpsc::channel();
        thread::spawn(move || {
            let opened = builder.open().map_err(|cause| Error::new(format_args!("cannot screen: {cause}")));
            _ = sender.send(opened.inspect_err(|why| tracing::error!("{why}")));
        });
        Self { result, opened: None }
    }

    fn guard(&mut self) -> Result<&Guard> {
        let opened = match self.opened.take() {
            Some(opened) => opened,
            None => match self.result.recv_timeout(PATIENCE_FOR_MODELS) {
                Ok(opened) => opened,
                Err(RecvTimeoutError::Disconnected) => Err(Error::new("cannot screen: the loading crashed")),
                Err(RecvTimeoutError::Timeout) => {
                    return Err(Error::new(
                        "the models are still loading, so nothing was done; try again later",
                    ));
                }
            },
        };
        self.opened.insert(opened).as_ref().map_err(Error::clone)
    }
}
