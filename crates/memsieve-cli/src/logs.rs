//! The host's `tracing` events, on stderr.

use std::{fmt, io};

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

use crate::args::{Cli, Command};
use crate::output::Escaped;

/// The service and `-v` write a log, with times. Otherwise a warning looks like the command's other messages.
pub fn install(cli: &Cli) {
    let level = match cli.verbose {
        0 => Level::WARN,
        1 => Level::INFO,
        2 => Level::DEBUG,
        _ => Level::TRACE,
    };
    let logger = tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_max_level(level)
        .with_target(false)
        .with_ansi(false);
    // A Python program that runs the command may have installed its own, which then stays.
    if cli.verbose > 0 || matches!(cli.command, Command::Serve(_)) {
        _ = logger.try_init();
    } else {
        _ = logger.event_format(Message).try_init();
    }
}

/// Formats an event as `warning: what happened`.
struct Message;

impl<S, F> FormatEvent<S, F> for Message
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    F: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, F>,
        mut out: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let label = if *event.metadata().level() == Level::ERROR { "error" } else { "warning" };
        let mut text = String::new();
        context.format_fields(Writer::new(&mut text), event)?;
        writeln!(out, "{label}: {}", Escaped(&text))
    }
}
