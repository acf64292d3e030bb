//! Carries `tracing` events out of a loaded library, which has its own copy of tracing's globals.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Write};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::subscriber::Interest;
use tracing::{Dispatch, Event, Level, Metadata, Subscriber, span};

/// The levels, from the quietest to the most verbose. A verbosity is a count of these.
const LEVELS: [Level; 5] = [Level::ERROR, Level::WARN, Level::INFO, Level::DEBUG, Level::TRACE];

#[derive(Serialize, Deserialize)]
pub struct Record {
    level: usize,
    message: String,
}

/// How many levels the host's subscriber wants.
pub fn verbosity() -> usize {
    LEVELS.iter().filter(|level| **level <= LevelFilter::current()).count()
}

/// Runs `work` in the plugin, and collects the events of this thread.
pub fn collect<T>(verbosity: usize, work: impl FnOnce() -> T) -> (T, Vec<Record>) {
    // Making a dispatcher takes longer than many detectors do, so there is one for all calls.
    static COLLECTOR: LazyLock<Dispatch> = LazyLock::new(|| Dispatch::new(Collector));
    // Calls may nest on one thread, so the outer call's state is put back afterwards.
    let outer_verbosity = VERBOSITY.replace(verbosity);
    let outer_records = RECORDS.take();
    let result = tracing::dispatcher::with_default(&COLLECTOR, work);
    VERBOSITY.set(outer_verbosity);
    let records = RECORDS.replace(outer_records);
    (result, records)
}

/// Emits in the host what the plugin collected.
pub fn replay(records: Vec<Record>) {
    for Record { level, message } in records {
        match level {
            0 => tracing::error!(target: "memsieve::plugin", "{message}"),
            1 => tracing::warn!(target: "memsieve::plugin", "{message}"),
            2 => tracing::info!(target: "memsieve::plugin", "{message}"),
            3 => tracing::debug!(target: "memsieve::plugin", "{message}"),
            _ => tracing::trace!(target: "memsieve::plugin", "{message}"),
        }
    }
}

struct Collector;

thread_local! {
    static VERBOSITY: Cell<usize> = const { Cell::new(0) };
    static RECORDS: RefCell<Vec<Record>> = const { RefCell::new(Vec::new()) };
}

/// The position of an event's level in `LEVELS`.
fn level_index(metadata: &Metadata<'_>) -> usize {
    LEVELS.iter().take_while(|level| *level != metadata.level()).count()
}

impl Subscriber for Collector {
    fn register_callsite(&self, _: &'static Metadata<'static>) -> Interest {
        Interest::sometimes()
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && level_index(metadata) < VERBOSITY.get()
    }

    fn event(&self, event: &Event<'_>) {
        let mut message = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            _ = match field.name() {
                "message" => write!(message, "{value:?}"),
                name => write!(message, " {name}={value:?}"),
            }
        });
        let record = Record { level: level_index(event.metadata()), message };
        RECORDS.with_borrow_mut(|records| records.push(record));
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}
