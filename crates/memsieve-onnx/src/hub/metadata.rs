//! What the hub says of a file before it is downloaded.

use ureq::http::StatusCode;

use super::cache::Absence;
use super::client::{Client, Reply};
use super::retry::Failure;
use super::{header, is_commit, is_hex};
use crate::Result;

pub(super) struct Metadata {
    /// The commit that the revision stands for.
    pub commit: Option<String>,
    pub presence: Presence,
}

pub(super) enum Presence {
    Present(Expected),
    Absent(Absence),
}

/// What a download must come to, as far as the hub says.
pub(super) struct Expected {
    pub bytes: Option<u64>,
    pub sha256: Option<String>,
}

pub(super) fn ask(client: &Client<'_>) -> Result<Metadata> {
    let mut retries = client.retries();
    loop {
        match ask_once(client) {
            Ok(metadata) => return Ok(metadata),
            Err(failure) => retries.wait_after(failure)?,
        }
    }
}

pub(super) fn ask_once(client: &Client<'_>) -> Result<Metadata, Failure> {
    let reply = client.head()?;
    let commit = header(reply.headers(), "x-repo-commit").filter(|commit| is_commit(commit));
    let lacks_entry = header(reply.headers(), "x-error-code") == Some("EntryNotFound");
    let presence = if reply.status() != StatusCode::NOT_FOUND {
        Presence::Present(Expected { bytes: size(&reply), sha256: sha256(&reply) })
    } else if lacks_entry && commit.is_some() {
        Presence::Absent(Absence::Confirmed)
    } else {
        Presence::Absent(Absence::Unconfirmed)
    };
    Ok(Metadata { commit: commit.map(str::to_owned), presence })
}

fn size(reply: &Reply) -> Option<u64> {
    of_file(reply, "x-linked-size", "content-length")?.parse().ok()
}

/// A large file's tag is its SHA-256. A small one has Git's shorter hash.
fn sha256(reply: &Reply) -> Option<String> {
    // A server that is no hub may have tags of another kind.
    let is_hub = ["x-repo-commit", "x-linked-etag"].iter().any(|name| reply.headers().contains_key(*name));
    let tag = of_file(reply, "x-linked-etag", "etag")?.trim_start_matches("W/").trim_matches('"');
    (is_hub && is_hex(tag, 64)).then(|| tag.to_ascii_lowercase())
}

/// A header that describes the file. In a redirect, the `plain` one describes the redirect itself.
fn of_file<'a>(reply: &'a Reply, linked: &str, plain: &str) -> Option<&'a str> {
    let linked = header(reply.headers(), linked);
    if reply.status().is_redirection() {
        return linked;
    }
    linked.or(header(reply.headers(), plain))
}
