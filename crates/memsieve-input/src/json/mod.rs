//! JSON: one record a line, or a document that spans lines.

mod node;

use serde_json::error::Category;
use serde_json::value::RawValue;

pub use self::node::{Node, Object};
use crate::lines::{Line, Lines};
use crate::wanted::Wanted;
use crate::{BadLine, Record, Records, exports};

/// Whether a line looks like a record of JSON Lines, even a broken one.
pub fn is_record(line: &str) -> bool {
    line.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'))
}

/// Whether a first line starts an array of records, or a pretty-printed object.
pub fn opens_document(line: &str) -> bool {
    let line = line.trim();
    let Some(rest) = line.strip_prefix('[') else { return line == "{" };
    let may_hold_records = rest.trim().chars().next().is_none_or(|next| "{[\"]".contains(next));
    is_record(rest) || (may_hold_records && (is_whole(line) || is_unfinished(line)))
}

/// Whether JSON with these first lines has values that span lines.
pub fn is_document(opening: &[Line]) -> Result<bool, BadLine> {
    let [first, later @ ..] = opening else { return Ok(false) };
    if opens_document(&first.text) {
        return Ok(true);
    }
    if is_whole(&first.text) {
        return Ok(false);
    }
    if is_record(&first.text) && is_unfinished(&first.text) {
        // In JSON Lines a record may be cut short, but then the next line starts another.
        let opens_list = first.text.trim_end().ends_with(['[', '{']);
        return Ok(opens_list || later.first().is_some_and(|next| !next.text.starts_with('{')));
    }
    // Line by line, the strings inside the document would pass for records.
    match later.iter().find(|line| matches!(line.text.trim(), "{" | "[")) {
        Some(start) => {
            Err(BadLine::new(start.number, "this starts JSON, but the lines before it are not; remove them"))
        }
        None => Ok(false),
    }
}

fn is_whole(json: &str) -> bool {
    serde_json::from_str::<&RawValue>(json).is_ok()
}

/// Whether it is good JSON as far as it goes, and breaks off between two values.
fn is_unfinished(json: &str) -> bool {
    serde_json::from_str::<&RawValue>(&format!("{json}\n")).is_err_and(|error| error.is_eof())
}

pub fn line(line: &Line, text_fields: &[String]) -> Result<Record, BadLine> {
    record(&line.text, line.number, text_fields)
}

pub fn record(json: &str, line: usize, text_fields: &[String]) -> Result<Record, BadLine> {
    Node::parse(json, line)?.record(text_fields)
}

/// The records of a file that has one value a line.
pub fn each_line(lines: Lines, wanted: Wanted) -> Records {
    let read = move |line: Line| Ok(records_in(Node::parse(&line.text, line.number)?, &wanted));
    Box::new(lines.filled().flat_map(move |line| line.and_then(&read).unwrap_or_else(|bad| vec![Err(bad)])))
}

/// The records of one or more arrays or objects.
pub fn document(lines: Lines, wanted: &Wanted) -> Result<Records, BadLine> {
    let text = lines.into_text(|_| "\n")?;
    let text = text.trim_end();
    let mut values = Vec::new();
    let mut syntax_error = None;
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        match value {
            Ok(value) => values.push(value),
            Err(error) => {
                syntax_error = Some(malformed(&error, 1));
                break;
            }
        }
    }
    let mut records = Vec::new();
    for value in Node::within(text, 1, values) {
        let items = value.items().map_or_else(|| vec![value], exports::without_page_offset);
        records.extend(items.into_iter().flat_map(|item| records_in(item, wanted)));
    }
    records.extend(syntax_error.map(Err));
    Ok(Box::new(records.into_iter()))
}

fn records_in(value: Node, wanted: &Wanted) -> Vec<Result<Record, BadLine>> {
    match wanted {
        Wanted::Fields(names) => vec![value.record(names)],
        Wanted::Entries { text_field } => exports::entries(value, text_field.as_deref()),
    }
}

/// serde's message without its position.
fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).to_owned()
}

fn malformed(error: &serde_json::Error, first_line: usize) -> BadLine {
    let message = match error.classify() {
        Category::Data => "a record must be a JSON object or a string".to_owned(),
        Category::Eof => "not valid JSON: it ends too soon".to_owned(),
        _ => format!("not valid JSON: {} at column {}", cause(error), error.column()),
    };
    BadLine::new(first_line + error.line().saturating_sub(1), message)
}

pub fn malformed_field(name: &str, error: &serde_json::Error, line: usize) -> BadLine {
    match &*cause(error) {
        "recursion limit exceeded" => BadLine::new(line, format!("`{name}` is nested too deeply")),
        cause => BadLine::new(line, format!("`{name}` is not valid JSON: {cause}")),
    }
}
