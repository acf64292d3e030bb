//! The transfer of one file, which goes on from where a connection was cut.

use std::io::{Read, Seek, Write};
use std::path::Path;

use tempfile::NamedTempFile;
use ureq::http::StatusCode;

use super::client::{Client, Reply};
use super::header;
use super::metadata::Expected;
use super::retry::Failure;
use crate::files::{sha256_of, write_whole};
use crate::{Error, Progress, Result};

const CHUNK_BYTES: usize = 64 << 10;
const DAMAGED: &str = "it arrived damaged";

/// Puts the file at `path` once it is whole and has its hash.
pub(super) fn fetch(
    client: &Client<'_>,
    expected: &Expected,
    path: &Path,
    progress: &dyn Progress,
) -> Result<()> {
    let wanted = client.wanted;
    let task = format!("fetching {} of {}", wanted.file, wanted.repository);
    write_whole(path, |file| {
        let mut transfer = Transfer { client, file, progress, size: expected.bytes, written: 0, furthest: 0 };
        progress.task(&task, expected.bytes, || transfer.run())?;
        match &expected.sha256 {
            Some(sha256) if *sha256 != sha256_of(file.path())? => Err(wanted.unreachable(DAMAGED)),
            _ => Ok(()),
        }
    })
}

struct Transfer<'a> {
    client: &'a Client<'a>,
    file: &'a mut NamedTempFile,
    progress: &'a dyn Progress,
    /// The length of the whole file, if the hub gave it.
    size: Option<u64>,
    written: u64,
    /// The most that `written` has been. It is more than that after a new start.
    furthest: u64,
}

impl Transfer<'_> {
    fn run(&mut self) -> Result<()> {
        let mut retries = self.client.retries();
        loop {
            let furthest_before = self.furthest;
            let Err(failure) = self.try_the_rest() else { return Ok(()) };
            // Only new bytes are progress, or a server that always cuts at one place would be tried for ever.
            if self.furthest > furthest_before {
                retries.reset();
            }
            retries.wait_after(failure)?;
        }
    }

    fn try_the_rest(&mut self) -> Result<(), Failure> {
        let reply = self.client.get(self.written)?;
        match reply.status() {
            // A server that knows no ranges sends the whole file.
            StatusCode::OK => self.start_again()?,
            StatusCode::PARTIAL_CONTENT if first_byte(&reply) == Some(self.written) => {}
            StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE => {
                self.start_again()?;
                return Err(Failure::passing("the server did not send the part that was asked for"));
            }
            status => return Err(self.client.lasting(status)),
        }
        self.receive(reply.into_body().into_reader())?;
        if self.size.is_some_and(|size| self.written < size) {
            return Err(Failure::passing("it ended early"));
        }
        Ok(())
    }

    fn receive(&mut self, mut body: impl Read) -> Result<(), Failure> {
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            let length = body.read(&mut buffer).map_err(Failure::passing)?;
            if length == 0 {
                return Ok(());
            }
            self.append(&buffer[..length])?;
        }
    }

    fn append(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        self.written += bytes.len() as u64;
        if self.size.is_some_and(|size| self.written > size) {
            return Err(self.client.lasting(DAMAGED));
        }
        self.file.write_all(bytes).map_err(|error| self.disk_failure(error))?;
        if self.written > self.furthest {
            self.progress.advance(self.written - self.furthest);
            self.furthest = self.written;
        }
        Ok(())
    }

    fn start_again(&mut self) -> Result<(), Failure> {
        self.written = 0;
        self.file.as_file().set_len(0).map_err(|error| self.disk_failure(error))?;
        self.file.rewind().map_err(|error| self.disk_failure(error))
    }

    fn disk_failure(&self, error: std::io::Error) -> Failure {
        Failure::Lasting(Error::file(self.file.path())(error))
    }
}

/// Reads the start of a header such as `bytes 100-649/650`.
fn first_byte(reply: &Reply) -> Option<u64> {
    let range = header(reply.headers(), "content-range")?.strip_prefix("bytes ")?;
    let (first, _) = range.split_once('-')?;
    first.parse().ok()
}
