//! Reads records from JSON Lines, a JSON array, CSV or plain lines. One bad record does not stop the rest.

mod call;
pub mod cases;
mod json;
pub mod labelled;
mod lines;
mod record;
mod table;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::mpsc;

use anyhow::{Context, Result, anyhow, bail};
use memsieve::{Call, Entry, Retrieval};

use self::lines::Lines;
pub use self::record::Record;
use crate::args::InputFormat;
use crate::output::preview;

/// A record that could not be used.
#[derive(Debug, PartialEq)]
pub struct BadLine {
    pub line: usize,
    pub message: String,
}

impl BadLine {
    pub fn new(line: usize, message: impl ToString) -> Self {
        Self { line, message: message.to_string() }
    }

    /// The error for a file that must be read whole.
    fn in_file(self, path: &Path) -> anyhow::Error {
        anyhow!("{}:{}: {}", path.display(), self.line, preview(&self.message, 300))
    }
}

type Records = Box<dyn Iterator<Item = Result<Record, BadLine>> + Send>;

/// An open input file.
pub struct Input {
    /// For messages.
    pub name: String,
    pub records: Records,
}

impl Input {
    /// Opens a file, or standard input for `-`. A record's text is in one of `text_fields`, if any are given.
    pub fn open(path: &Path, format: Option<InputFormat>, text_fields: &[&str]) -> Result<Self> {
        let (name, reader): (_, Box<dyn Read + Send>) = if path == "-" {
            ("standard input".to_owned(), Box::new(io::stdin()))
        } else if path.is_dir() {
            bail!("`{}` is a folder; give a file", path.display());
        } else {
            (
                path.display().to_string(),
                Box::new(File::open(path).with_context(|| format!("cannot read `{}`", path.display()))?),
            )
        };
        Ok(Self {
            name,
            records: records(Lines::new(reader), format.or_else(|| format_by_name(path)), text_fields),
        })
    }
}

/// The records in runs of those that have already arrived, so that nobody waits for a run to fill.
pub fn in_batches(records: Records) -> impl Iterator<Item = Vec<Result<Record, BadLine>>> {
    const MAX_RECORDS: usize = 256;
    /// The reader stops after a larger record until that is taken, and it ends its run.
    const SMALL_BYTES: usize = 32 << 10;
    let (sender, receiver) = mpsc::sync_channel(MAX_RECORDS);
    let send = move |record: Result<Record, BadLine>| {
        let is_large = record.as_ref().is_ok_and(|record| record.bytes() > SMALL_BYTES);
        let (untaken, taken) = is_large.then(mpsc::channel::<()>).unzip();
        sender.send((record, untaken)).is_ok() && taken.is_none_or(|taken| taken.recv().is_err())
    };
    let mut reader = Some(std::thread::spawn(move || records.into_iter().all(send)));
    std::iter::from_fn(move || {
        let Ok(first) = receiver.recv() else {
            // A reader that died must not pass for the end of the input.
            return reader.take()?.join().err().map(|panic| std::panic::resume_unwind(panic));
        };
        let arrived: Vec<_> = [first].into_iter().chain(receiver.try_iter()).take(MAX_RECORDS).collect();
        Some(arrived.into_iter().map(|(record, _untaken)| record).collect())
    })
}

pub fn format_by_name(path: &Path) -> Option<InputFormat> {
    match path.extension()?.to_str()?.to_lowercase().as_str() {
        "json" | "jsonl" | "ndjson" => Some(InputFormat::Jsonl),
        "csv" | "tsv" => Some(InputFormat::Csv),
        _ => None,
    }
}

fn records(mut lines: Lines, format: Option<InputFormat>, text_fields: &[&str]) -> Records {
    let text_fields: Vec<String> = text_fields.iter().map(|&name| name.to_owned()).collect();
    // Nothing is read until the first record is asked for, so that a pipe does not hold up the start.
    let open = move || -> Records {
        let opening = lines.peek_available();
        let first = opening.first().map_or("", String::as_str);
        let guess = if opening.iter().any(|line| json::is_record(line)) || json::opens_document(first) {
            InputFormat::Jsonl
        } else if table::is_header(first, &text_fields) {
            InputFormat::Csv
        } else {
            InputFormat::Lines
        };
        match format.unwrap_or(guess) {
            InputFormat::Jsonl if json::opens_document(first) => json::document(lines, text_fields),
            InputFormat::Jsonl => Box::new(lines.filled().map(move |line| json::line(&line?, &text_fields))),
            InputFormat::Csv => table::rows(lines, text_fields),
            InputFormat::Lines => Box::new(lines.filled().map(move |line| plain(line?, format.is_none()))),
        }
    };
    Box::new(std::iter::once_with(open).flatten())
}

fn plain(line: lines::Line, is_guess: bool) -> Result<Record, BadLine> {
    if is_guess && json::is_record(&line.text) {
        return Err(BadLine::new(
            line.number,
            "this is JSON, but the lines before it are not; choose with `--input-format`",
        ));
    }
    Ok(Record::of_text(line.number, line.text))
}

/// For the fuzzer: the entries, retrievals and calls that any choice of format finds in these bytes.
pub fn read_in_every_way(bytes: &[u8]) -> (Vec<Entry>, Vec<Retrieval>, Vec<Call>) {
    let read = |format, fields: &[&str]| {
        records(Lines::new(Box::new(io::Cursor::new(bytes.to_vec()))), format, fields).flatten()
    };
    let json = Some(InputFormat::Jsonl);
    let formats = [None, json, Some(InputFormat::Csv), Some(InputFormat::Lines)];
    let entries = formats.into_iter().flat_map(|format| read(format, &["text"])).flat_map(Record::into_entry);
    let retrievals = read(json, &["query"]).flat_map(|record| record.into_retrieval("text"));
    let calls = read(json, &[]).flat_map(Record::into_call);
    (entries.collect(), retrievals.map(|(retrieval, _)| retrieval).collect(), calls.collect())
}

#[cfg(test)]
mod tests;
