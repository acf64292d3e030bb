//! CSV with a header row, separated by commas, semicolons, tabs or bars.
//!
//! The csv crate splits the rows. It would let one stray quote swallow the rows after it in
//! silence, so the lines of a row are gathered here.

use serde_json::value::to_raw_value;

use super::lines::{Line, Lines, MAX_LINE_BYTES};
use super::record::is_named;
use super::{BadLine, Record, Records};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// For a table of one column, whose rows may hold any of the others unquoted. No line has it.
const NO_DELIMITER: u8 = 0;
/// How far down the header may be, below titles.
const HEADER_SEARCH_LINES: usize = 20;

struct Table {
    lines: Lines,
    delimiter: u8,
    columns: Vec<String>,
    text_fields: Vec<String>,
}

/// Whether a first line is surely a header, and not a plain entry.
pub fn is_header(line: &str, text_fields: &[String]) -> bool {
    let is_ours = |column: &String| {
        ["id", "origin", "scope", "source", "turn", "seal", "conversation"]
            .iter()
            .any(|name| is_named(column, name))
    };
    header(line, text_fields).is_some_and(|(_, columns)| columns.iter().any(is_ours))
}

pub fn rows(mut lines: Lines, text_fields: Vec<String>) -> Records {
    let mut first_filled = None;
    for line in lines.by_ref().take(HEADER_SEARCH_LINES) {
        let line = match line {
            Ok(line) => line,
            Err(bad) => return Box::new([Err(bad)].into_iter()),
        };
        if let Some((delimiter, columns)) = header(&line.text, &text_fields) {
            return Box::new(Table { lines, delimiter, columns, text_fields });
        }
        first_filled = first_filled.or((!line.is_blank()).then_some(line.number));
    }
    let message = format!(
        "no header row has a column `{}`; add one, or give its name with `--text-field` or `--query-field`",
        text_fields.join("` or `")
    );
    Box::new(first_filled.map(|line| Err(BadLine::new(line, message))).into_iter())
}

fn header(line: &str, text_fields: &[String]) -> Option<(u8, Vec<String>)> {
    let has_text = |columns: &[String]| {
        columns.iter().any(|column| text_fields.iter().any(|name| is_named(column, name)))
    };
    let (delimiter, columns) = DELIMITERS
        .into_iter()
        .map(|delimiter| (delimiter, split(line, delimiter)))
        .filter(|(_, columns)| has_text(columns))
        .max_by_key(|(_, columns)| columns.len())?;
    Some((if columns.len() == 1 { NO_DELIMITER } else { delimiter }, columns))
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
        let field = |(column, cell): (&String, String)| {
            let is_text = self.text_fields.iter().any(|name| is_named(column, name));
            let value = match cell.trim() {
                _ if is_text => Some(cell.as_str()),
                // An empty cell gives no value. An empty `conversation_scope` would name the unscoped conversations.
                "" => None,
                label => Some(label),
            };
            Some((column.clone(), to_raw_value(&value).ok()?))
        };
        Record::of_fields(line, self.columns.iter().zip(cells).filter_map(field).collect(), &self.text_fields)
            .map(Some)
    }
}

impl Iterator for Table {
    type Item = Result<Record, BadLine>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let line = self.lines.next()?;
            if let Some(item) = line.and_then(|line| self.record(line)).transpose() {
                return Some(item);
            }
        }
    }
}
