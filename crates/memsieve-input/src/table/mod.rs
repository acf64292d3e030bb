//! CSV with a header row, separated by commas, semicolons, tabs or bars.
//!
//! The csv crate splits the rows. It would let one stray quote swallow the rows after it in
//! silence, so the lines of a row are gathered here.

mod header;

use serde_json::value::to_raw_value;

pub use self::header::{is_sure_header, opens_table};
use crate::error::Fault;
use crate::lines::{Line, Lines, MAX_LINE_BYTES};
use crate::record::is_named;
use crate::wanted::Wanted;
use crate::{BadLine, Record, Records};

struct Table {
    lines: Lines,
    delimiter: u8,
    columns: Vec<String>,
    wanted: Wanted,
    /// After a line that is no text, nobody can tell where the next row starts.
    is_lost: bool,
}

pub fn rows(mut lines: Lines, wanted: Wanted) -> Result<Records, BadLine> {
    let Some(header) = header::find(&mut lines, &wanted)? else { return Ok(Box::new(std::iter::empty())) };
    Ok(Box::new(Table {
        lines,
        delimiter: header.delimiter,
        columns: header.columns,
        wanted,
        is_lost: false,
    }))
}

fn split(row: &str, delimiter: u8) -> Vec<String> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).from_reader(row.as_bytes());
    reader
        .records()
        .flatten()
        .next()
        .map(|record| record.iter().map(String::from).collect())
        .unwrap_or_default()
}

/// Where a scan of a row stands.
#[derive(Clone, Copy, PartialEq)]
enum Scan {
    FieldStart,
    Plain,
    Quoted,
    /// After a quote inside quotes: the field's end, or half of an escaped quote.
    AfterQuote,
    Closed,
    Malformed,
}

impl Table {
    /// Adds a line to `row`, without the spaces that people type around delimiters.
    fn scan_line(&self, line: &str, mut state: Scan, row: &mut String) -> Scan {
        for character in line.chars() {
            let is_delimiter = character == char::from(self.delimiter);
            state = match (state, character) {
                (Scan::FieldStart | Scan::Closed, ' ') => continue,
                (Scan::AfterQuote, ' ') => {
                    state = Scan::Closed;
                    continue;
                }
                (Scan::Quoted, '"') => Scan::AfterQuote,
                (Scan::Quoted, _) | (Scan::FieldStart | Scan::AfterQuote, '"') => Scan::Quoted,
                _ if is_delimiter => Scan::FieldStart,
                (Scan::FieldStart | Scan::Plain, _) => Scan::Plain,
                _ => return Scan::Malformed,
            };
            row.push(character);
        }
        state
    }

    /// The row that begins at `first`. If its quotes are broken, the lines after `first` are read again.
    fn gather(&mut self, first: Line) -> Result<String, BadLine> {
        let (mut row, mut later, mut ending) = (String::new(), Vec::new(), first.ending);
        let mut state = self.scan_line(&first.text, Scan::FieldStart, &mut row);
        while state == Scan::Quoted && row.len() <= MAX_LINE_BYTES {
            let Some(next) = self.lines.next() else { break };
            if let Err(bad @ BadLine { fault: Fault::Encoding, .. }) = next {
                return Err(bad);
            }
            later.push(next);
            let Some(Ok(line)) = later.last() else { break };
            row.push_str(ending);
            (state, ending) = (self.scan_line(&line.text, state, &mut row), line.ending);
        }
        if matches!(state, Scan::Quoted | Scan::Malformed) {
            self.lines.unread(later.into_iter());
            return Err(BadLine::new(
                first.number,
                "a quoted field is not closed properly; write a quote inside one as \"\"",
            ));
        }
        Ok(row)
    }

    /// `None` for an empty row, or a repeat of the header.
    fn record(&mut self, first: Line) -> Result<Option<Record>, BadLine> {
        let line = first.number;
        let cells = split(&self.gather(first)?, self.delimiter);
        let filled = cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1);
        if filled == 0 || (cells.len() > 1 && cells == self.columns) {
            return Ok(None);
        }
        let named =
            self.columns.iter().rposition(|column| !column.trim().is_empty()).map_or(0, |last| last + 1);
        if filled > named {
            let message = format!(
                "there are {filled} fields for {named} columns; put a field that holds `{}` in quotes",
                char::from(self.delimiter)
            );
            return Err(BadLine::new(line, message));
        }
        let text_names = [&self.wanted.names(), self.wanted.other_names()].concat();
        let field = |(column, cell): (&String, String)| {
            let is_text = text_names.iter().any(|name| is_named(column, name));
            let value = match cell.trim() {
                _ if is_text => Some(cell.as_str()),
                // An empty cell gives no value. An empty `conversation_scope` would name the unscoped conversations.
                "" => None,
                label => Some(label),
            };
            Some((column.clone(), to_raw_value(&value).ok()?))
        };
        self.wanted.row(line, self.columns.iter().zip(cells).filter_map(field).collect()).map(Some)
    }
}

impl Iterator for Table {
    type Item = Result<Record, BadLine>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.is_lost {
            let line = self.lines.next()?;
            if let Some(item) = line.and_then(|line| self.record(line)).transpose() {
                self.is_lost = item.as_ref().is_err_and(|bad| bad.fault == Fault::Encoding);
                return Some(item);
            }
        }
        None
    }
}
