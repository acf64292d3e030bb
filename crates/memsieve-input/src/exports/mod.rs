//! Finds the entries in what stores export, and labels them as the Python adapters do.
//!
//! Whoever writes a memory often writes its metadata too. So metadata gives no origin and no source.

mod chroma;
mod graph;
mod labels;
mod rows;

pub use self::rows::{OTHER_TEXT_FIELDS, row};
use crate::json::{Node, Object};
use crate::{BadLine, Record};

type Found = Vec<Result<Record, BadLine>>;

/// The entries in a JSON value, which is one record or a whole export.
pub fn entries(value: Node, text_field: Option<&str>) -> Found {
    if !value.is_object() {
        return vec![value.record(&[])];
    }
    value.object().and_then(|object| unpack(&object, text_field)).unwrap_or_else(|bad| vec![Err(bad)])
}

/// Qdrant's client gives a page as a pair: its points, and the id at which the next page starts.
pub fn without_page_offset(items: Vec<Node>) -> Vec<Node> {
    let [points, offset] = items[..] else { return items };
    let is_point = |item: &Node| item.object().is_ok_and(|point| point.has("payload"));
    match points.items() {
        Some(points) if !offset.is_list() && !offset.is_object() && points.iter().all(is_point) => points,
        _ => items,
    }
}

fn unpack(object: &Object, text_field: Option<&str>) -> Result<Found, BadLine> {
    if object.has(text_field.unwrap_or("text")) && !chroma::is_collection(object) {
        return Ok(vec![row(object.to_record(), text_field)]);
    }
    if graph::is_part(object) {
        graph::part(object)
    } else if graph::is_whole(object) {
        graph::whole(object)
    } else if chroma::is_collection(object) {
        chroma::entries(object, text_field)
    } else if has_list(object, "results") {
        mem0_results(object, text_field)
    } else if let Some(points) = qdrant_points(object)? {
        Ok(each(points, text_field))
    } else if let Some(documents) = langchain_store(object) {
        Ok(documents.iter().map(|document| rows::stored_document(document, text_field)).collect())
    } else {
        Ok(vec![single(object, text_field)])
    }
}

/// A field that is given twice counts, so that reading it gives the error.
fn has_list(object: &Object, name: &str) -> bool {
    object.get(name).map_or(true, |value| value.is_some_and(Node::is_list))
}

fn each(items: Vec<Node>, text_field: Option<&str>) -> Found {
    let read = |item: Node| {
        if !item.is_object() {
            return Err(BadLine::new(item.line, "each item of an export must be a JSON object"));
        }
        single(&item.object()?, text_field)
    };
    items.into_iter().map(read).collect()
}

/// A point of Qdrant, a document as LangChain serialises it, or a plain row.
fn single(object: &Object, text_field: Option<&str>) -> Result<Record, BadLine> {
    if let Some(payload) = object.get("payload")?.filter(|payload| payload.is_object()) {
        return rows::payload(object.get("id")?, payload.object()?.to_record(), text_field);
    }
    match object.get("kwargs")? {
        Some(document) if object.has("lc") => row(document.object()?.to_record(), text_field),
        _ => row(object.to_record(), text_field),
    }
}

/// What Mem0's `get_all` and `search` return.
fn mem0_results(object: &Object, text_field: Option<&str>) -> Result<Found, BadLine> {
    let mut found = each(object.list("results")?, text_field);
    if let Some(relation) = object.list("relations")?.first() {
        found.push(Err(BadLine::new(relation.line, "the `relations` of Mem0's graph cannot be screened")));
    }
    Ok(found)
}

/// The points in an answer of Qdrant's. Its HTTP interface puts that under `result`.
fn qdrant_points<'a>(object: &Object<'a>) -> Result<Option<Vec<Node<'a>>>, BadLine> {
    let points_of = |page: &Object<'a>| Ok(page.get("points")?.and_then(Node::items));
    match object.get("result")? {
        Some(result) if result.is_object() => points_of(&result.object()?),
        Some(result) => Ok(result.items()),
        None => points_of(object),
    }
}

/// The documents in what `InMemoryVectorStore.dump` writes, each of which is under its own id.
fn langchain_store<'a>(object: &Object<'a>) -> Option<Vec<Object<'a>>> {
    let document = |(key, value): &(String, Node<'a>)| {
        value.object().ok().filter(|document| document.text("id").is_ok_and(|id| id == *key))
    };
    let documents: Vec<_> = object.fields.iter().map(document).collect::<Option<_>>()?;
    if documents.is_empty() { None } else { Some(documents) }
}
