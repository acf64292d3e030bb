//! A piece of JSON that knows its line, and is parsed only as far as it is looked into.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{malformed, malformed_field};
use crate::record::field_named;
use crate::{BadLine, Record};

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub json: &'a RawValue,
    /// The line on which it starts.
    pub line: usize,
}

pub struct Object<'a> {
    pub line: usize,
    pub fields: Vec<(String, Node<'a>)>,
}

impl<'a> Node<'a> {
    pub fn parse(json: &'a str, line: usize) -> Result<Self, BadLine> {
        let json = serde_json::from_str(json).map_err(|error| malformed(&error, line))?;
        Ok(Self { json, line })
    }

    /// Takes values that were borrowed from `text`, in their order.
    pub fn within(text: &str, mut line: usize, values: Vec<&'a RawValue>) -> Vec<Self> {
        let mut counted_to = 0;
        let mut nodes = Vec::new();
        for json in values {
            let start = json.get().as_ptr().addr() - text.as_ptr().addr();
            line += text[counted_to..start].matches('\n').count();
            counted_to = start;
            nodes.push(Self { json, line });
        }
        nodes
    }

    pub fn is_null(self) -> bool {
        self.json.get() == "null"
    }

    pub fn is_list(self) -> bool {
        self.json.get().starts_with('[')
    }

    pub fn is_object(self) -> bool {
        self.json.get().starts_with('{')
    }

    /// `None` unless it is a list.
    pub fn items(self) -> Option<Vec<Self>> {
        let items = serde_json::from_str(self.json.get()).ok()?;
        Some(Self::within(self.json.get(), self.line, items))
    }

    pub fn object(self) -> Result<Object<'a>, BadLine> {
        let Pairs(pairs) =
            serde_json::from_str(self.json.get()).map_err(|error| malformed(&error, self.line))?;
        let (names, values): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        let fields = names.into_iter().zip(Self::within(self.json.get(), self.line, values)).collect();
        Ok(Object { line: self.line, fields })
    }

    /// `name` is for the message.
    pub fn text(self, name: &str) -> Result<String, BadLine> {
        if !self.json.get().starts_with('"') {
            return Err(BadLine::new(self.line, format!("`{name}` must be a string")));
        }
        serde_json::from_str(self.json.get()).map_err(|error| malformed_field(name, &error, self.line))
    }

    /// A string, or an object with its text in one of `text_fields`.
    pub fn record(self, text_fields: &[String]) -> Result<Record, BadLine> {
        if self.json.get().starts_with('"') {
            return Ok(Record::of_text(self.line, self.text("text")?));
        }
        self.object()?.to_record().with_text_in(text_fields)
    }
}

impl<'a> Object<'a> {
    /// A null counts as missing.
    pub fn get(&self, name: &str) -> Result<Option<Node<'a>>, BadLine> {
        Ok(field_named(&self.fields, name, self.line)?.copied().filter(|value| !value.is_null()))
    }

    /// A field that is given twice counts, so that reading it gives the error.
    pub fn has(&self, name: &str) -> bool {
        !matches!(self.get(name), Ok(None))
    }

    pub fn required(&self, name: &str) -> Result<Node<'a>, BadLine> {
        self.get(name)?.ok_or_else(|| BadLine::new(self.line, format!("there is no `{name}`")))
    }

    pub fn text(&self, name: &str) -> Result<String, BadLine> {
        self.required(name)?.text(name)
    }

    /// A missing list is empty.
    pub fn list(&self, name: &str) -> Result<Vec<Node<'a>>, BadLine> {
        let Some(value) = self.get(name)? else { return Ok(Vec::new()) };
        value.items().ok_or_else(|| BadLine::new(value.line, format!("`{name}` must be a list")))
    }

    /// A record with these fields, and no text yet.
    pub fn to_record(&self) -> Record {
        let fields = self.fields.iter().map(|(name, value)| (name.clone(), value.json.to_owned()));
        Record::of_fields(self.line, fields.collect())
    }
}

/// Unlike a map, this keeps both of two fields with one name.
struct Pairs<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Pairs<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(PairsVisitor)
    }
}

struct PairsVisitor;

impl<'de> Visitor<'de> for PairsVisitor {
    type Value = Pairs<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Pairs<'de>, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Pairs)
    }
}
