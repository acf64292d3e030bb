//! Finds a table's header, which may be below some titles, and with it the delimiter.

use super::split;
use crate::BadLine;
use crate::lines::{Line, Lines};
use crate::record::is_named;
use crate::wanted::Wanted;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// For a table of one column, whose rows may hold any of the others unquoted. No line has it.
const NO_DELIMITER: u8 = 0;
/// How far down the header may be.
const SEARCH_LINES: usize = 20;
const LABEL_COLUMNS: [&str; 7] = ["id", "origin", "scope", "source", "turn", "seal", "conversation"];

pub struct Header {
    pub delimiter: u8,
    pub columns: Vec<String>,
}

/// Whether a line is surely a header, and not a plain entry.
pub fn is_sure_header(line: &str, wanted: &Wanted) -> bool {
    header_in(line, wanted).is_some_and(|header| has_any(&header.columns, &LABEL_COLUMNS))
}

/// Whether the first line names columns, known or not, and the second has a cell for each.
pub fn opens_table(lines: &[&str]) -> bool {
    let [first, second, ..] = lines else { return false };
    DELIMITERS.into_iter().any(|delimiter| {
        let columns = split(first, delimiter);
        // A quoted cell may go on in the next line, and hide the cells after it.
        let has_cells = split(second, delimiter).len() == columns.len() || second.contains('"');
        are_names(&columns) && has_cells
    })
}

/// Reads up to the header. An empty file has none.
pub fn find(lines: &mut Lines, wanted: &Wanted) -> Result<Option<Header>, BadLine> {
    let mut above: Vec<Line> = Vec::new();
    for line in lines.take(SEARCH_LINES) {
        let line = line?;
        if let Some(header) = header_in(&line.text, wanted) {
            // Below the real header, this is a row that happens to have a cell such as `text`.
            return match above.iter().find(|earlier| is_header_of(earlier, &header)) {
                Some(earlier) => Err(no_text_column(earlier, wanted)),
                None => Ok(Some(header)),
            };
        }
        if !line.is_blank() {
            above.push(line);
        }
    }
    above.first().map_or(Ok(None), |first| Err(no_text_column(first, wanted)))
}

fn no_text_column(line: &Line, wanted: &Wanted) -> BadLine {
    let message = format!(
        "no header row has a column `{}`; add one, or give its name with `--text-field` or `--query-field`",
        wanted.names().join("` or `")
    );
    BadLine::new(line.number, message)
}

fn header_in(line: &str, wanted: &Wanted) -> Option<Header> {
    // Alone on its line, a word such as `Memory` is rather a title.
    let has_text = |columns: &[String]| {
        has_any(columns, &wanted.names())
            || (filled(columns).count() > 1 && has_any(columns, wanted.other_names()))
    };
    let (delimiter, columns) = DELIMITERS
        .into_iter()
        .map(|delimiter| (delimiter, split(line, delimiter)))
        .filter(|(_, columns)| has_text(columns))
        .max_by_key(|(_, columns)| columns.len())?;
    Some(Header { delimiter: if columns.len() == 1 { NO_DELIMITER } else { delimiter }, columns })
}

fn is_header_of(earlier: &Line, supposed: &Header) -> bool {
    let columns = split(&earlier.text, supposed.delimiter);
    let is_sure = has_any(&supposed.columns, &LABEL_COLUMNS) && are_names(&supposed.columns);
    !is_sure && columns.len() == supposed.columns.len() && are_names(&columns)
}

/// Whether these cells read as the names of columns, and not as a sentence with commas.
fn are_names(cells: &[String]) -> bool {
    let is_name = |cell: &String| {
        cell.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && cell.chars().all(|character| character.is_alphanumeric() || "_-.".contains(character))
            && !cell.ends_with('.')
    };
    let is_short = |cell: &String| cell.split_whitespace().count() <= 3;
    let has_label = has_any(cells, &LABEL_COLUMNS);
    filled(cells).count() > 1 && filled(cells).all(|cell| is_name(cell) || (has_label && is_short(cell)))
}

fn filled(cells: &[String]) -> impl Iterator<Item = &String> {
    cells.iter().filter(|cell| !cell.trim().is_empty())
}

fn has_any(columns: &[String], names: &[&str]) -> bool {
    columns.iter().any(|column| names.iter().any(|name| is_named(column, name)))
}
