//! JSON that can be edited, and that every reader takes in the same way.
//!
//! `serde_json::Value` would round big numbers, and hide a repeated key whose other value a server may use.

use std::collections::HashSet;
use std::fmt;

use serde::de::{Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::{Error, Result};

const MAX_DEPTH: usize = 64;

#[derive(Debug, Clone)]
pub enum Json {
    Object(Vec<(String, Json)>),
    List(Vec<Json>),
    Text(String),
    /// A number, `true`, `false` or `null`, as it was written.
    Literal(Box<RawValue>),
}

impl Json {
    pub fn parse(text: &str) -> Result<Self> {
        Self::from_raw(serde_json::from_str(text)?, MAX_DEPTH)
    }

    pub fn of(value: &impl Serialize) -> Result<Self> {
        Self::parse(&serde_json::to_string(value)?)
    }

    fn from_raw(raw: &RawValue, depth_left: usize) -> Result<Self> {
        if depth_left == 0 {
            return Err(Error::new(format_args!("it is nested deeper than the limit of {MAX_DEPTH}")));
        }
        let child = |raw| Self::from_raw(raw, depth_left - 1);
        Ok(match raw.get().as_bytes().first() {
            Some(b'{') => {
                let fields = Fields::of(raw)?.0.into_iter().map(|(key, raw)| Ok((key, child(raw)?)));
                Self::Object(fields.collect::<Result<_>>()?)
            }
            Some(b'[') => {
                let items: Vec<&RawValue> = serde_json::from_str(raw.get())?;
                Self::List(items.into_iter().map(child).collect::<Result<_>>()?)
            }
            Some(b'"') => Self::Text(serde_json::from_str(raw.get())?),
            _ => Self::Literal(raw.to_owned()),
        })
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Object(fields) = self else { return None };
        fields.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        let Self::Object(fields) = self else { return None };
        fields.iter_mut().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// Adds or replaces a field of an object.
    pub fn set(&mut self, key: &str, value: Self) {
        if let Some(old) = self.get_mut(key) {
            *old = value;
        } else if let Self::Object(fields) = self {
            fields.push((key.to_owned(), value));
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Self> {
        let Self::Object(fields) = self else { return None };
        let position = fields.iter().position(|(name, _)| name == key)?;
        Some(fields.remove(position).1)
    }

    pub fn text_at(&self, key: &str) -> Option<&str> {
        if let Self::Text(text) = self.get(key)? { Some(text) } else { None }
    }

    pub fn is_literal(&self, literal: &str) -> bool {
        matches!(self, Self::Literal(raw) if raw.get() == literal)
    }

    /// Every text in it, but for keys.
    pub fn texts(&self) -> Vec<&str> {
        match self {
            Self::Object(fields) => fields.iter().flat_map(|(_, value)| value.texts()).collect(),
            Self::List(items) => items.iter().flat_map(Self::texts).collect(),
            Self::Text(text) => vec![text],
            Self::Literal(_) => Vec::new(),
        }
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Object(fields) => serializer.collect_map(fields.iter().map(|(key, value)| (key, value))),
            Self::List(items) => items.serialize(serializer),
            Self::Text(text) => text.serialize(serializer),
            Self::Literal(raw) => raw.serialize(serializer),
        }
    }
}

/// It prints on one line, or with `{:#}` on several.
impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text =
            if f.alternate() { serde_json::to_string_pretty(self) } else { serde_json::to_string(self) };
        f.write_str(&text.map_err(|_| fmt::Error)?)
    }
}

/// The fields of an object that repeats no key. Their values are not read.
pub struct Fields<'a>(Vec<(String, &'a RawValue)>);

impl<'a> Fields<'a> {
    pub fn of(raw: &'a RawValue) -> Result<Self> {
        Ok(serde_json::from_str(raw.get())?)
    }

    pub fn get(&self, key: &str) -> Option<&'a RawValue> {
        self.0.iter().find(|(name, _)| name == key).map(|(_, value)| *value)
    }

    pub fn text_at(&self, key: &str) -> Option<String> {
        serde_json::from_str(self.get(key)?.get()).ok()
    }
}

impl<'a> Deserialize<'a> for Fields<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(FieldsVisitor)
    }
}

struct FieldsVisitor;

impl<'a> Visitor<'a> for FieldsVisitor {
    type Value = Fields<'a>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut fields = Vec::new();
        let mut keys = HashSet::new();
        while let Some((key, value)) = map.next_entry::<String, &RawValue>()? {
            // The key is not named, since it may be poison itself.
            if !keys.insert(key.clone()) {
                return Err(A::Error::custom("an object has the same key twice"));
            }
            fields.push((key, value));
        }
        Ok(Fields(fields))
    }
}
