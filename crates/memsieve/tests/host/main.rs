//! The host, through its public API. One binary, since each would link the whole runtime.
#![allow(clippy::unwrap_used, clippy::panic)]

mod adoption;
mod batches;
mod calibration;
mod challenges;
mod delivery;
mod detection;
mod formats;
mod held;
mod helpdesk;
mod history;
#[cfg(unix)]
mod isolation;
mod operating;
mod plugins;
mod policies;
mod probes;
mod reads;
mod reload;
mod seals;
mod support;
mod vectors;
mod writes;
