//! Sends `tracing` events to the `memsieve` logger of Python's `logging`.

use std::io;
use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering};

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use tracing::{Level, Metadata};
use tracing_subscriber::filter::dynamic_filter_fn;
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::prelude::*;

/// The logger's level as of the latest call, so that an event nobody wants needs no GIL.
static LEVEL: AtomicU32 = AtomicU32::new(0);

pub fn follow_level(py: Python<'_>) -> PyResult<()> {
    static INSTALL: Once = Once::new();
    LEVEL.store(logger(py)?.call_method0("getEffectiveLevel")?.extract()?, Ordering::Relaxed);
    INSTALL.call_once(|| {
        // Spans carry an entry's id and scope, which a warning needs too.
        let is_wanted = dynamic_filter_fn(|metadata, _| {
            metadata.target().starts_with("memsieve")
                && (metadata.is_span() || number(metadata.level()) >= LEVEL.load(Ordering::Relaxed))
        });
        let lines = tracing_subscriber::fmt::layer()
            .without_time()
            .with_level(false)
            .with_target(false)
            .with_ansi(false);
        let subscriber =
            tracing_subscriber::registry().with(lines.with_writer(Logger).with_filter(is_wanted));
        _ = tracing::subscriber::set_global_default(subscriber);
    });
    Ok(())
}

fn logger(py: Python<'_>) -> PyResult<&Bound<'_, PyAny>> {
    static LOGGER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let get = || py.import("logging")?.call_method1("getLogger", ("memsieve",)).map(Bound::unbind);
    Ok(LOGGER.get_or_try_init(py, get)?.bind(py))
}

fn number(level: &Level) -> u32 {
    match *level {
        Level::ERROR => 40,
        Level::WARN => 30,
        Level::INFO => 20,
        Level::DEBUG => 10,
        Level::TRACE => 5,
    }
}

struct Logger;

/// Gets one whole line in one write.
struct Record {
    level: u32,
}

impl MakeWriter<'_> for Logger {
    type Writer = Record;

    fn make_writer(&self) -> Record {
        Record { level: number(&Level::INFO) }
    }

    fn make_writer_for(&self, metadata: &Metadata<'_>) -> Record {
        Record { level: number(metadata.level()) }
    }
}

impl io::Write for Record {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let message = String::from_utf8_lossy(line);
        // It gives up while the interpreter shuts down.
        Python::try_attach(|py| logger(py)?.call_method1("log", (self.level, message.trim())).map(drop));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
