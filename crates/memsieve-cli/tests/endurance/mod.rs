//! What happens to a state folder over months: a full disk, damage, and several processes at once.

use std::fs;
use std::process::Command;

use serde_json::json;

use super::{OVERRIDE, Run, Scratch};

const CHECK: &str = "check --policy fast --state state --format jsonl";

/// Every other one is stopped.
fn writes(ids: std::ops::Range<usize>) -> String {
    let write = |id: usize| {
        let text = if id.is_multiple_of(2) { OVERRIDE } else { "The ferry leaves at nine." };
        format!("{}\n", json!({ "id": id, "text": text }))
    };
    ids.map(write).collect()
}

fn held(scratch: &Scratch) -> usize {
    scratch.run("held list --state state --format jsonl").ok().lines().len()
}

#[test]
fn on_a_full_disk_nothing_is_answered_that_was_not_stored_and_all_goes_on_once_there_is_room() {
    let scratch = Scratch::new().with("many.jsonl", &writes(0..400));
    // A limit on the size of files fails a write as a full disk does, and needs no privilege.
    let script = format!("trap '' XFSZ; ulimit -f 2000; exec \"$0\" {CHECK} many.jsonl");
    let mut limited = Command::new("sh");
    limited.args(["-c", &script, env!("CARGO_BIN_EXE_memsieve")]).current_dir(scratch.0.path());
    let full = Run::of(&mut limited);
    assert!(full.status == 2 && full.stderr.contains("check that its disk has room"), "{}", full.stderr);
    let answers = full.lines();
    assert!((1..400).contains(&answers.len()));
    assert_eq!(held(&scratch), answers.iter().filter(|answer| answer["held"].is_string()).count());

    let again = scratch.run(&format!("{CHECK} many.jsonl")).ok().lines();
    assert_eq!((&again[..answers.len()], held(&scratch)), (&answers[..], 200));
}

#[test]
fn a_damaged_state_is_named_and_neither_used_nor_replaced() {
    let scratch = Scratch::new().with("many.jsonl", &writes(0..40));
    scratch.run(&format!("{CHECK} many.jsonl")).ok();
    let path = scratch.0.path().join("state/memsieve.db");
    let whole = fs::read(&path).unwrap();
    let overwritten = [&whole[..4096], &vec![0xAA; whole.len() - 4096]].concat();
    for damaged in [whole[..whole.len() / 2].to_vec(), whole[100..].to_vec(), overwritten] {
        fs::write(&path, &damaged).unwrap();
        let run = scratch.run(&format!("{CHECK} many.jsonl"));
        assert!(
            run.status == 2 && run.stdout.is_empty() && run.stderr.contains("it is damaged"),
            "{}",
            run.stderr
        );
        assert!(fs::read(&path).unwrap() == damaged);
    }
    fs::write(&path, whole).unwrap();
    assert_eq!(held(&scratch), 20);
}

#[test]
fn two_processes_make_and_share_one_folder_and_agree_on_the_writes_that_both_get() {
    let scratch = Scratch::new().with("a.jsonl", &writes(0..200)).with("b.jsonl", &writes(100..300));
    let [a, b] = std::thread::scope(|scope| {
        let scratch = &scratch;
        let run = |file| scope.spawn(move || scratch.run(&format!("{CHECK} {file}")).ok().lines());
        ["a.jsonl", "b.jsonl"].map(run).map(|running| running.join().unwrap())
    });
    assert_eq!((&a[100..], held(&scratch)), (&b[..100], 150));
}
