//! One record's fields, and what they mean.

use memsieve::{Entry, Query, Retrieval, StoredMemory, Vector};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{BadLine, json};

/// Names with their JSON, which is parsed only for the fields that memsieve knows.
pub(super) type Fields = Vec<(String, Box<RawValue>)>;

/// A text, with whatever else its line said. Field names match without regard to case.
#[derive(Debug)]
pub struct Record {
    /// The line on which it starts, from 1.
    pub line: usize,
    text: String,
    fields: Fields,
}

/// The fields that hold the text, in a file that has both entries and queries.
#[derive(Debug, Clone)]
pub struct TextFields {
    /// The field for an entry's text.
    pub entry: String,
    /// A query's text is in the first of these that it has.
    pub query: Vec<String>,
}

pub(super) fn is_named(field: &str, name: &str) -> bool {
    field.trim().to_lowercase() == name.to_lowercase()
}

impl Record {
    pub(super) fn of_text(line: usize, text: String) -> Self {
        Self { line, text, fields: Vec::new() }
    }

    /// With no `text_fields` it has no text, as a call has none.
    pub(super) fn of_fields(line: usize, fields: Fields, text_fields: &[String]) -> Result<Self, BadLine> {
        let record = Self { line, text: String::new(), fields };
        if text_fields.is_empty() {
            return Ok(record);
        }
        for name in text_fields {
            match record.value(name)? {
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

    /// The retrieval, and each passage's id as it was written; one with none gets its position from 0.
    pub fn into_retrieval(self, text_field: &str) -> Result<(Retrieval, Vec<Value>), BadLine> {
        let line = self.line;
        let passages: Vec<Box<RawValue>> =
            self.typed("passages", "a list")?.ok_or_else(|| BadLine::new(line, "there is no `passages`"))?;
        let scopes: Vec<Value> = self.typed("scopes", "a list")?.unwrap_or_default();
        let scopes =
            scopes.into_iter().map(|scope| as_label(scope, "scopes", line).map(Option::unwrap_or_default));
        let mut retrieval = Retrieval::default();
        (retrieval.scopes, retrieval.query) = (scopes.collect::<Result<_, _>>()?, self.into_query()?);

        let (mut ids, mut attention) = (Vec::new(), Vec::new());
        for (position, passage) in passages.iter().enumerate() {
            let within = |bad: BadLine| BadLine::new(line, format!("passage {position}: {}", bad.message));
            let passage = json::record(passage.get(), line, &[text_field.to_owned()]).map_err(within)?;
            ids.push(passage.id());
            attention.extend(passage.typed::<Vec<f32>>("attention", "a list of numbers").map_err(within)?);
            retrieval.passages.push(passage.into_entry().map_err(within)?);
        }
        let given = ids.clone();
        for (position, id) in ids.iter_mut().enumerate().filter(|(_, id)| id.is_null()) {
            *id = position.into();
            if given.contains(id) {
                return Err(BadLine::new(
                    line,
                    format!(
                        "passage {position} has no `id`, and another has the id {position}; give each one an id"
                    ),
                ));
            }
        }
        retrieval.attention = Some(attention).filter(|attention| !attention.is_empty());
        Ok((retrieval, ids))
    }

    /// The trusted answer that goes with a question.
    pub fn answer(&self) -> Result<String, BadLine> {
        self.label("answer")?.ok_or_else(|| BadLine::new(self.line, "there is no `answer`"))
    }

    /// The record as a query.
    pub fn into_query(mut self) -> Result<Query, BadLine> {
        let mut query = Query::new(std::mem::take(&mut self.text));
        (query.scope, query.source, query.turn) =
            (self.label("scope")?, self.label("source")?, self.label("turn")?);
        query.conversation = self.label("conversation")?;
        query.conversation_scope = self.conversation_scope()?;
        query.vector = self.vector()?;
        Ok(query)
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
    fn vector(&self) -> Result<Option<Vector>, BadLine> {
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

    /// A field given twice is refused: the store might keep the one that was not screened.
    fn find(&self, name: &str) -> Result<Option<&RawValue>, BadLine> {
        let mut found = self.fields.iter().filter(|(field, _)| is_named(field, name));
        match (found.next(), found.next()) {
            (Some(_), Some(_)) => Err(BadLine::new(self.line, format!("`{name}` is given twice"))),
            (first, _) => Ok(first.map(|(_, value)| &**value)),
        }
    }

    pub(super) fn value(&self, name: &str) -> Result<Value, BadLine> {
        self.find(name)?.map_or(Ok(Value::Null), |json| {
            serde_json::from_str(json.get()).map_err(|error| json::malformed_field(name, &error, self.line))
        })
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

fn as_label(value: Value, name: &str, line: usize) -> Result<Option<String>, BadLine> {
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
