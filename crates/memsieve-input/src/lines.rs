//! Numbered lines of bounded length.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::BadLine;

/// Room for a text of 1 MiB in which JSON escapes every byte, and its metadata.
pub const MAX_LINE_BYTES: usize = 16 << 20;
/// A JSON array is read whole, and may be all on its first line.
pub const MAX_DOCUMENT_BYTES: usize = 256 << 20;

#[derive(Debug, Clone)]
pub struct Line {
    pub number: usize,
    pub text: String,
    /// What ended it, which a quoted CSV field must keep.
    pub ending: &'static str,
}

impl Line {
    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }
}

pub struct Lines {
    /// `None` after a failure to read.
    reader: Option<BufReader<Box<dyn Read + Send>>>,
    count: usize,
    ahead: VecDeque<Result<Line, BadLine>>,
    /// Whether the rest of a line that was too long is still to be passed over.
    is_skipping: bool,
}

impl Lines {
    pub fn new(reader: Box<dyn Read + Send>) -> Self {
        let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader);
        Self {
            reader: Some(BufReader::with_capacity(64 << 10, Box::new(decoded))),
            count: 0,
            ahead: VecDeque::new(),
            is_skipping: false,
        }
    }

    /// Without the blank lines.
    pub fn filled(self) -> impl Iterator<Item = Result<Line, BadLine>> {
        self.filter(|line| !line.as_ref().is_ok_and(Line::is_blank))
    }

    /// The first line that is not blank, and those after it that can be had without waiting.
    pub fn peek_available(&mut self) -> Vec<String> {
        while self.ahead.iter().all(|line| line.as_ref().is_ok_and(Line::is_blank)) {
            self.ahead.clear();
            if !self.read_ahead() {
                break;
            }
        }
        while self.reader.as_ref().is_some_and(|reader| reader.buffer().contains(&b'\n')) && self.read_ahead()
        {
        }
        self.ahead.iter().flatten().filter(|line| !line.is_blank()).map(|line| line.text.clone()).collect()
    }

    /// Puts lines back, to be read again next.
    pub fn unread(&mut self, lines: impl DoubleEndedIterator<Item = Result<Line, BadLine>>) {
        lines.rev().for_each(|line| self.ahead.push_front(line));
    }

    /// Reads up to the next line feed. Returns false at the end.
    fn read_ahead(&mut self) -> bool {
        let Some(reader) = &mut self.reader else { return false };
        let is_array = self.count == 0 && reader.fill_buf().is_ok_and(|start| start.starts_with(b"["));
        let (mut bytes, limit) = (Vec::new(), if is_array { MAX_DOCUMENT_BYTES } else { MAX_LINE_BYTES });
        let skipped = if std::mem::take(&mut self.is_skipping) { reader.skip_until(b'\n') } else { Ok(0) };
        match skipped.and_then(|_| reader.take(limit as u64 + 1).read_until(b'\n', &mut bytes)) {
            Ok(0) => return false,
            Ok(length) if length > limit && !bytes.ends_with(b"\n") => {
                self.is_skipping = true;
                self.push(Err(format!("the line is over the limit of {} MiB", limit >> 20)), "");
            }
            Ok(_) => self.split(&bytes),
            Err(error) => {
                self.reader = None;
                self.push(Err(format!("cannot read on: {error}")), "");
            }
        }
        true
    }

    fn split(&mut self, bytes: &[u8]) {
        let ending =
            ["\r\n", "\n", "\r"].into_iter().find(|ending| bytes.ends_with(ending.as_bytes())).unwrap_or("");
        // A lone CR ends a line, but within a JSON line that a line feed ends it is white space.
        let is_json_line = bytes.starts_with(b"{") && ending.ends_with('\n');
        let mut parts =
            bytes[..bytes.len() - ending.len()].split(|&byte| byte == b'\r' && !is_json_line).peekable();
        while let Some(part) = parts.next() {
            let text = str::from_utf8(part).ok().filter(|text| !text.contains('\0'));
            let text = text
                .map(String::from)
                .ok_or_else(|| "the line is not UTF-8 text; save the file as UTF-8".to_owned());
            self.push(text, if parts.peek().is_some() { "\r" } else { ending });
        }
    }

    fn push(&mut self, text: Result<String, String>, ending: &'static str) {
        self.count += 1;
        let number = self.count;
        self.ahead.push_back(
            text.map(|text| Line { number, text, ending }).map_err(|message| BadLine::new(number, message)),
        );
    }
}

impl Iterator for Lines {
    type Item = Result<Line, BadLine>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ahead.is_empty() {
            self.read_ahead();
        }
        self.ahead.pop_front()
    }
}
