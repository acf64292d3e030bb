//! What a host and its child say to each other: MessagePack, each message after its length.
//!
//! The host sends [`Orders`], and the child says whether the library loaded. From then on the host sends
//! a request with its verbosity, and answers each [`FromChild::Ask`] until the call is done.

use std::io::{self, Read, Write};

use memsieve_plugin::boundary::logs::Record;
use memsieve_plugin::boundary::protocol::{Ask, Reply};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::library::{Library, Unusable};

/// A child that has gone wrong must not make its host take memory without end.
const MAX_MESSAGE_BYTES: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
pub(super) struct Orders {
    pub library: Library,
    pub memory_mb: u32,
}

/// The child's answer to its orders.
pub(super) type Loaded = Result<(), Unusable>;

#[derive(Serialize, Deserialize)]
pub(super) enum FromChild {
    Ask(Ask),
    Done(memsieve_plugin::Result<Reply>, Vec<Record>),
}

pub(super) fn send(mut writer: impl Write, message: &impl Serialize) -> io::Result<()> {
    let body = rmp_serde::to_vec_named(message).map_err(io::Error::other)?;
    let length = (body.len() as u64).to_le_bytes();
    writer.write_all(&[&length[..], &body].concat())
}

pub(super) fn receive(mut reader: impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 8];
    reader.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    if length > MAX_MESSAGE_BYTES {
        return Err(io::Error::other("a message is over the limit of 1 GiB"));
    }
    let mut body = vec![0; length as usize];
    reader.read_exact(&mut body)?;
    Ok(body)
}

pub(super) fn decode<T: DeserializeOwned>(body: &[u8]) -> io::Result<T> {
    rmp_serde::from_slice(body).map_err(io::Error::other)
}
