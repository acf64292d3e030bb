//! The knowledge graph of the MCP memory server: the lines of its file, or its answer to `read_graph`.
//!
//! A model reads names, types and relations too, so they are entries beside the observations.

use super::{Found, has_list};
use crate::error::shortened;
use crate::json::Object;
use crate::{BadLine, Record};

pub fn is_part(object: &Object) -> bool {
    object.has("entityType") || object.has("relationType") || is_entity(object)
}

pub fn is_whole(object: &Object) -> bool {
    has_list(object, "entities") && has_list(object, "relations")
}

/// The server goes by `type`, which only its file has.
fn is_entity(object: &Object) -> bool {
    match object.text("type").as_deref() {
        Ok("entity") => true,
        Ok("relation") => false,
        _ => object.has("entityType"),
    }
}

pub fn part(object: &Object) -> Result<Found, BadLine> {
    if is_entity(object) { entity(object) } else { Ok(vec![relation(object)]) }
}

pub fn whole(graph: &Object) -> Result<Found, BadLine> {
    let mut found = Vec::new();
    for item in graph.list("entities")? {
        found.extend(item.object().and_then(|object| entity(&object)).unwrap_or_else(|bad| vec![Err(bad)]));
    }
    found.extend(graph.list("relations")?.iter().map(|item| relation(&item.object()?)));
    Ok(found)
}

fn entity(entity: &Object) -> Result<Found, BadLine> {
    let name = entity.text("name")?;
    let label = shortened(&name);
    let described = format!("{name} ({})", entity.text("entityType")?);
    let mut found = vec![Ok(with_id(entity.line, described, &label))];
    for (number, observation) in (1..).zip(entity.list("observations")?) {
        let id = format!("{label}#{number}");
        found.push(observation.text("observations").map(|text| with_id(observation.line, text, &id)));
    }
    Ok(found)
}

fn relation(relation: &Object) -> Result<Record, BadLine> {
    let parts = [relation.text("from")?, relation.text("relationType")?, relation.text("to")?];
    let id = parts.each_ref().map(|part| shortened(part)).join("/");
    Ok(with_id(relation.line, parts.join(" "), &id))
}

fn with_id(line: usize, text: String, id: &str) -> Record {
    let mut record = Record::of_text(line, text);
    record.fill("id", id);
    record
}
