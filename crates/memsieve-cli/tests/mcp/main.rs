//! `memsieve mcp`, with each test in the parts of both the client and the server.
#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic)]

mod deliveries;
mod failures;
mod protocol;
mod screening;
mod stage;
