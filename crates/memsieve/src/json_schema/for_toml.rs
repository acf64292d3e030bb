//! Takes out of a schema what would mislead an editor of TOML.

use schemars::Schema;
use serde_json::{Value, json};

use super::change_each;

pub(super) fn apply(schema: &mut Value) {
    change_each(schema, |schema: &mut Schema| {
        remove_null(schema);
        remove_unwritable_default(schema);
        // These name Rust's types of number, which no editor knows.
        schema.remove("format");
        if let Some(Value::String(description)) = schema.get_mut("description") {
            *description = unwrapped(description);
        }
    });
}

/// TOML has no null: an optional key is left out.
fn remove_null(schema: &mut Schema) {
    if let Some(Value::Array(types)) = schema.get("type")
        && let [only, null] = &types[..]
        && null == "null"
    {
        schema.insert("type".to_owned(), only.clone());
    }
    if let Some(Value::Array(choices)) = schema.get("anyOf")
        && let [only, null] = &choices[..]
        && null["type"] == "null"
    {
        // An editor then says what is wrong with the value, and not just that no choice fits.
        schema.insert("allOf".to_owned(), json!([only]));
        schema.remove("anyOf");
    }
}

/// A table's default has nulls in it, and its keys have their own.
fn remove_unwritable_default(schema: &mut Schema) {
    if matches!(schema.get("default"), Some(Value::Null | Value::Object(_))) {
        schema.remove("default");
    }
}

/// A doc comment without the line breaks within its paragraphs.
fn unwrapped(comment: &str) -> String {
    let paragraphs: Vec<_> = comment.split("\n\n").map(|paragraph| paragraph.replace('\n', " ")).collect();
    paragraphs.join("\n\n")
}
