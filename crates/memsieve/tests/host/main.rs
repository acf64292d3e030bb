//! The host, through its public API. One binary, since each would link the whole runtime.
#![allow(clippy::unwrap_used, clippy::panic)]

mod adoption;
mod architecture;
mod attribution;
mod authors;
mod batches;
mod calibration;
mod calls;
mod challenges;
mod changes;
mod conversations;
#[cfg(feature = "postgres")]
mod copying;
mod delivery;
mod detection;
mod disguises;
mod earlier_seals;
mod forgetting;
mod forgetting_safely;
mod formats;
mod held;
mod helpdesk;
mod history;
#[cfg(unix)]
mod isolation;
mod kept_seals;
mod operating;
mod plugins;
mod policies;
mod probes;
mod quotas;
mod reads;
mod reload;
mod remembering;
mod reviews;
mod seals;
mod secrets;
mod support;
mod tainted;
mod talk;
mod trust;
mod vectors;
mod writes;
