//! One record's fields, and what they mean.

use memsieve::{Entry, StoredMemory, Vector};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};

use crate::error::Fault;
use crate::{BadLine, json};

/// Names with their JSON, which is parsed only for the fields that memsieve knows.
pub(super) type Fields = Vec<(String, Box<RawValue>)>;

/// A text, with whatever else its line said. Field names match without regard to case.
#[derive(Debug)]
pub struct Record {
    /// The line on which it starts, from 1.
    pub line: usize,
    pub(super) text: String,
    fields: Fields,
}

pub(super) fn is_named(field: &str, name: &str) -> bool {
    let field = field.trim();
    if field.is_ascii() && name.is_ascii() {
        return field.eq_ignore_ascii_case(name);
    }
    field.to_lowercase() == name.to_lowercase()
}

/// A field given twice is refused: the store might keep the one that was not screened.
pub(super) fn field_named<'a, T>(
    fields: &'a [(String, T)],
    name: &str,
    line: usize,
) -> Result<Option<&'a T>, BadLine> {
    let mut found = fields.iter().filter(|(field, _)| is_named(field, name));
    match (found.next(), found.next()) {
        (Some(_), Some(_)) => Err(BadLine::new(line, format!("`{name}` is given twice"))),
        (first, _) => Ok(first.map(|(_, value)| value)),
    }
}

impl Record {
    pub(super) fn of_text(line: usize, text: String) -> Self {
        Self { line, text, fields: Vec::new() }
    }

    /// It has no text yet.
    pub(super) fn of_fields(line: usize, fields: Fields) -> Self {
        Self { line, text: String::new(), fields }
    }

    /// Takes the text from the first of these fields that it has. With none it has no text, as a call has none.
    pub(super) fn with_text_in(self, text_fields: &[impl AsRef<str>]) -> Result<Self, BadLine> {
        let names: Vec<&str> = text_fields.iter().map(AsRef::as_ref).collect();
        if names.is_empty() {
            return Ok(self);
        }
        for name in &names {
            match self.value(name)? {
                Value::Null => {}
                Value::String(text) => return Ok(Self { text, ..self }),
                _ => return Err(BadLine::new(self.line, format!("`{name}` must be a string"))),
            }
        }
        let wanted = names.join("` or `");
        let message = format!(
            "there is no `{wanted}`; if the text has another name, give it with `--text-field` or `--query-field`"
        );
        Err(BadLine::of(Fault::Shape, self.line, message))
    }

    pub(super) fn field_names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|(name, _)| name.as_str())
    }

    pub(super) fn values(&self) -> Result<Map<String, Value>, BadLine> {
        self.fields.iter().map(|(name, json)| Ok((name.clone(), self.parsed(name, json)?))).collect()
    }

    /// Gives it a field, unless it has a value of its own there. A bad value stays, so that it is reported.
    pub(super) fn fill(&mut self, name: &str, value: impl Serialize) {
        if self.label(name) == Ok(None) {
            self.fields.retain(|(field, _)| !is_named(field, name));
            self.fields.extend(to_raw_value(&value).ok().map(|json| (name.to_owned(), json)));
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.text.len()
            + self.fields.iter().map(|(name, value)| name.len() + value.get().len()).sum::<usize>()
    }

    /// The id as it was written, so that a number is answered with a number.
    pub fn id(&self) -> Value {
        self.value("id")
            .ok()
            .filter(|id| id.is_number() || id.as_str().is_some_and(|id| !id.is_empty()))
            .unwrap_or_default()
    }

    /// The record as an entry.
    pub fn into_entry(mut self) -> Result<Entry, BadLine> {
        let mut entry = Entry::new(std::mem::take(&mut self.text)).metadata(self.value("metadata")?);
        (entry.id, entry.seal) = (self.label("id")?, self.label("seal")?);
        (entry.scope, entry.source, entry.turn) =
            (self.label("scope")?, self.label("source")?, self.label("turn")?);
        entry.conversation = self.label("conversation")?;
        entry.conversation_scope = self.conversation_scope()?;
        entry.replaces = self.stored_memory("replaces")?;
        entry.context = self.typed("context", "a string")?;
        entry.vector = self.vector()?;
        if let Some(origin) = self.label("origin")? {
            entry.origin = origin.parse().map_err(|message| BadLine::new(self.line, message))?;
        }
        Ok(entry)
    }

    /// Unlike other labels it may be empty, which stands for no scope.
    pub(super) fn conversation_scope(&self) -> Result<Option<String>, BadLine> {
        match self.value("conversation_scope")? {
            Value::String(scope) => Ok(Some(scope)),
            other => as_label(other, "conversation_scope", self.line),
        }
    }

    /// A bare string is refused: with no seal the memory would count as outside, and have no protection.
    pub(super) fn stored_memory(&self, name: &str) -> Result<Option<StoredMemory>, BadLine> {
        let Some(json) = self.typed::<Box<RawValue>>(name, "JSON")? else { return Ok(None) };
        let read = || {
            let memory = json::record(json.get(), self.line, &[]).ok()?;
            let text: String = memory.typed("text", "a string").ok()??;
            Some(StoredMemory::new(text, memory.label("seal").ok()?))
        };
        let message = format!("`{name}` must be an object with the `text` and `seal` of a stored memory");
        read().map(Some).ok_or_else(|| BadLine::new(self.line, message))
    }

    /// Exports often have a `vector` that is not meant for memsieve, so it counts only beside a `space`.
    pub(super) fn vector(&self) -> Result<Option<Vector>, BadLine> {
        let Some(space) = self.label("space")?.filter(|_| !matches!(self.find("vector"), Ok(None))) else {
            return Ok(None);
        };
        let values = match self.value("vector")? {
            // A CSV cell holds the list as text.
            Value::String(cell) => serde_json::from_str::<Vec<f32>>(&cell),
            other => serde_json::from_value(other),
        };
        let values = values.map_err(|_| BadLine::new(self.line, "`vector` must be a list of numbers"))?;
        Ok(Some(Vector::new(space, values)))
    }

    fn find(&self, name: &str) -> Result<Option<&RawValue>, BadLine> {
        Ok(field_named(&self.fields, name, self.line)?.map(|json| &**json))
    }

    pub(super) fn value(&self, name: &str) -> Result<Value, BadLine> {
        self.find(name)?.map_or(Ok(Value::Null), |json| self.parsed(name, json))
    }

    fn parsed(&self, name: &str, json: &RawValue) -> Result<Value, BadLine> {
        serde_json::from_str(json.get()).map_err(|error| json::malformed_field(name, &error, self.line))
    }

    pub(super) fn typed<T: DeserializeOwned>(&self, name: &str, kind: &str) -> Result<Option<T>, BadLine> {
        self.find(name)?.map_or(Ok(None), |json| {
            serde_json::from_str(json.get())
                .map_err(|_| BadLine::new(self.line, format!("`{name}` must be {kind}")))
        })
    }

    pub(super) fn label(&self, name: &str) -> Result<Option<String>, BadLine> {
        as_label(self.value(name)?, name, self.line)
    }
}

pub(super) fn as_label(value: Value, name: &str, line: usize) -> Result<Option<String>, BadLine> {
    match value {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text).filter(|text| !text.is_empty())),
        // Past this size a float drops digits, and two tenants could become one.
        Value::Number(number)
            if number.is_f64() && number.as_f64().is_some_and(|float| float.abs() >= 1e15) =>
        {
            Err(BadLine::new(line, format!("`{name}` is too large for a number; put it in quotes")))
        }
        Value::Number(number) => Ok(Some(number.to_string())),
        _ => Err(BadLine::new(line, format!("`{name}` must be a string or a number"))),
    }
}
