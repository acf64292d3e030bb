//! A stdio proxy in front of an MCP memory server. It screens the tools that store, filters those that
//! recall, and relays all else byte for byte.
//!
//! It does not use the official SDK, `rmcp`, whose transport decodes each message into its own types. Those
//! have no batches and no id beyond 64 bits, and drop unknown fields and some notifications. A proxy needs
//! only JSON-RPC's envelope and a few fields, so it reads those and keeps the line.

mod json;
mod lines;
mod message;
mod reference;
mod relay;
mod routes;
mod screen;
mod server;
mod shape;

use std::ffi::OsString;
use std::time::Duration;

use memsieve::{GuardBuilder, Origin, Sealing};
use sha2::{Digest, Sha256};

/// How the proxy is run.
pub struct Options {
    /// The server's program and its arguments.
    pub command: Vec<OsString>,
    /// The name under which the state keeps the store's seals and released entries.
    pub store: String,
    /// The scope of its memories.
    pub scope: String,
    /// What writes are trusted as.
    pub origin: Origin,
    /// Which of the memories that were stored without the proxy get a seal.
    pub sealing: Sealing,
    /// How long the server may take over a request.
    pub timeout: Duration,
    /// Whether the state is in a database, whose password the server must then not inherit.
    pub has_database: bool,
}

/// Why a request, or the whole proxy, could not go on. The words are fit to show to a client.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    fn new(message: impl std::fmt::Display) -> Self {
        Self(message.to_string())
    }
}

impl From<memsieve::Error> for Error {
    fn from(error: memsieve::Error) -> Self {
        Self::new(error)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::new(error)
    }
}

/// Starts the server, and relays between it and this process's stdin and stdout until either side ends.
///
/// The guard is opened meanwhile, so only a guarded request waits for its models.
pub fn run(builder: GuardBuilder, options: Options) -> Result<()> {
    relay::run(builder, options)
}

/// A name for the store of a server that is started in this way.
///
/// Two stores must not share one, or a released entry could reach the wrong store.
pub fn store_name(command: &[OsString]) -> String {
    let file = std::env::var_os(reference::FILE_VARIABLE).unwrap_or_default();
    let parts = command.iter().chain([&file]).map(|part| part.as_encoded_bytes());
    format!("memory-{}", &digest(parts)[..8])
}

/// A hexadecimal digest of parts that have no zero byte.
fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    hex::encode(Sha256::digest(Vec::from_iter(parts).join(&0)))
}
