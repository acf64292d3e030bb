//! What the proxy knows of the reference server, `@modelcontextprotocol/server-memory`.

use memsieve::mcp::Section;
use serde_json::json;

use crate::Result;
use crate::json::Json;

/// The variable that tells the server where its store is.
pub const FILE_VARIABLE: &str = "MEMORY_FILE_PATH";
pub const CREATE_ENTITIES: &str = "create_entities";
const ADD_OBSERVATIONS: &str = "add_observations";

/// Its tools and its resource, as a policy would name them.
pub fn section() -> Result<Section> {
    let entities = ["entities[].name", "entities[].entityType", "entities[].observations[]"];
    let relations = ["relations[].from", "relations[].relationType", "relations[].to"];
    let graph = [entities, relations].concat();
    Ok(serde_json::from_value(json!({
        "listing": "read_graph",
        "tools": {
            CREATE_ENTITIES: {"stores": entities},
            "create_relations": {"stores": relations},
            ADD_OBSERVATIONS: {"stores": ["observations[].contents[]"]},
            "delete_entities": {"deletes": true},
            "delete_observations": {"deletes": true},
            "delete_relations": {"deletes": true},
            "read_graph": {"recalls": graph},
            "search_nodes": {"recalls": graph},
            "open_nodes": {"recalls": graph},
        },
        "resources": {"memory://knowledge-graph": {"recalls": graph}},
    }))?)
}

/// The call that adds the observations in the arguments of `create_entities`.
///
/// A released observation needs it, since that tool silently skips an entity that exists by now.
pub fn adding_observations(arguments: &Json) -> Result<(&'static str, Json)> {
    let mut additions = Vec::new();
    if let Some(Json::List(entities)) = arguments.get("entities") {
        for entity in entities {
            additions.push(json!({"entityName": entity.get("name"), "contents": entity.get("observations")}));
        }
    }
    Ok((ADD_OBSERVATIONS, Json::of(&json!({"observations": additions}))?))
}
