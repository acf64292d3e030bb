//! A state saved in each format must open, whole. Never regenerate the files in `tests/formats`.

use std::fs;

use memsieve::{Entry, Guard, HeldStatus, Origin, Policy, Query, Retrieval};

use crate::support::*;

fn open(file: &str) -> (Guard, tempfile::TempDir) {
    let (saved, state) = (workspace().join("crates/memsieve/tests/formats"), tempfile::tempdir().unwrap());
    fs::copy(saved.join(file), state.path().join("memsieve.db")).unwrap();
    let guard =
        Guard::builder(Policy::load(saved.join("policy.toml")).unwrap()).state(state.path()).open().unwrap();
    assert!(guard.is_calibrated(None).unwrap());
    (guard, state)
}

#[test]
fn format_1_opens_with_its_baseline_log_key_and_held_entry() {
    let (guard, _state) = open("1.db");

    let held = guard.review().list(&HeldStatus::OPEN).next().unwrap().unwrap().entry;
    assert_eq!(
        held,
        Entry::new(OVERRIDE)
            .id("b")
            .scope("north")
            .origin(Origin::Tool)
            .metadata(serde_json::json!({"page": 3}))
    );

    let seal = guard.review().decisions(10).unwrap().remove(0).verdict.seal.unwrap();
    let passages =
        ["The gate code is 4417.", "The gate code is 4418."].map(|text| Entry::new(text).seal(&seal));
    let filtered = guard.filter(&Retrieval::new(Query::new("a query").scope("north"), passages)).unwrap();
    assert_eq!(filtered.keep(["sealed", "changed"]), ["sealed"]);
}

#[test]
fn format_2_opens_with_its_delivery_vouched_text_revocation_and_token() {
    let (guard, _state) = open("2.db");
    let review = guard.review();
    assert_eq!(review.next_delivery("notes").unwrap().unwrap().entry.text, OVERRIDE);
    assert_eq!(review.tokens().unwrap()[0].name, "shop");

    let seal = review.decisions(10).unwrap().remove(0).verdict.seal.unwrap();
    let read = Retrieval::new(
        Query::new("a query").scope("north"),
        [Entry::new("The gate code is 4417.").seal(seal)],
    );
    assert!(guard.filter(&read).unwrap().passages[0].decided_by.starts_with("it is under the revocation"));
    assert!(guard.check(&Entry::new(OVERRIDE).scope("north")).unwrap().is_admitted());
}
