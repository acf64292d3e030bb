//! A state saved in each format must open, whole. Never regenerate the files in `tests/formats`.

use std::fs;

use memsieve::{Entry, Guard, HeldStatus, Origin, Policy, Query, Retrieval};

use crate::support::*;

#[test]
fn format_1_opens_with_its_baseline_log_key_and_held_entry() {
    let (saved, state) = (workspace().join("crates/memsieve/tests/formats"), tempfile::tempdir().unwrap());
    fs::copy(saved.join("1.db"), state.path().join("memsieve.db")).unwrap();
    let guard =
        Guard::builder(Policy::load(saved.join("policy.toml")).unwrap()).state(state.path()).open().unwrap();
    assert!(guard.is_calibrated(None).unwrap());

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
