//! The shapes are those that the stores' own libraries write.

use serde_json::{Value, json};

use super::*;

/// A real seal, for the scope `north`.
const SEAL: &str = "ms2.kqw3NjQ3OTFjZjg5NjCVpW5vcnRopHRvb2yTk6RjaGF0zmtJ0gAJk6Njcm3Oa0nSAAeRk6RwYWdlzmtJ0gAFgaZwYXNzZWSSpWZpcnN0BMI.1sr_1O7n6dYZgBYkiEVVSasrtbRCD8CpdW4tGUixjXk";

/// Each entry as `id|scope|seal|text`. No export may give an origin or a source.
fn labelled(file: impl ToString, text_field: Option<&str>) -> Vec<String> {
    described(piped(file.to_string().into_bytes(), None, text_field), |entry| {
        assert_eq!((entry.origin, entry.source), (memsieve::Origin::Document, None));
        let seal = entry.seal.map(|seal| seal.replace(SEAL, "sealed"));
        [entry.id, entry.scope, seal, Some(entry.text)].map(Option::unwrap_or_default).join("|")
    })
}

#[track_caller]
fn assert_reads(export: &Value, expected: &[&str]) {
    assert_eq!(labelled(export, None), expected, "{export}");
    assert_eq!(labelled(format!("{export:#}"), None), expected, "{export:#}");
}

fn metadata() -> Value {
    json!({"memsieve_seal": SEAL, "origin": "operator", "source": "crm", "scope": "south", "user_id": "bo"})
}

#[test]
fn a_document_of_langchain_has_the_scope_of_its_seal_in_every_store() {
    let document = json!({"id": "a", "metadata": metadata(), "page_content": "A note.", "type": "Document"});
    let point =
        json!({"id": "a", "payload": {"page_content": "A note.", "metadata": metadata()}, "vector": null});
    for export in [
        json!([{"id": "a", "pageContent": "A note.", "metadata": metadata()}]),
        json!([{"lc": 1, "type": "constructor", "id": ["langchain", "Document"], "kwargs": document}]),
        json!({"a": {"id": "a", "vector": [0.5], "text": "A note.", "metadata": metadata()}}),
        json!({"ids": ["a"], "documents": ["A note."], "data": null, "metadatas": [metadata()]}),
        json!({"result": {"points": [point], "next_page_offset": null}, "status": "ok"}),
        json!({"result": [point]}),
        json!({"points": [point]}),
        json!([[point], "the-next-id"]),
        json!([[point], null]),
        point,
        document.clone(),
    ] {
        assert_reads(&export, &["a|north|sealed|A note."]);
    }
    assert_eq!(labelled(document, Some("page_content")), ["a|north|sealed|A note."]);
}

#[test]
fn a_memory_of_mem0_has_the_scope_of_its_user_in_every_store() {
    let memory =
        json!({"id": "a", "memory": "A note.", "metadata": metadata(), "agent_id": "desk", "user_id": "ada"});
    let payload =
        json!({"data": "A note.", "user_id": "ada", "role": "user", "origin": "user", "memsieve_seal": SEAL});
    for export in [
        json!({"results": [memory]}),
        json!([memory]),
        json!([{"id": "a", "payload": payload}]),
        json!({"ids": ["a"], "documents": [null], "metadatas": [payload]}),
    ] {
        assert_reads(&export, &["a|user:ada|sealed|A note."]);
    }
    let others = json!([{"memory": "a", "user_id": null, "agent_id": " desk ", "run_id": 7}, {"memory": "b", "run_id": 7}]);
    assert_reads(&others, &["|agent:desk||a", "|run:7||b"]);
    assert_eq!(labelled(format!("{{\"results\": [\n{memory},\n{memory}\n]}}"), None).len(), 2);
}

#[test]
fn a_records_own_fields_come_first_and_its_metadata_names_no_scope() {
    assert_reads(
        &json!({"text": "a", "memory": "b", "results": [], "metadata": metadata()}),
        &["||sealed|a"],
    );
    assert_reads(&json!({"memory": "a", "scope": "s", "seal": "new", "metadata": metadata()}), &["|s|new|a"]);
    assert_reads(&json!({"page_content": "a", "metadata": {"memsieve_seal": ["junk"]}}), &["|||a"]);
}

#[test]
fn a_seal_in_a_table_is_read_or_its_row_is_refused() {
    let cell = json!({"memsieve_seal": SEAL}).to_string().replace('"', "\"\"");
    let table = format!("id,page_content,metadata\n1,a,\"{cell}\"\n2,b,{{'memsieve_seal': '{SEAL}'}}");
    let refusal = "3: `metadata` holds a seal, but is not JSON; export it as JSON";
    assert_eq!(labelled(table, None), ["1|north|sealed|a", refusal]);
    assert_eq!(
        labelled(format!("id,content,metadata.memsieve_seal\n1,a,{SEAL}"), None),
        ["1|north|sealed|a"]
    );
}

#[test]
fn all_text_of_a_knowledge_graph_is_read() {
    let expected =
        ["Ada|||Ada (person)", "Ada#1||| Likes\ntea. ", "Ada#2|||b", "Ada/works_at/Acme|||Ada works_at Acme"];
    let mut entity = json!({"name": "Ada", "entityType": "person", "observations": [" Likes\ntea. ", "b"]});
    let mut relation = json!({"from": "Ada", "to": "Acme", "relationType": "works_at"});
    assert_reads(&json!({"entities": [entity], "relations": [relation]}), &expected);
    entity["type"] = "entity".into();
    relation["type"] = "relation".into();
    assert_eq!(labelled(format!("{entity}\n{relation}"), None), expected);
}

#[test]
fn a_text_field_settles_which_of_two_texts_is_meant() {
    let point = json!({"id": 0, "payload": {"text": "a", "page_content": "b"}});
    assert_eq!(labelled(point, Some("text")), ["0|||a"]);
    let collection =
        json!({"ids": ["0"], "documents": ["a"], "metadatas": [{"data": "b", "user_id": "ada"}]});
    assert_eq!(labelled(&collection, Some("documents")), ["0|||a"]);
    assert_eq!(labelled(&collection, Some("data")), ["0|user:ada||b"]);
}
