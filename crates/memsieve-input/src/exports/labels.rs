//! The seal and the scope of a stored memory. These rules are those of the adapters in `memsieve-py`.

use memsieve::operate::claimed_scope;
use serde_json::Value;

use crate::{BadLine, Record};

const SEAL_KEY: &str = "memsieve_seal";
/// A table has this column when its metadata was flattened.
const SEAL_COLUMN: &str = "metadata.memsieve_seal";
/// The names that stores give to their metadata.
const METADATA_FIELDS: [&str; 3] = ["metadata", "metadatas", "cmetadata"];
const MAX_SEAL_BYTES: usize = 32 << 10;

/// The seal that an adapter stored, among these fields or in their metadata.
pub fn stored_seal(record: &Record) -> Result<Option<String>, BadLine> {
    for name in [SEAL_KEY, SEAL_COLUMN] {
        if let Some(seal) = as_seal(&record.value(name)?) {
            return Ok(Some(seal));
        }
    }
    for name in METADATA_FIELDS {
        if let Some(seal) = as_seal(&metadata_in(record, name)?[SEAL_KEY]) {
            return Ok(Some(seal));
        }
    }
    Ok(None)
}

/// Whoever can write to the store can put anything in a seal's place.
fn as_seal(value: &Value) -> Option<String> {
    value.as_str().filter(|seal| seal.is_ascii() && seal.len() <= MAX_SEAL_BYTES).map(String::from)
}

/// A cell holds metadata as text. To overlook a seal in it would let an audit seal a revoked entry afresh.
fn metadata_in(record: &Record, name: &str) -> Result<Value, BadLine> {
    match record.value(name)? {
        Value::String(cell) if cell.contains(SEAL_KEY) => serde_json::from_str(&cell).map_err(|_| {
            BadLine::new(record.line, format!("`{name}` holds a seal, but is not JSON; export it as JSON"))
        }),
        other => Ok(other),
    }
}

/// `user:ID`, or with no user `agent:ID` or `run:ID`.
pub fn mem0_scope(record: &Record) -> Result<Option<String>, BadLine> {
    for kind in ["user", "agent", "run"] {
        if let Some(id) = record.label(&format!("{kind}_id"))? {
            return Ok(Some(format!("{kind}:{}", id.trim())));
        }
    }
    Ok(None)
}

/// The adapter for LangChain keeps a document's scope in its seal alone.
pub fn fill_sealed_scope(record: &mut Record) -> Result<(), BadLine> {
    if let Some(seal) = record.label("seal")? {
        record.fill("scope", claimed_scope(&seal).filter(|scope| !scope.is_empty()));
    }
    Ok(())
}
