//! The limits on an entry's fields. The limit on its text is the policy's, and gives a verdict.

use memsieve_plugin::{Entry, Query, Retrieval};
use serde_json::Value;

use crate::{Error, Result};

const MAX_LABEL_BYTES: usize = 8 << 10;
const MAX_PASSAGES: usize = 1000;
const MAX_QUERY_BYTES: usize = 1 << 20;
const MAX_CONTEXT_BYTES: usize = 16 << 10;
const MAX_METADATA_BYTES: usize = 1 << 20;
/// Well under the depth at which a held entry could not be read back.
const MAX_METADATA_DEPTH: usize = 64;

/// The entry with empty labels taken as missing.
pub(super) fn checked_entry(entry: &Entry) -> Result<Entry> {
    if is_deeper(&entry.metadata, MAX_METADATA_DEPTH) {
        return Err(Error::Input(format!(
            "`metadata` is nested deeper than the limit of {MAX_METADATA_DEPTH}"
        )));
    }
    if entry.metadata.to_string().len() > MAX_METADATA_BYTES {
        return Err(Error::Input("`metadata` is over the limit of 1 MiB".into()));
    }
    if entry.context.as_ref().is_some_and(|context| context.len() > MAX_CONTEXT_BYTES) {
        return Err(Error::Input("`context` is over the limit of 16 KiB; give only the latest turns".into()));
    }
    let mut entry = entry.clone();
    entry.context.take_if(|context| context.is_empty());
    check_labels([
        ("id", &mut entry.id),
        ("scope", &mut entry.scope),
        ("source", &mut entry.source),
        ("turn", &mut entry.turn),
        ("destination", &mut entry.destination),
    ])?;
    entry.seal.take_if(|seal| seal.is_empty());
    // A seal holds a scope and a source, in Base64.
    if entry.seal.as_ref().is_some_and(|seal| seal.len() > 4 * MAX_LABEL_BYTES) {
        return Err(Error::Input("`seal` is over the limit of 32 KiB".into()));
    }
    Ok(entry)
}

pub(super) fn checked_query(query: &Query) -> Result<Query> {
    if query.text.len() > MAX_QUERY_BYTES {
        return Err(Error::Input("the query is over the limit of 1 MiB".into()));
    }
    let mut query = query.clone();
    check_labels([("scope", &mut query.scope), ("source", &mut query.source), ("turn", &mut query.turn)])?;
    Ok(query)
}

pub(super) fn checked_retrieval(retrieval: &Retrieval) -> Result<Retrieval> {
    let count = retrieval.passages.len();
    if count > MAX_PASSAGES {
        return Err(Error::Input(format!("{count} passages are over the limit of {MAX_PASSAGES}")));
    }
    let is_usable = |attention: &Vec<Vec<f32>>| {
        attention.len() == count && attention.iter().flatten().all(|weight| weight.is_finite())
    };
    if !retrieval.attention.as_ref().is_none_or(is_usable) {
        return Err(Error::Input("`attention` needs a list of finite numbers for every passage".into()));
    }
    let passages = retrieval.passages.iter().map(checked_entry).collect::<Result<Vec<_>>>()?;
    let mut checked = Retrieval::new(checked_query(&retrieval.query)?, passages);
    (checked.scopes, checked.attention) = (retrieval.scopes.clone(), retrieval.attention.clone());
    Ok(checked)
}

fn check_labels<const N: usize>(labels: [(&str, &mut Option<String>); N]) -> Result<()> {
    for (name, label) in labels {
        label.take_if(|label| label.is_empty());
        if label.as_ref().is_some_and(|label| label.len() > MAX_LABEL_BYTES) {
            return Err(Error::Input(format!("`{name}` is over the limit of 8 KiB")));
        }
    }
    Ok(())
}

fn is_deeper(value: &Value, limit: usize) -> bool {
    let is_too_deep = |child| is_deeper(child, limit - 1);
    match value {
        Value::Array(items) => limit == 0 || items.iter().any(is_too_deep),
        Value::Object(fields) => limit == 0 || fields.values().any(is_too_deep),
        _ => false,
    }
}
