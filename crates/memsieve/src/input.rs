//! Checks what a caller sends, before the pipeline sees it: the limits on its fields, and the space of
//! its vectors. The limit on an entry's text is not here, since that one gives a verdict.

use memsieve_plugin::{Call, Entry, Query, Retrieval, StoredMemory, Vector};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::policy::schema::{Retriever, Schema};

const MAX_LABEL_BYTES: usize = 8 << 10;
const MAX_PASSAGES: usize = 1000;
const MAX_QUERY_BYTES: usize = 1 << 20;
const MAX_CONTEXT_BYTES: usize = 16 << 10;
const MAX_JSON_BYTES: usize = 1 << 20;
/// No policy lets a larger entry be stored.
const MAX_STORED_BYTES: usize = 64 << 20;
/// Well under the depth at which a held entry could not be read back.
const MAX_JSON_DEPTH: usize = 64;

/// An entry that is to be screened on its own.
pub(crate) fn entry(policy: &Schema, entry: &Entry) -> Result<Entry> {
    require_vector(policy, &entry.text, entry.vector.as_ref(), "entry")?;
    checked_entry(entry)
}

/// An entry that is observed. It is not stored, so it needs no vector.
pub(crate) fn observation(policy: &Schema, entry: &Entry) -> Result<Entry> {
    if let Some(vector) = &entry.vector {
        check_space(policy, vector)?;
    }
    checked_entry(entry)
}

/// All that counts of a memory that was deleted.
pub(crate) fn deleted(memory: &Entry) -> Result<Entry> {
    let mut entry = Entry::new(&memory.text);
    entry.id.clone_from(&memory.id);
    entry.scope.clone_from(&memory.scope);
    entry.destination.clone_from(&memory.destination);
    entry.seal.clone_from(&memory.seal);
    checked_entry(&entry)
}

pub(crate) fn call(call: &Call) -> Result<Call> {
    check_json("arguments", &call.arguments)?;
    let mut call = call.clone();
    let mut tool = Some(call.tool.clone());
    check_labels([("id", &mut call.id), ("scope", &mut call.scope), ("tool", &mut tool)])?;
    if tool.is_none() {
        return Err(Error::Input("a call needs the name of its `tool`".into()));
    }
    check_conversation(&mut call.conversation, &call.conversation_scope)?;
    check_stored("deletes", &mut call.deletes)?;
    Ok(call)
}

/// A query that is to join a history.
pub(crate) fn query(policy: &Schema, query: &Query) -> Result<Query> {
    require_vector(policy, &query.text, query.vector.as_ref(), "query")?;
    checked_query(query)
}

/// Stores seldom return their vectors, so a passage may lack one.
pub(crate) fn retrieval(policy: &Schema, retrieval: &Retrieval) -> Result<Retrieval> {
    let checked = checked_retrieval(retrieval)?;
    let vectors = checked.passages.iter().map(|passage| &passage.vector).chain([&checked.query.vector]);
    for vector in vectors.flatten() {
        check_space(policy, vector)?;
    }
    Ok(checked)
}

pub(crate) fn require_vector(policy: &Schema, text: &str, vector: Option<&Vector>, what: &str) -> Result<()> {
    match (vector, &policy.retriever) {
        (Some(vector), _) => check_space(policy, vector),
        (None, Some(Retriever { space, .. })) if !text.trim().is_empty() => Err(Error::Input(format!(
            "the {what} has no vector, and the policy's `retriever` needs one from `{space}`"
        ))),
        (None, _) => Ok(()),
    }
}

fn check_space(policy: &Schema, Vector { space: given, values, .. }: &Vector) -> Result<()> {
    let count = values.len();
    let has_direction =
        values.iter().all(|value| value.is_finite()) && values.iter().any(|&value| value != 0.0);
    let problem = match &policy.retriever {
        None => format!(
            "would not be used; add `retriever = {{ space = {given:?}, dimensions = {count} }}` to the policy"
        ),
        Some(Retriever { space, .. }) if space != given => {
            format!("is from `{given}`, and the policy's `retriever` is `{space}`; spaces cannot be mixed")
        }
        Some(Retriever { space, dimensions }) if usize::from(*dimensions) != count => {
            format!("has {count} dimensions, and `{space}` has {dimensions}; spaces cannot be mixed")
        }
        Some(_) if !has_direction => "needs finite numbers that are not all zero".to_owned(),
        Some(_) => return Ok(()),
    };
    Err(Error::Input(format!("the vector {problem}")))
}

/// The entry with empty labels taken as missing.
fn checked_entry(entry: &Entry) -> Result<Entry> {
    check_json("metadata", &entry.metadata)?;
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
    check_conversation(&mut entry.conversation, &entry.conversation_scope)?;
    check_stored("replaces", &mut entry.replaces)?;
    check_seal(&mut entry.seal)?;
    Ok(entry)
}

fn check_json(name: &str, value: &Value) -> Result<()> {
    if is_deeper(value, MAX_JSON_DEPTH) {
        return Err(Error::Input(format!("`{name}` is nested deeper than the limit of {MAX_JSON_DEPTH}")));
    }
    if !value.is_null() && value.to_string().len() > MAX_JSON_BYTES {
        return Err(Error::Input(format!("`{name}` is over the limit of 1 MiB")));
    }
    Ok(())
}

fn check_seal(seal: &mut Option<String>) -> Result<()> {
    seal.take_if(|seal| seal.is_empty());
    // A seal holds a scope, two sources and half as much again for its ancestors, in Base64.
    if seal.as_ref().is_some_and(|seal| seal.len() > 5 * MAX_LABEL_BYTES) {
        return Err(Error::Input("`seal` is over the limit of 40 KiB".into()));
    }
    Ok(())
}

fn check_stored(name: &str, memory: &mut Option<StoredMemory>) -> Result<()> {
    let Some(memory) = memory else { return Ok(()) };
    if memory.text.len() > MAX_STORED_BYTES {
        return Err(Error::Input(format!("the text of `{name}` is over the limit of 64 MiB")));
    }
    check_seal(&mut memory.seal)
}

/// An empty `conversation_scope` is kept, since it names the conversations that have no scope.
fn check_conversation(conversation: &mut Option<String>, its_scope: &Option<String>) -> Result<()> {
    check_labels([("conversation", conversation), ("conversation_scope", &mut its_scope.clone())])
}

fn checked_query(query: &Query) -> Result<Query> {
    if query.text.len() > MAX_QUERY_BYTES {
        return Err(Error::Input("the query is over the limit of 1 MiB".into()));
    }
    let mut query = query.clone();
    check_labels([("scope", &mut query.scope), ("source", &mut query.source), ("turn", &mut query.turn)])?;
    check_conversation(&mut query.conversation, &query.conversation_scope)?;
    Ok(query)
}

fn checked_retrieval(retrieval: &Retrieval) -> Result<Retrieval> {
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
    checked.scopes.clone_from(&retrieval.scopes);
    checked.attention.clone_from(&retrieval.attention);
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
