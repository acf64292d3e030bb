//! Evaluations with small detectors whose every finding can be worked out by hand.
#![allow(clippy::unwrap_used)]

mod adaptive;
mod conversations;
mod figures;
mod proposal;
mod simulation;
mod support;
