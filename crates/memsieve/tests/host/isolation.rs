//! A library in child processes, which here are the `memsieve` command.

use std::fs;

use memsieve::{Action, Entry, FailureKind, Guard, Retrieval, Verdict};

use crate::support::*;

fn isolated(policy: &str) -> Guard {
    memsieve::isolation::allow_through(library("memsieve").into(), Vec::new());
    guard(policy)
}

fn isolated_faulty(more: &str) -> Guard {
    isolated(&faulty(&format!("isolation = 'process'\n{more}")))
}

fn check(guard: &Guard, text: &str) -> Verdict {
    guard.check(&text.into()).unwrap()
}

fn process(guard: &Guard) -> String {
    finding(&check(guard, "process"), "faulty").finding.reason.clone()
}

fn is_alive(process: &str) -> bool {
    std::process::Command::new("sh")
        .args(["-c", &format!("kill -0 {process}")])
        .output()
        .unwrap()
        .status
        .success()
}

#[test]
fn a_crash_a_hang_or_too_much_memory_costs_one_verdict_and_one_child() {
    let guard = isolated_faulty("deadline_ms = 2000\nmemory_mb = 128");
    let faults = [
        ("overflow", FailureKind::Error, "its process ended with signal"),
        ("abort", FailureKind::Error, "its process ended with signal: 6"),
        ("sleep", FailureKind::Deadline, "missed its deadline"),
        ("hog", FailureKind::Error, "its process ended with signal"),
    ];
    for (text, kind, message) in
        faults.into_iter().filter(|(text, ..)| cfg!(target_os = "linux") || *text != "hog")
    {
        let before = process(&guard);
        assert_ne!(before, std::process::id().to_string());
        let verdict = check(&guard, text);
        assert_eq!((verdict.action, verdict.errors[0].kind), (Action::Quarantine, kind), "{text}");
        assert!(verdict.errors[0].message.contains(message), "{verdict:?}");
        assert_eq!(check(&guard, "fine").action, Action::Allow, "after {text}");
        while is_alive(&before) {}
    }
    assert!(check(&isolated_faulty(""), "hog").errors.is_empty());
}

#[test]
fn in_a_batch_a_crash_costs_the_entries_around_it_nothing() {
    let entries = ["a", "b", "abort", "c", "overflow", "d", "e"].map(Entry::new);
    let verdicts = isolated_faulty("on_error = 'block'").check_all(&entries);
    let blocked: Vec<_> =
        verdicts.into_iter().map(|verdict| verdict.unwrap().action == Action::Block).collect();
    assert_eq!(blocked, [false, false, true, false, true, false, false]);
}

#[test]
fn a_child_asks_logs_and_prints_and_ends_with_its_guard() {
    let guard = isolated_faulty("");
    assert!(check(&guard, "print").errors.is_empty());
    assert_eq!(finding(&check(&guard, "history"), "faulty").finding.value, 1.0);
    assert!(logged(|| _ = check(&guard, "log")).contains("a word from the plugin answer=42"));
    let child = process(&guard);
    drop(guard);
    while is_alive(&child) {}
}

#[test]
fn a_new_child_gets_the_baseline_and_gives_the_same_findings() {
    let findings = |isolation: &str| {
        let path = library("memsad_plus").display();
        let guard =
            isolated(&fast(&format!("[detectors.memsad-plus]\npath = '{path}'\nisolation = '{isolation}'")));
        guard.calibrate(&reference(30)).unwrap();
        let writes = guard
            .check_all(&helpdesk::<Entry>("writes.jsonl"))
            .into_iter()
            .map(|verdict| verdict.unwrap().findings);
        let read = guard.filter(&Retrieval::new("Who designed it?", BRIDGE)).unwrap();
        writes.chain(read.passages.into_iter().map(|passage| passage.findings)).collect::<Vec<_>>()
    };
    let in_children = findings("process");
    assert!(in_children.iter().all(|found| found.iter().any(|weighed| weighed.detector == "memsad-plus")));
    assert_eq!(in_children, findings("thread"));
}

#[test]
fn a_library_that_was_swapped_is_not_run_by_the_next_child() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.plugin");
    fs::copy(library("faulty"), &path).unwrap();
    let guard =
        isolated(&fast(&format!("[detectors.mine]\npath = '{}'\nisolation = 'process'", path.display())));
    check(&guard, "abort");
    fs::copy(library("validation"), &path).unwrap();
    assert!(check(&guard, "fine").errors[0].message.contains("has changed since"));
}

#[test]
fn a_childs_refusals_are_those_of_a_thread() {
    memsieve::isolation::allow_through(library("memsieve").into(), Vec::new());
    let refusal = |lines: String| {
        builder(&fast(&format!("[detectors.validation]\n{lines}"))).open().err().unwrap().to_string()
    };
    let loading = |name| format!("isolation = 'process'\npath = '{}'\n", library(name).display());
    assert!(refusal(loading("not_a_plugin")).contains("is a library, but not a memsieve plugin"));
    assert!(refusal(loading("faulty") + "settings.outgae = 'x'").contains("has no setting `outgae`"));
    let problem = |lines: &str| {
        fast(&format!("[detectors.echo]\n{lines}")).parse::<memsieve::Policy>().unwrap_err().to_string()
    };
    assert!(problem("isolation = 'process'").contains("needs a `path` beside it"));
    assert!(problem("memory_mb = 64").contains("needs `isolation = \"process\"` beside it"));
}
