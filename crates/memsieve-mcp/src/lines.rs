//! MCP's stdio framing: one message a line.

use std::io::{BufRead, BufReader, Read, Write};
use std::sync::mpsc::{self, Sender};
use std::thread;

use crate::{Error, Result};

const MAX_LINE_BYTES: u64 = 64 << 20;

/// Reads on a thread of its own. `on_line` gets each line that is not blank, and `None` at the end.
pub fn read(input: impl Read + Send + 'static, on_line: impl Fn(Option<Result<String>>) + Send + 'static) {
    thread::spawn(move || {
        let mut input = BufReader::new(input);
        loop {
            let mut line = Vec::new();
            if !matches!(input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line), Ok(1..)) {
                return on_line(None);
            }
            if line.len() as u64 == MAX_LINE_BYTES && !line.ends_with(b"\n") {
                on_line(Some(Err(Error::new("the line is over the limit of 64 MiB"))));
                _ = input.skip_until(b'\n');
            } else if !line.trim_ascii().is_empty() {
                on_line(Some(decoded(line)));
            }
        }
    });
}

fn decoded(line: Vec<u8>) -> Result<String> {
    let line = String::from_utf8(line).map_err(|_| Error::new("the line is not UTF-8"))?;
    // Some readers end a line at a carriage return, and would find a message that was never screened.
    // Between JSON's tokens a tab means the same, and inside a string both are errors.
    Ok(line.trim_end_matches(['\r', '\n']).replace('\r', "\t"))
}

/// Writes on a thread of its own, so that a server which does not read holds up nobody. Dropping the
/// sender closes the output.
pub fn writer(mut output: impl Write + Send + 'static) -> Sender<String> {
    let (sender, lines) = mpsc::channel::<String>();
    thread::spawn(move || lines.into_iter().try_for_each(|line| output.write_all((line + "\n").as_bytes())));
    sender
}
