//! JSON: one record a line, or a document that spans lines.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::error::Category;
use serde_json::value::RawValue;

use super::lines::{Line, Lines, MAX_DOCUMENT_BYTES};
use super::record::Fields;
use super::{BadLine, Record, Records};

/// Whether a line looks like a record of JSON Lines, even a broken one.
pub fn is_record(line: &str) -> bool {
    line.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'))
}

/// Whether a first line starts an array of records, or a pretty-printed record.
pub fn opens_document(line: &str) -> bool {
    let is_json_so_far = || serde_json::from_str::<&RawValue>(line).err().is_none_or(|error| error.is_eof());
    let opens_array = |rest: &str| {
        is_record(rest)
            || (rest.trim().chars().next().is_none_or(|next| "{\"]".contains(next)) && is_json_so_far())
    };
    line.trim() == "{" || line.trim_start().strip_prefix('[').is_some_and(opens_array)
}

pub fn line(line: &Line, text_fields: &[String]) -> Result<Record, BadLine> {
    record(&line.text, line.number, text_fields)
}

/// The records of one or more arrays or objects.
pub fn document(lines: Lines, text_fields: Vec<String>) -> Records {
    let text = match whole(lines) {
        Ok(text) => text,
        Err(bad) => return Box::new([Err(bad)].into_iter()),
    };
    let mut records = Vec::new();
    let (mut counted_to, mut line) = (0, 1);
    for value in serde_json::Deserializer::from_str(&text).into_iter::<&RawValue>() {
        let items = match value {
            Ok(value) => serde_json::from_str::<Vec<&RawValue>>(value.get()).unwrap_or_else(|_| vec![value]),
            Err(error) => {
                records.push(Err(malformed(&error, 1)));
                break;
            }
        };
        for item in items {
            let start = item.get().as_ptr().addr() - text.as_ptr().addr();
            line += text[counted_to..start].matches('\n').count();
            counted_to = start;
            records.push(record(item.get(), line, &text_fields));
        }
    }
    Box::new(records.into_iter())
}

/// The text, with every line at its own number.
fn whole(lines: Lines) -> Result<String, BadLine> {
    let (mut text, mut number) = (String::new(), 1);
    for line in lines {
        let line = line?;
        text.extend(std::iter::repeat_n('\n', line.number - number));
        text.push_str(&line.text);
        number = line.number;
        if text.len() > MAX_DOCUMENT_BYTES {
            return Err(BadLine::new(
                number,
                "the JSON is over the limit of 256 MiB; use JSON Lines, which has none",
            ));
        }
    }
    Ok(text)
}

pub(super) fn record(json: &str, line: usize, text_fields: &[String]) -> Result<Record, BadLine> {
    match serde_json::from_str(json).map_err(|error| malformed(&error, line))? {
        Item::Text(text) => Ok(Record::of_text(line, text)),
        Item::Fields(fields) => Record::of_fields(line, fields, text_fields),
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

pub(super) fn malformed_field(name: &str, error: &serde_json::Error, line: usize) -> BadLine {
    match &*cause(error) {
        "recursion limit exceeded" => BadLine::new(line, format!("`{name}` is nested too deeply")),
        cause => BadLine::new(line, format!("`{name}` is not valid JSON: {cause}")),
    }
}

/// Unlike a `Value`, this keeps both of two fields with one name.
enum Item {
    Text(String),
    Fields(Fields),
}

impl<'de> Deserialize<'de> for Item {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ItemVisitor)
    }
}

struct ItemVisitor;

impl<'de> Visitor<'de> for ItemVisitor {
    type Value = Item;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or a string")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Item, E> {
        Ok(Item::Text(text.to_owned()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Item, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Item::Fields)
    }
}
