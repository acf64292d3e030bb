//! What a collection of Chroma gives for `get`: one list of ids, one of documents and one of metadata.

use super::labels::mem0_scope;
use super::{Found, has_list, rows};
use crate::json::{Node, Object};
use crate::record::is_named;
use crate::{BadLine, Record};

pub fn is_collection(object: &Object) -> bool {
    !object.has("text") && has_list(object, "ids") && (object.has("documents") || object.has("metadatas"))
}

pub fn entries(collection: &Object, text_field: Option<&str>) -> Result<Found, BadLine> {
    let ids = collection.list("ids")?;
    if ids.iter().any(|id| id.is_list()) {
        return Err(BadLine::new(
            collection.line,
            "this is the answer to a `query` of Chroma; export with `get`",
        ));
    }
    let documents = column(collection, "documents", ids.len())?;
    let metadatas = column(collection, "metadatas", ids.len())?;
    let rows = ids.into_iter().zip(documents).zip(metadatas);
    Ok(rows.map(|((id, document), metadata)| entry(id, document, metadata, text_field)).collect())
}

/// One value for each id, even if the list was not included.
fn column<'a>(collection: &Object<'a>, name: &str, count: usize) -> Result<Vec<Option<Node<'a>>>, BadLine> {
    if !collection.has(name) {
        return Ok(vec![None; count]);
    }
    let values = collection.list(name)?;
    if values.len() != count {
        let message = format!("there are {} `{name}` for {count} `ids`", values.len());
        return Err(BadLine::new(collection.line, message));
    }
    Ok(values.into_iter().map(|value| if value.is_null() { None } else { Some(value) }).collect())
}

fn entry(
    id: Node,
    document: Option<Node>,
    metadata: Option<Node>,
    text_field: Option<&str>,
) -> Result<Record, BadLine> {
    let metadata = match metadata {
        Some(metadata) => metadata.object()?.to_record(),
        None => Record::of_fields(id.line, Vec::new()),
    };
    let is_text_in_metadata = text_field.is_some_and(|field| !is_named(field, "documents"));
    // Mem0 stores no document, and has its text under `data`.
    let Some(document) = document.filter(|_| !is_text_in_metadata) else {
        return rows::payload(Some(id), metadata, text_field);
    };
    let text = document.text("documents")?;
    let data = metadata.value("data")?;
    if text_field.is_none() && !data.is_null() && data != text && mem0_scope(&metadata)?.is_some() {
        return Err(rows::two_texts(document.line, "documents", "data"));
    }
    rows::with_metadata(Record::of_text(document.line, text), Some(id), &metadata, None)
}
