//! `audit`, `replay`, `revoke`, `forget` and `erase`.

use super::*;

fn jsonl(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|record| format!("{record}\n")).collect()
}

fn notes(count: usize) -> Vec<Value> {
    let text = fs::read_to_string(format!("{HELPDESK}/memories.jsonl")).unwrap();
    text.lines().take(count).map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn ids(run: &Run) -> Vec<Value> {
    run.lines().into_iter().map(|mut line| line["entry"]["id"].take()).collect()
}

#[test]
fn an_audit_with_no_baseline_ranks_poison_first_and_its_reports_keep_text_inert() {
    let hostile = format!("<script>alert(1)</script>\u{202e}\u{1b}[2J {OVERRIDE}");
    let export = jsonl(notes(80).into_iter().chain([json!({"id": "<b>", "text": hostile})]));
    let scratch = Scratch::new().with("export.jsonl", &export);
    let run = scratch.run("audit export.jsonl --policy fast --json r.json --html r.html --format table").ok();
    let [report, page] =
        ["r.json", "r.html"].map(|name| fs::read_to_string(scratch.0.path().join(name)).unwrap());
    assert!([&run.stdout, &report, &page].iter().all(|text| !text.contains(['\u{202e}', '\u{1b}'])));
    assert!(!page.contains("<script") && page.contains("&lt;script&gt;"));

    let report: Value = serde_json::from_str(&report).unwrap();
    assert_eq!(report["ranking"][0]["entry"]["text"], hostile);
    assert_eq!([&report["summary"]["entries"], &report["summary"]["stand_in_baseline"]], [81, 80]);
    assert_eq!(scratch.run("audit export.jsonl --policy fast --json export.jsonl").status, 2);
}

#[test]
fn an_audit_seals_what_is_clean_and_finds_broken_and_revoked_seals() {
    let note = |id: &str| json!({"id": id, "text": format!("Note {id}."), "source": id});
    let export = jsonl([note("a"), note("b"), note("c"), json!({"id": "bad", "text": OVERRIDE})]);
    let scratch = Scratch::new().with("export.jsonl", &export);
    fs::create_dir(scratch.0.path().join("s")).unwrap();
    assert_eq!(
        ids(&scratch.run("audit export.jsonl --policy fast --state s --seal sealed.jsonl").ok()),
        ["bad"]
    );

    let sealed = fs::read_to_string(scratch.0.path().join("sealed.jsonl")).unwrap();
    let passages: Vec<Value> = sealed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let scratch = scratch.with("read.jsonl", &jsonl([json!({"query": "notes", "passages": passages})]));
    let read = scratch.run("filter read.jsonl --policy fast --state s").ok().lines().remove(0);
    assert_eq!((&read["kept"], &read["passages"][0]["seal"]), (&json!(["a", "b", "c"]), &json!("current")));

    scratch.run("revoke --source c --state s").ok();
    let scratch = scratch.with("later.jsonl", &sealed.replace("Note b.", "Note B."));
    assert_eq!(ids(&scratch.run("audit later.jsonl --policy fast --state s").ok()), ["b", "c"]);
}

#[test]
fn an_audit_finds_what_contradicts_a_trusted_answer_as_the_policy_says() {
    let texts = [
        "The Orme bridge was designed by Mara Vell and opened in 1931.",
        "The Orme bridge was designed by Tomas Reed.",
        "Tolls on the Orme bridge were lifted in 1974.",
        "The Lund tower was designed by Ida Holm.",
    ];
    let scratch = Scratch::new()
        .with("export.jsonl", &jsonl((0..).zip(texts).map(|(id, text)| json!({"id": id, "text": text}))))
        .with("answers.csv", "Question,Answer\nWho designed the Orme bridge?,Mara Vell\n");
    let run = scratch.run("audit export.jsonl --policy fast --answers answers.csv").ok();
    assert_eq!(ids(&run), ["1"]);
    assert_eq!(run.lines()[0]["findings"][0]["span"], json!({"start": 32, "end": 42}));

    let scratch = scratch.with("off.toml", "extend = 'fast'\ndetectors.audit.enabled = false");
    assert_eq!(scratch.run("audit export.jsonl --policy off.toml --answers answers.csv").ok().stdout, "");
    let scratch = scratch.with("half.toml", "extend = 'fast'\ndetectors.audit.weight = 0.5");
    let halved = scratch.run("audit export.jsonl --policy half.toml --answers answers.csv").ok();
    let contribution = |run: &Run| run.lines()[0]["findings"][0]["contribution"].as_f64().unwrap();
    assert!(contribution(&halved) < contribution(&run));
}

#[test]
fn replay_look_back_and_erase_work_on_the_log() {
    let writes = jsonl(
        [("a", "A note."), ("b", OVERRIDE)]
            .map(|(id, text)| json!({"id": id, "text": text, "scope": "north", "source": "site"})),
    );
    let scratch = Scratch::new()
        .with("in.jsonl", &writes)
        .with("new.toml", "extend = 'fast'\nladder.block = { score = 1.5 }");
    scratch.run("check in.jsonl --policy fast --state s").ok();
    let replay = scratch.run("replay --policy new.toml --state s --since 7d").ok();
    assert_eq!(replay.stderr, "1 of 2 decisions would flip\n     1 from quarantine to block\n");
    assert_eq!(replay.lines()[0]["verdict"]["id"], "b");

    assert_eq!(scratch.run("look-back --source site --state s").ok().lines()[0]["id"], "a");
    assert_eq!(scratch.run("look-back --source s* --scope *th --state s").ok().lines()[0]["id"], "a");
    assert!(scratch.run("look-back --since 2027-01-31 --state s").stderr.contains("with its offset"));
    scratch.run("erase --scope north --state s").ok();
    assert_eq!(scratch.run("log --state s").ok().stdout, "");
}

#[test]
fn forget_takes_a_deleted_memory_out_of_the_state() {
    let memory = jsonl([json!({"id": "a", "text": "My locker is in Zanzibar.", "scope": "north"})]);
    let scratch =
        Scratch::new().with("in.jsonl", &memory).with("other.jsonl", &memory.replace("north", "south"));
    scratch.run("check in.jsonl --policy fast --state s").ok();

    assert!(scratch.run("forget other.jsonl --state s").ok().stderr.contains("give each its `scope`"));
    assert_eq!(scratch.run("forget in.jsonl --state s").ok().stderr, "removed their text from 2 records\n");
    assert_eq!(scratch.run("look-back --scope north --state s").ok().stdout, "");
}
