//! One stored memory: which of its fields is the text, and what else of it counts.

use serde_json::{Map, Value};

use super::labels::{fill_sealed_scope, mem0_scope, stored_seal};
use crate::error::Fault;
use crate::json::{Node, Object};
use crate::record::is_named;
use crate::{BadLine, Record};

/// A row with no `text` may have it under one of these names.
pub const OTHER_TEXT_FIELDS: [&str; 4] = ["page_content", "pageContent", "memory", "content"];
const PAYLOAD_TEXT_FIELDS: [&str; 7] =
    ["data", "page_content", "pageContent", "text", "document", "memory", "content"];

/// A row of our own form, a document of LangChain or a memory of Mem0. Its own labels come before the store's.
pub fn row(record: Record, text_field: Option<&str>) -> Result<Record, BadLine> {
    let field = match text_field {
        Some(field) => field,
        None if !record.value("text")?.is_null() => "text",
        None => text_field_among(&record, &OTHER_TEXT_FIELDS)?,
    };
    let mut record = record.with_text_in(&[field])?;
    if let Some(seal) = stored_seal(&record)? {
        record.fill("seal", seal);
    }
    if is_named(field, "memory") {
        record.fill("scope", mem0_scope(&record)?);
    }
    // A program that pipes its writes in our own form names their scopes itself.
    if OTHER_TEXT_FIELDS.iter().any(|name| is_named(field, name)) {
        fill_sealed_scope(&mut record)?;
    }
    Ok(record)
}

/// A document of LangChain's store in memory, which calls its text `text`.
pub fn stored_document(document: &Object, text_field: Option<&str>) -> Result<Record, BadLine> {
    let mut record = row(document.to_record(), text_field)?;
    fill_sealed_scope(&mut record)?;
    Ok(record)
}

/// A memory whose text is among its metadata, as in Qdrant.
pub fn payload(id: Option<Node>, payload: Record, text_field: Option<&str>) -> Result<Record, BadLine> {
    refuse_llamaindex(&payload)?;
    let field = text_field.map_or_else(|| text_field_among(&payload, &PAYLOAD_TEXT_FIELDS), Ok)?;
    let mut payload = payload.with_text_in(&[field])?;
    let mut record = Record::of_text(payload.line, std::mem::take(&mut payload.text));
    if is_named(field, "data") {
        record.fill("scope", mem0_scope(&payload)?);
    }
    with_metadata(record, id, &payload, Some(field))
}

/// Gives a bare text its id, and what may be taken from its metadata. `text_field` is left out of that.
pub fn with_metadata(
    mut record: Record,
    id: Option<Node>,
    metadata: &Record,
    text_field: Option<&str>,
) -> Result<Record, BadLine> {
    refuse_llamaindex(metadata)?;
    record.fill("id", id.map(|id| id.json));
    record.fill("seal", stored_seal(metadata)?);
    fill_sealed_scope(&mut record)?;
    let mut kept: Map<String, Value> = metadata.values()?;
    kept.retain(|name, _| text_field.is_none_or(|field| !is_named(name, field)));
    if !kept.is_empty() {
        record.fill("metadata", kept);
    }
    Ok(record)
}

/// Two texts are refused, since an agent might be shown the one that was not screened.
fn text_field_among(record: &Record, names: &[&'static str]) -> Result<&'static str, BadLine> {
    let mut first: Option<(&str, Value)> = None;
    for &name in names {
        let value = record.value(name)?;
        match &first {
            _ if value.is_null() => {}
            None => first = Some((name, value)),
            Some((other, text)) if *text != value => return Err(two_texts(record.line, other, name)),
            Some(_) => {}
        }
    }
    first.map(|(name, _)| name).ok_or_else(|| no_text(record))
}

pub fn two_texts(line: usize, one: &str, other: &str) -> BadLine {
    BadLine::new(line, format!("both `{one}` and `{other}` may be the text; choose with `--text-field`"))
}

fn no_text(record: &Record) -> BadLine {
    let names: Vec<String> = record.field_names().take(8).map(|name| format!("`{name}`")).collect();
    let fields = if names.is_empty() { "no fields".to_owned() } else { names.join(", ") };
    let message = format!(
        "there is no `text`, and this is no known export; if the text has another name, give it with `--text-field`. It has {fields}"
    );
    BadLine::of(Fault::Shape, record.line, message)
}

/// Its adapter seals a node as the model sees it, which only LlamaIndex can put together.
fn refuse_llamaindex(metadata: &Record) -> Result<(), BadLine> {
    if metadata.value("_node_content")?.is_null() {
        return Ok(());
    }
    let message = "this is a node of LlamaIndex, whose metadata is part of its text; use `IndexGuard.adopt`";
    Err(BadLine::new(metadata.line, message))
}
