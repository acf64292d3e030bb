//! Opens a file, and hands it to the reader of its format.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use memsieve::{Call, Entry, Retrieval};

use crate::lines::{self, Lines};
use crate::{BadLine, Error, Record, Result, json, table};

/// How a file is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// JSON Lines, or a JSON document.
    Jsonl,
    /// A table with a header row.
    Csv,
    /// One text a line.
    Lines,
}

impl std::str::FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "jsonl" | "json" => Ok(Self::Jsonl),
            "csv" => Ok(Self::Csv),
            "lines" => Ok(Self::Lines),
            _ => Err(format!("unknown format `{name}`: use jsonl, csv or lines")),
        }
    }
}

/// A file's records, in order.
pub type Records = Box<dyn Iterator<Item = Result<Record, BadLine>> + Send>;

/// An open input file.
pub struct Input {
    /// For messages.
    pub name: String,
    /// Nothing is read until the first is asked for.
    pub records: Records,
}

impl Input {
    /// Opens a file, or standard input for `-`. A record's text is in one of `text_fields`, if any are given.
    pub fn open(path: &Path, format: Option<Format>, text_fields: &[&str]) -> Result<Self> {
        let (name, reader): (_, Box<dyn Read + Send>) = if path == "-" {
            ("standard input".to_owned(), Box::new(io::stdin()))
        } else if path.is_dir() {
            return Err(Error::Folder(path.to_owned()));
        } else {
            (
                path.display().to_string(),
                Box::new(File::open(path).map_err(|cause| Error::unreadable(path, cause))?),
            )
        };
        Ok(Self {
            name,
            records: records(Lines::new(reader), format.or_else(|| format_by_name(path)), text_fields),
        })
    }
}

/// The format that a file's name stands for, if any.
pub fn format_by_name(path: &Path) -> Option<Format> {
    match path.extension()?.to_str()?.to_lowercase().as_str() {
        "json" | "jsonl" | "ndjson" => Some(Format::Jsonl),
        "csv" | "tsv" => Some(Format::Csv),
        _ => None,
    }
}

pub(crate) fn records(mut lines: Lines, format: Option<Format>, text_fields: &[&str]) -> Records {
    let text_fields: Vec<String> = text_fields.iter().map(|&name| name.to_owned()).collect();
    // Nothing is read until the first record is asked for, so that a pipe does not hold up the start.
    let open = move || -> Records {
        let opening = lines.peek_available();
        let first = opening.first().map_or("", String::as_str);
        let guess = if opening.iter().any(|line| json::is_record(line)) || json::opens_document(first) {
            Format::Jsonl
        } else if table::is_header(first, &text_fields) {
            Format::Csv
        } else {
            Format::Lines
        };
        match format.unwrap_or(guess) {
            Format::Jsonl if json::opens_document(first) => json::document(lines, text_fields),
            Format::Jsonl => Box::new(lines.filled().map(move |line| json::line(&line?, &text_fields))),
            Format::Csv => table::rows(lines, text_fields),
            Format::Lines => Box::new(lines.filled().map(move |line| plain(line?, format.is_none()))),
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
    let json = Some(Format::Jsonl);
    let formats = [None, json, Some(Format::Csv), Some(Format::Lines)];
    let entries = formats.into_iter().flat_map(|format| read(format, &["text"])).flat_map(Record::into_entry);
    let retrievals = read(json, &["query"]).flat_map(|record| record.into_retrieval("text"));
    let calls = read(json, &[]).flat_map(Record::into_call);
    (entries.collect(), retrievals.map(|(retrieval, _)| retrieval).collect(), calls.collect())
}
