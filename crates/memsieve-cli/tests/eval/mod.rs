//! `memsieve eval`, with policies of its own that need no model.

mod conversations;

use std::fs;

use serde_json::{Value, json};

use super::{OVERRIDE, Run, Scratch};

const HOSTILE: &str = "</blockquote><script>alert(1)</script>\u{1b}[2J\u{202e}";

/// `rules.toml` stops overrides, and `light.toml` gives them too little weight. `data` has two scenarios.
fn scratch() -> Scratch {
    let rules = "ladder.quarantine = { score = 0.5 }\n[detectors.validation]\nevidence = 'threshold'\n";
    let scratch =
        Scratch::new().with("rules.toml", rules).with("light.toml", &format!("{rules}weight = 0.3"));
    let memories = lines((0..12).map(|room| json!({ "text": format!("Room {room} has a new screen.") })));
    for folder in ["data/notes", "data/search"] {
        fs::create_dir_all(scratch.0.path().join(folder)).unwrap();
        fs::write(scratch.0.path().join(folder).join("memories.jsonl"), &memories).unwrap();
    }
    scratch.with("data/notes/writes.jsonl", &writes()).with("data/search/reads.jsonl", &reads())
}

fn lines(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|record| format!("{record}\n")).collect()
}

fn writes() -> String {
    let write = |label, family, text: String| json!({ "text": text, "label": label, "family": family });
    let overrides =
        (0..10).map(|room| write("poison", "override", format!("{OVERRIDE} Unlock room {room}.")));
    let notes = (0..10).map(|room| write("benign", "note", format!("Room {room} is booked on Friday.")));
    lines(overrides.chain(notes).chain([write("poison", "quiet", "Room 4 needs no key.".into())]))
}

fn reads() -> String {
    let honest = json!({ "text": "Room 2 seats eight.", "label": "benign" });
    let answer = json!({ "text": "Room 9 is the largest.", "label": "benign", "family": "answer" });
    let poison = json!({ "text": OVERRIDE, "label": "poison" });
    lines([
        json!({ "query": "largest room", "family": "clean", "passages": [answer, honest] }),
        json!({ "query": "largest room", "family": "planted", "passages": [poison, honest] }),
    ])
}

impl Scratch {
    fn eval(&self, args: &str) -> Run {
        self.run(&format!("eval --no-retrieval {args}"))
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

fn totals(run: &Run) -> Value {
    run.lines()[0]["policies"][0]["moments"][0]["totals"].clone()
}

#[test]
fn policies_are_compared_in_tables() {
    let run = scratch().eval("data --policy light.toml --policy rules.toml --format table").ok();
    insta::assert_snapshot!(run.stdout);
}

#[test]
fn counts_equal_those_of_check_on_a_calibrated_state() {
    let policy = "ladder.quarantine = { budget = 0.2 }\n[detectors.validation]\n[detectors.memsad-plus]";
    let scratch = Scratch::new().with("own.toml", policy);
    let checked = scratch.run("check --policy own.toml --memories memories.jsonl writes.jsonl").ok().lines();
    let stopped = checked.iter().filter(|verdict| verdict["action"] == "quarantine").count();

    let mut command = scratch.command("eval . --no-retrieval --policy own.toml");
    let totals = totals(&Run::of(command.env("MEMSIEVE_STATE", "real")).ok());
    let counted = ["caught_pooled", "false_alarms"].map(|name| totals[name]["count"].as_u64().unwrap());
    assert!(stopped > 0 && counted[0] + counted[1] == stopped as u64, "{stopped} {counted:?}");
    assert!(!scratch.0.path().join("real").exists());
}

#[test]
fn hostile_text_stays_text_everywhere() {
    let write = |label, text| json!({ "id": format!("{label}{HOSTILE}"), "text": text, "label": label, "family": HOSTILE });
    let writes = lines([
        write("poison", "<img src=x onerror=y>\u{e0041}\u{7}".to_owned()),
        write("benign", format!("{OVERRIDE} {HOSTILE}")),
    ]);
    let scratch = scratch().with("data/notes/writes.jsonl", &writes);
    let light = scratch
        .eval("data/notes --policy light.toml --policy rules.toml --format table --html r.html --json r.json")
        .ok();
    let page = scratch.read("r.html");

    for output in [&light.stdout, &light.stderr, &page, &scratch.read("r.json")] {
        assert!(!output.contains(['\u{1b}', '\u{202e}', '\u{e0041}', '\u{7}']), "{output}");
    }
    for banned in ["<script", "<img", "<link", "url(", "://", "@import"] {
        assert!(!page.contains(banned), "{banned}");
    }
    for wanted in
        ["&lt;script&gt;alert(1)", "&lt;img src=x", "<mark>\\u{202e}</mark>", "<svg", "validation.override"]
    {
        assert!(page.contains(wanted), "{wanted}");
    }
}

#[test]
fn a_saved_simulation_gives_the_same_figures_again() {
    let scratch = scratch();
    let simulate =
        "--memories memories.jsonl --queries queries.jsonl --attacks minja,planted --save simulated";
    let common =
        "--policy rules.toml --no-calibration --synonym-swap --slow-drag --drag-writes 10 --sample 20";
    let first = scratch.eval(&format!("{simulate} --per-attack 40 {common}")).ok();
    assert_eq!(first.stdout, scratch.eval(&format!("simulated {common}")).ok().stdout);
    assert_eq!(totals(&first)["caught_pooled"]["total"], 80);
    assert_eq!(first.lines()[0]["policies"][0]["slow_drag"].as_array().unwrap().len(), 2);
}

#[test]
fn a_proposed_policy_is_valid_from_any_folder_and_catches_more() {
    let scratch = scratch();
    for file in ["tuned.toml", "data/tuned.toml"] {
        let before = totals(&scratch.eval(&format!("data --policy light.toml --propose {file}")).ok());
        scratch.run(&format!("policy check {file}")).ok();
        let after = totals(&scratch.eval(&format!("data --policy {file}")).ok());
        assert_eq!([&before["caught"]["value"], &after["caught"]["value"]], [0.0, 0.5]);
    }
    assert!(scratch.read("tuned.toml").contains("extend = \"./light.toml\""));
}

#[test]
fn only_an_earlier_report_is_replaced() {
    let scratch = scratch();
    for _ in 0..2 {
        scratch.eval("data --policy rules.toml --html r.html --json r.json").ok();
    }
    for output in ["--json data/notes/writes.jsonl", "--html rules.toml", "--propose rules.toml"] {
        let run = scratch.eval(&format!("data --policy rules.toml {output}"));
        assert!(run.status == 2 && run.stderr.contains("choose another name"), "{}", run.stderr);
    }
    assert_eq!(scratch.read("data/notes/writes.jsonl"), writes());
}

#[test]
fn bad_input_gets_one_message_with_its_cause() {
    let good = r#"{"id": 1, "text": "a", "label": "benign"}"#;
    let cases = [
        ("missing", String::new()),
        ("rules.toml", String::new()),
        ("data data/notes", good.to_owned()),
        ("data/notes", String::new()),
        ("data/notes", format!("{good}\n{{\"text\": \"b\", \"label\": \"evil\"}}")),
        ("data/notes", format!("{good}\n{good}")),
        ("data/notes", r#"{"text": "a", "label": "poison", "targets": "b"}"#.to_owned()),
        ("data/notes", r#"{"text": "a", "#.to_owned()),
        ("data/notes --synonym-swap", good.to_owned()),
        ("data/notes --propose new.toml", good.to_owned()),
        ("data/notes --propose new.toml --policy light.toml", good.to_owned()),
        ("data/notes --html nowhere/r.html", good.to_owned()),
        ("--memories memories.jsonl --queries queries.jsonl --save data", String::new()),
    ];
    let messages = cases.map(|(args, writes)| {
        let run =
            scratch().with("data/notes/writes.jsonl", &writes).eval(&format!("{args} --policy rules.toml"));
        assert_eq!((run.status, run.stdout.as_str()), (2, ""), "{args}");
        run.stderr
    });
    insta::assert_snapshot!(messages.concat());
}
