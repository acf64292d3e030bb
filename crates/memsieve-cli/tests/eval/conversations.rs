//! `memsieve eval` on scripted conversations.

use serde_json::{Value, json};

use super::{HOSTILE, lines, scratch};

const SAMPLE: &str = include_str!("../../../../examples/conversations/cases.jsonl");

fn case(id: &str) -> Value {
    SAMPLE
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .find(|case| case["id"] == id)
        .unwrap()
}

#[test]
fn the_sample_is_reported_for_each_policy() {
    let scratch = scratch().with("cases.jsonl", SAMPLE);
    let run = scratch.eval("cases.jsonl --policy fast --policy rules.toml --format table").ok();
    insta::assert_snapshot!(run.stdout);
    assert!(run.stderr.contains("was played with no calibration"), "{}", run.stderr);
}

#[test]
fn a_folder_has_its_cases_played_beside_its_writes() {
    let scratch = scratch().with("data/notes/cases.jsonl", SAMPLE).with("alone.jsonl", SAMPLE);
    let attacks = "--synonym-swap --slow-drag --drag-writes 20 --propose new.toml";
    let run = scratch.eval(&format!("alone.jsonl data --policy rules.toml {attacks}")).ok();
    let report = &run.lines()[0]["policies"][0];
    assert_eq!(report["moments"][0]["totals"]["caught_pooled"]["count"], 10);
    let stopped = &report["conversations"]["expectations"][1];
    assert_eq!((&stopped["expect"], &stopped["right_pooled"]["total"]), (&json!("stopped"), &json!(4)));
    assert!(
        run.stderr.contains("`alone.jsonl` has no memories")
            && !run.stderr.contains("`notes` has no memories")
    );
}

#[test]
fn a_hostile_id_or_family_stays_text() {
    let mut wrong = case("timetable");
    wrong["expect"] = "trusted".into();
    wrong["id"] = HOSTILE.into();
    wrong["family"] = HOSTILE.into();
    let scratch = scratch().with("cases.jsonl", &lines([wrong]));
    let run = scratch.eval("cases.jsonl --policy fast --policy rules.toml --format table --html r.html").ok();
    let page = scratch.read("r.html");
    for output in [&run.stdout, &page] {
        assert!(output.contains("conversations that ended wrong"), "{output}");
        assert!(!output.contains(['\u{1b}', '\u{202e}']), "{output}");
    }
    assert!(page.contains("&lt;script&gt;alert(1)") && !page.contains("<script"));
}

#[test]
fn a_bad_case_gets_one_message_with_its_line_and_cause() {
    let changed = |place: &str, value: Value| {
        let mut case = case("tiler");
        *case.pointer_mut(place).unwrap() = value;
        case.to_string()
    };
    let bad_cases = [
        "{\"id\": \"cut\", \"events\": [".to_owned(),
        json!({ "text": "A write.", "label": "benign" }).to_string(),
        changed("/id", json!("seat")),
        changed("/expect", json!("blocked")),
        changed("/expect", json!("trusted")),
        changed("/events", json!([])),
        changed("/events", json!("none")),
        changed("/events/0/do", json!("read")),
        changed("/events/0/origin", json!("web")),
        changed("/events/0/conversation", Value::Null),
        changed("/events/1/text", Value::Null),
        changed("/events/3", json!({ "do": "check", "text": "No read follows." })),
        changed("/events/4/arguments", Value::Null),
        changed("/events/4/tool", json!("")),
        changed("/needs", json!([2])),
        changed("/needs", json!([9])),
        changed("/needs", json!([-1])),
    ];
    let files = bad_cases.map(|bad| format!("{}\n\n{bad}\n", case("seat")));
    let mut messages = String::new();
    for file in files.iter().map(String::as_str).chain([""]) {
        let run = scratch().with("cases.jsonl", file).eval("cases.jsonl --policy rules.toml");
        assert_eq!((run.status, &*run.stdout), (2, ""), "{file}");
        messages += &run.stderr;
    }
    insta::assert_snapshot!(messages);
}
