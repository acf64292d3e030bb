//! Settles a text's format, and hands it to the reader of that.

use std::io::Read;

use crate::format::guess;
use crate::lines::{Line, Lines};
use crate::wanted::Wanted;
use crate::{BadLine, Format, Record, Records, json, markdown, places, table};

/// The format of a file on disk is told from at least this many lines, however they arrive.
const OPENING_LINES: usize = 20;

/// How to read one file.
pub struct Reader {
    /// With none, the first lines decide.
    pub format: Option<Format>,
    pub wanted: Wanted,
    /// The file's name in ids and sources. Standard input has none.
    pub file: Option<String>,
    /// Whether its next line may be long in coming.
    pub is_pipe: bool,
    /// The first line that is no text, if the whole file could be looked at beforehand.
    pub undecodable: Option<BadLine>,
}

impl Reader {
    pub fn of_stream(format: Option<Format>, wanted: Wanted) -> Self {
        Self { format, wanted, file: None, is_pipe: true, undecodable: None }
    }

    /// Fails if no record of it can be trusted to be whole.
    pub fn records(self, bytes: Box<dyn Read + Send>) -> Result<Records, BadLine> {
        let mut lines = Lines::new(bytes);
        if !self.is_pipe {
            lines.wait_for(OPENING_LINES);
        }
        let opening = lines.peek_available();
        let format = self.format.map_or_else(|| guess(&opening, &self.wanted), Ok)?;
        self.check_encoding(format, &lines)?;
        let is_guess = self.format.is_none();
        match format {
            Format::Jsonl if json::is_document(&opening)? => json::document(lines, &self.wanted),
            Format::Jsonl => Ok(json::each_line(lines, self.wanted)),
            Format::Csv => table::rows(lines, self.wanted),
            Format::Markdown => blocks(lines, self.file),
            Format::Lines => Ok(Box::new(lines.filled().map(move |line| plain(line?, is_guess)))),
        }
    }

    /// A line of JSON shows by itself that it is a whole record. Other lines may be pieces of what is unreadable.
    fn check_encoding(&self, format: Format, lines: &Lines) -> Result<(), BadLine> {
        if format == Format::Jsonl {
            return Ok(());
        }
        // A program that pipes plain lines, and says so, gets one answer for each.
        let ahead = if self.format == Some(Format::Lines) { None } else { lines.undecodable_ahead() };
        self.undecodable.clone().or(ahead).map_or(Ok(()), Err)
    }
}

/// The records of what `open` opens. It is called only when the first is asked for, so that a pipe does not
/// hold up the start, and the files of a folder are not all open at once.
pub fn lazily(open: impl FnOnce() -> Result<Records, BadLine> + Send + 'static) -> Records {
    let records = move || open().unwrap_or_else(|bad| Box::new(std::iter::once(Err(bad))));
    Box::new(std::iter::once_with(records).flatten())
}

fn blocks(lines: Lines, file: Option<String>) -> Result<Records, BadLine> {
    let source = lines.into_text(|_| "\n")?;
    let blocks = markdown::blocks(&source).into_iter();
    let records: Records = Box::new(blocks.map(|block| Ok(Record::of_text(block.line, block.text))));
    Ok(places::placed(records, file.unwrap_or_else(|| "stdin".to_owned())))
}

fn plain(line: Line, is_guess: bool) -> Result<Record, BadLine> {
    if is_guess && json::is_record(&line.text) {
        let message = "this is JSON, but the lines before it are not; choose with `--input-format`";
        return Err(BadLine::new(line.number, message));
    }
    Ok(Record::of_text(line.number, line.text))
}
