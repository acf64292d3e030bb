//! How one file differs from a merged policy. This mirrors what `policy/layers.rs` does to a file.

use serde_json::{Value, json};

use super::{reference, remove_key};
use crate::action::Action;
use crate::policy::BUILT_IN;

/// These tables are merged key by key, so a file may inherit a key that the merged policy must have.
const MERGED_TABLES: [&str; 3] = ["Group", "Resource", "Retriever"];

pub(super) fn apply(schema: &mut Value) {
    schema["properties"]["extend"] = json!({
        "description": "The policy that this one changes: a built-in one, or a path from this file.",
        "anyOf": [built_in_name(), {"type": "string"}],
    });
    name_rungs(&mut schema["properties"]["ladder"]);

    let definitions = &mut schema["definitions"];
    name_rungs(&mut definitions["Override"]["properties"]["ladder"]);
    for table in MERGED_TABLES {
        remove_key(&mut definitions[table], "required");
    }
    // One string is a model's name or its folder.
    definitions["ModelSpec"]["type"] = json!(["string", "object"]);
    if let Some(lists) = definitions["Selector"]["properties"].as_object_mut() {
        lists.values_mut().for_each(accept_one_item);
    }
}

pub(super) fn built_in_name() -> Value {
    json!({"enum": BUILT_IN.map(|(name, _)| name)})
}

/// Each action but `allow` has a rung. Whatever is below them all is allowed.
fn name_rungs(ladder: &mut Value) {
    for action in Action::ALL.into_iter().filter(|&action| action != Action::Allow) {
        ladder["properties"][action.name()] = reference("Rung");
    }
    ladder["additionalProperties"] = false.into();
}

fn accept_one_item(list: &mut Value) {
    let description = remove_key(list, "description");
    *list = json!({"description": description, "anyOf": [list["items"], list]});
}
