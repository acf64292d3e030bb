//! The JSON Schema of a policy file, for editors.
//!
//! The policy's types describe a merged policy, so their schema is fitted here to one file as it is
//! written. Ranges, and how keys bear on each other, are left to `policy/check`.

mod detectors;
mod file_form;
mod for_toml;

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use serde_json::{Value, json};

use crate::error::Result;
use crate::policy::schema::Schema;

/// The JSON Schema of a policy file, with the settings and signals of the built-in detectors.
///
/// `own_detectors` names those that your program [links](crate::GuardBuilder::link), and which
/// therefore need no `path`.
pub fn policy_schema(own_detectors: &[String]) -> Result<Value> {
    // Draft 7 is the latest that the editors for TOML all know.
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<Schema>().to_value();
    schema["title"] = "memsieve policy".into();
    file_form::apply(&mut schema);
    detectors::describe(&mut schema, own_detectors)?;
    for_toml::apply(&mut schema);
    Ok(schema)
}

fn pointer_to(definition: &str) -> String {
    format!("#/definitions/{definition}")
}

fn reference(definition: &str) -> Value {
    json!({"$ref": pointer_to(definition)})
}

fn remove_key(schema: &mut Value, key: &str) -> Option<Value> {
    schema.as_object_mut()?.shift_remove(key)
}

/// Calls `change` on a schema and on each schema within it.
fn change_each(schema: &mut Value, change: impl Fn(&mut schemars::Schema) + Clone) {
    if let Ok(schema) = schema.try_into() {
        RecursiveTransform(change).transform(schema);
    }
}
