//! Finds the memories in a JSON value, and takes some of them out.
//!
//! A memory is an item of a list, or the whole value. Its text is that of its named fields, joined by
//! spaces, so that an order which is spread over a relation's three fields is screened whole.

use std::collections::HashSet;

use memsieve::mcp::{FieldPath, Step};

use crate::json::Json;
use crate::{Error, Result};

/// A policy's paths, as a tree.
#[derive(Debug, Default)]
pub struct Shape {
    pub takes_text: bool,
    fields: Vec<(String, Shape)>,
    items: Option<Box<Shape>>,
}

#[derive(Debug, Clone, Default)]
pub struct Memory {
    pub text: String,
    /// The position of each field and item on the way to it. It is empty for the whole value.
    pub place: Vec<usize>,
    /// The same in words, such as `entities[0]`. It has no text from the value.
    pub path: String,
}

impl Memory {
    /// Whether it is the other memory, or a part of that.
    pub fn is_within(&self, other: &Self) -> bool {
        self.place.starts_with(&other.place)
    }
}

impl Shape {
    /// It is `None` if there are no paths.
    pub fn of(paths: &[FieldPath]) -> Option<Self> {
        if paths.is_empty() {
            return None;
        }
        let mut root = Self::default();
        for path in paths {
            path.steps().iter().fold(&mut root, Self::child).takes_text = true;
        }
        Some(root)
    }

    fn child(&mut self, step: &Step) -> &mut Self {
        let Step::Field(name) = step else { return self.items.get_or_insert_default() };
        let known = self.fields.iter().position(|(known, _)| known == name);
        let position = known.unwrap_or(self.fields.len());
        if known.is_none() {
            self.fields.push((name.clone(), Self::default()));
        }
        &mut self.fields[position].1
    }

    /// The memories that are not blank, each before its parts. It is an error if the value has another shape.
    pub fn memories(&self, value: &Json) -> Result<Vec<Memory>> {
        let mut search = Search { memories: vec![Memory::default()], place: Vec::new() };
        search.visit(self, value, "", 0)?;
        search.memories.retain(|memory| !memory.text.trim().is_empty());
        Ok(search.memories)
    }
}

struct Search {
    memories: Vec<Memory>,
    place: Vec<usize>,
}

impl Search {
    /// `owner` is the position in `memories` of the one that a text here belongs to.
    fn visit(&mut self, shape: &Shape, value: &Json, path: &str, owner: usize) -> Result<()> {
        match (value, &shape.items) {
            (Json::Text(text), _) if shape.takes_text => {
                let joined = &mut self.memories[owner].text;
                joined.extend([if joined.is_empty() { "" } else { " " }, text]);
                Ok(())
            }
            (Json::List(items), Some(item_shape)) => self.visit_items(item_shape, items, path),
            (Json::Object(fields), _) if !shape.fields.is_empty() => {
                self.visit_fields(shape, fields, path, owner)
            }
            _ if value.is_literal("null") => Ok(()),
            _ => Err(mismatch(shape, path)),
        }
    }

    fn visit_items(&mut self, shape: &Shape, items: &[Json], path: &str) -> Result<()> {
        for (position, item) in items.iter().enumerate() {
            let path = format!("{path}[{position}]");
            self.place.push(position);
            self.memories.push(Memory { text: String::new(), place: self.place.clone(), path: path.clone() });
            self.visit(shape, item, &path, self.memories.len() - 1)?;
            self.place.pop();
        }
        Ok(())
    }

    fn visit_fields(
        &mut self,
        shape: &Shape,
        fields: &[(String, Json)],
        path: &str,
        owner: usize,
    ) -> Result<()> {
        let mut has_named_field = false;
        for (name, field_shape) in &shape.fields {
            for (position, (key, value)) in fields.iter().enumerate() {
                if !is_same_key(key, name) {
                    continue;
                }
                has_named_field = true;
                let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
                self.place.push(position);
                self.visit(field_shape, value, &path, owner)?;
                self.place.pop();
            }
        }
        // Otherwise a misspelt path would find nothing, and let everything through.
        if has_named_field { Ok(()) } else { Err(mismatch(shape, path)) }
    }
}

/// Some servers ignore the case of a key, and would store a `Text` in place of the screened `text`.
fn is_same_key(key: &str, name: &str) -> bool {
    let folded = |key: &str| key.to_uppercase().to_lowercase();
    if key.is_ascii() && name.is_ascii() {
        key.eq_ignore_ascii_case(name)
    } else {
        folded(key) == folded(name)
    }
}

fn mismatch(shape: &Shape, path: &str) -> Error {
    let mut expected = Vec::new();
    if shape.takes_text {
        expected.push("text".to_owned());
    }
    if shape.items.is_some() {
        expected.push("a list".to_owned());
    }
    expected.extend(shape.fields.iter().map(|(name, _)| format!("an object with `{name}`")));
    let subject = if path.is_empty() { "it".to_owned() } else { format!("`{path}`") };
    Error::new(format_args!("{subject} should be {}", expected.join(" or ")))
}

/// The value without these memories, or `None` if one of them is the whole value.
pub fn without<'a>(mut value: Json, unwanted: impl IntoIterator<Item = &'a Memory>) -> Option<Json> {
    let places: HashSet<&[usize]> = unwanted.into_iter().map(|memory| &memory.place[..]).collect();
    let mut places = Vec::from_iter(places);
    // The last one goes first, so that no removal moves an item that is still to be removed.
    places.sort_unstable();
    for place in places.into_iter().rev() {
        let (&position, way) = place.split_last()?;
        if let Json::List(items) = way.iter().try_fold(&mut value, part_at)? {
            items.remove(position);
        }
    }
    Some(value)
}

fn part_at<'a>(value: &'a mut Json, &position: &usize) -> Option<&'a mut Json> {
    match value {
        Json::Object(fields) => fields.get_mut(position).map(|(_, value)| value),
        Json::List(items) => items.get_mut(position),
        Json::Text(_) | Json::Literal(_) => None,
    }
}

/// A copy in which each list on the way to a place has only the item that leads there.
pub fn narrowed(value: &Json, place: &[usize]) -> Json {
    match (value, place) {
        (Json::List(items), [position, rest @ ..]) => Json::List(vec![narrowed(&items[*position], rest)]),
        (Json::Object(fields), [on_the_way, rest @ ..]) => {
            let copy = |(position, (key, value)): (usize, &(String, Json))| {
                (key.clone(), if position == *on_the_way { narrowed(value, rest) } else { value.clone() })
            };
            Json::Object(fields.iter().enumerate().map(copy).collect())
        }
        _ => value.clone(),
    }
}
