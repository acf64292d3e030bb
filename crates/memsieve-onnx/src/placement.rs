//! Logs where the nodes of a graph run. A provider leaves to the processor each node that it cannot run.
//!
//! The oldest runtime that we support tells this only in its own log, at the most verbose level.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ort::logging::LogLevel;
use ort::session::builder::SessionBuilder;

/// The function of ONNX Runtime that lists the nodes of each provider, under a heading that counts them.
const REPORTER: &str = "VerifyEachNodeIsAssignedToAnEp";

/// Logs how many nodes each provider got, and which are left to the processor, if anyone wants debug events.
pub(crate) fn log_if_wanted(builder: SessionBuilder) -> ort::Result<SessionBuilder> {
    if !tracing::enabled!(tracing::Level::DEBUG) {
        return Ok(builder);
    }
    let is_under_processor = AtomicBool::new(false);
    let pass_on = move |level: LogLevel, _category: &str, _id: &str, location: &str, line: &str| {
        if level != LogLevel::Verbose || !location.contains(REPORTER) {
            return;
        }
        let is_heading = line.contains(" placed on [");
        if is_heading {
            is_under_processor.store(line.contains("[CPUExecutionProvider]"), Ordering::Relaxed);
        }
        if is_heading || is_under_processor.load(Ordering::Relaxed) {
            tracing::debug!("{}", line.trim());
        }
    };
    Ok(builder.with_logger(Arc::new(pass_on))?.with_log_level(LogLevel::Verbose)?)
}
