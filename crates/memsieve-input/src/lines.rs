//! Numbered lines of bounded length.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::BadLine;
use crate::error::Fault;

/// Room for a text of 1 MiB in which JSON escapes every byte, and its metadata.
pub const MAX_LINE_BYTES: usize = 16 << 20;
/// Markdown and a JSON document are read whole, and the latter may be all on its first line.
const MAX_DOCUMENT_BYTES: usize = 256 << 20;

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

    /// Reads until so many lines are there to be peeked at, which on a pipe may mean a wait.
    pub fn wait_for(&mut self, count: usize) {
        while self.ahead.len() < count && self.read_ahead() {}
    }

    /// The first line that is not blank, and those after it that can be had without waiting, up to a bad one.
    pub fn peek_available(&mut self) -> Vec<Line> {
        while self.ahead.iter().all(|line| line.as_ref().is_ok_and(Line::is_blank)) {
            self.ahead.clear();
            if !self.read_ahead() {
                break;
            }
        }
        while self.reader.as_ref().is_some_and(|reader| reader.buffer().contains(&b'\n')) && self.read_ahead()
        {
        }
        let good = self.ahead.iter().map_while(|line| line.as_ref().ok());
        good.cloned().chain(self.unfinished_line()).filter(|line| !line.is_blank()).collect()
    }

    /// What has arrived of the line after those that were peeked at. A file's last line may have no ending.
    fn unfinished_line(&self) -> Option<Line> {
        if self.is_skipping || self.ahead.iter().any(Result::is_err) {
            return None;
        }
        let text = self.reader.as_ref()?.buffer().utf8_chunks().next()?.valid().to_owned();
        Some(Line { number: self.count + 1, text, ending: "" })
    }

    /// The first line that is no text, among those that were peeked at.
    pub fn undecodable_ahead(&self) -> Option<BadLine> {
        self.ahead
            .iter()
            .filter_map(|line| line.as_ref().err())
            .find(|bad| bad.fault == Fault::Encoding)
            .cloned()
    }

    /// All of the text, with every line at its own number. `ending` says what is to end each.
    pub fn into_text(self, ending: fn(&Line) -> &'static str) -> Result<String, BadLine> {
        let mut text = String::new();
        let mut next_number = 1;
        for line in self {
            let line = line?;
            // A peek drops the blank lines at the start.
            text.extend(std::iter::repeat_n('\n', line.number - next_number));
            text.push_str(&line.text);
            text.push_str(ending(&line));
            next_number = line.number + 1;
            if text.len() > MAX_DOCUMENT_BYTES {
                let message = "the file is over the limit of 256 MiB; use JSON Lines, which has none";
                return Err(BadLine::new(line.number, message));
            }
        }
        Ok(text)
    }

    /// Puts lines back, to be read again next.
    pub fn unread(&mut self, lines: impl DoubleEndedIterator<Item = Result<Line, BadLine>>) {
        lines.rev().for_each(|line| self.ahead.push_front(line));
    }

    /// Reads up to the next line feed. Returns false at the end.
    fn read_ahead(&mut self) -> bool {
        let Some(reader) = &mut self.reader else { return false };
        let may_be_document = self.count == 0 && matches!(reader.fill_buf(), Ok([b'[' | b'{', ..]));
        let limit = if may_be_document { MAX_DOCUMENT_BYTES } else { MAX_LINE_BYTES };
        let mut bytes = Vec::new();
        let skipped = if std::mem::take(&mut self.is_skipping) { reader.skip_until(b'\n') } else { Ok(0) };
        match skipped.and_then(|_| reader.take(limit as u64 + 1).read_until(b'\n', &mut bytes)) {
            Ok(0) => return false,
            Ok(length) if length > limit && !bytes.ends_with(b"\n") => {
                self.is_skipping = true;
                self.push_bad(Fault::Record, format!("the line is over the limit of {} MiB", limit >> 20));
            }
            Ok(_) => self.split(&bytes),
            Err(error) => {
                self.reader = None;
                self.push_bad(Fault::Record, format!("cannot read on: {error}"));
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
            match as_text(part) {
                Ok(text) => self.push(text, if parts.peek().is_some() { "\r" } else { ending }),
                Err(message) => self.push_bad(Fault::Encoding, message),
            }
        }
    }

    fn push(&mut self, text: &str, ending: &'static str) {
        self.count += 1;
        self.ahead.push_back(Ok(Line { number: self.count, text: text.to_owned(), ending }));
    }

    fn push_bad(&mut self, fault: Fault, message: impl ToString) {
        self.count += 1;
        self.ahead.push_back(Err(BadLine::of(fault, self.count, message)));
    }
}

fn as_text(line: &[u8]) -> Result<&str, &'static str> {
    if line.contains(&0) {
        return Err("the line has a zero byte, so the file is binary, or UTF-16 with no byte-order mark");
    }
    str::from_utf8(line).map_err(|_| "the line is not UTF-8 text; save the file as UTF-8")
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
