//! One record's fields, and what they mean.

use memsieve::{Entry, Query};
use serde_json::Value;

use super::BadLine;

/// A text, with whatever else its line said. Field names match without regard to case.
#[derive(Debug, PartialEq)]
pub struct Record {
    pub line: usize,
    text: String,
    fields: Vec<(String, Value)>,
}

pub(super) fn is_named(field: &str, name: &str) -> bool {
    field.trim().to_lowercase() == name.to_lowercase()
}

impl Record {
    pub(super) fn of_text(line: usize, text: String) -> Self {
        Self { line, text, fields: Vec::new() }
    }

    pub(super) fn of_fields(
        line: usize,
        fields: Vec<(String, Value)>,
        text_fields: &[String],
    ) -> Result<Self, BadLine> {
        let mut record = Self { line, text: String::new(), fields };
        for name in text_fields {
            match record.take(name)? {
                Value::Null => {}
                Value::String(text) => return Ok(Self { text, ..record }),
                _ => return Err(BadLine::new(line, format!("`{name}` must be a string"))),
            }
        }
        let wanted = text_fields.join("` or `");
        Err(BadLine::new(
            line,
            format!(
                "there is no `{wanted}`; if the text has another name, give it with `--text-field` or `--query-field`"
            ),
        ))
    }

    /// The id as it was written, so that a number is answered with a number.
    pub fn id(&self) -> Value {
        let id = self.fields.iter().find(|(field, _)| is_named(field, "id")).map(|(_, id)| id);
        id.filter(|id| id.is_number() || id.as_str().is_some_and(|id| !id.is_empty()))
            .cloned()
            .unwrap_or_default()
    }

    pub fn into_entry(mut self) -> Result<Entry, BadLine> {
        let mut entry = Entry::new(std::mem::take(&mut self.text)).metadata(self.take("metadata")?);
        (entry.id, entry.seal) = (self.label("id")?, self.label("seal")?);
        (entry.scope, entry.source, entry.turn) =
            (self.label("scope")?, self.label("source")?, self.label("turn")?);
        if let Some(origin) = self.label("origin")? {
            entry.origin = origin.parse().map_err(|message| BadLine::new(self.line, message))?;
        }
        Ok(entry)
    }

    pub fn into_query(mut self) -> Result<Query, BadLine> {
        let mut query = Query::new(std::mem::take(&mut self.text));
        (query.scope, query.source, query.turn) =
            (self.label("scope")?, self.label("source")?, self.label("turn")?);
        Ok(query)
    }

    /// A field given twice is refused: the store might keep the one that was not screened.
    fn take(&mut self, name: &str) -> Result<Value, BadLine> {
        let mut found = self.fields.iter_mut().filter(|(field, _)| is_named(field, name));
        match (found.next(), found.next()) {
            (Some(_), Some(_)) => Err(BadLine::new(self.line, format!("`{name}` is given twice"))),
            (first, _) => Ok(first.map(|(_, value)| value.take()).unwrap_or_default()),
        }
    }

    fn label(&mut self, name: &str) -> Result<Option<String>, BadLine> {
        match self.take(name)? {
            Value::Null => Ok(None),
            Value::String(text) => Ok(Some(text).filter(|text| !text.is_empty())),
            Value::Number(number) => Ok(Some(number.to_string())),
            _ => Err(BadLine::new(self.line, format!("`{name}` must be a string or a number"))),
        }
    }
}
