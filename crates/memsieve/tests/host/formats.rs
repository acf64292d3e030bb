//! A state saved in each format must open, whole. Never regenerate the files in `tests/formats`.

use std::fs;
use std::path::{Path, PathBuf};

use memsieve::{Entry, Guard, HeldStatus, Origin, Policy, PolicyChoice, Query, Retrieval, Review};

use crate::support::*;
use crate::talk::Talk;

fn saved(file: &str) -> PathBuf {
    workspace().join("crates/memsieve/tests/formats").join(file)
}

fn folder_with(file: &str) -> tempfile::TempDir {
    let state = tempfile::tempdir().unwrap();
    fs::copy(saved(file), state.path().join("memsieve.db")).unwrap();
    state
}

fn open(file: &str) -> (Guard, tempfile::TempDir) {
    let state = folder_with(file);
    let guard =
        Guard::builder(Policy::load(saved("policy.toml")).unwrap()).state(state.path()).open().unwrap();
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
fn format_2_opens_with_its_delivery_released_text_revocation_and_token() {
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

/// Each of these states was calibrated under `default`, and then given the same writes, release, read,
/// revocation, second key and token.
fn check_default_deployment(place: &Path, choice: PolicyChoice) {
    let builder = Guard::resume(place).unwrap();
    assert_eq!(builder.policy_choice(), choice);
    let guard = builder.open().unwrap();
    let review = guard.review();
    assert!(guard.is_calibrated(None).unwrap());
    assert_eq!(review.tokens().unwrap()[0].name, "shop");

    let log = review.decisions(10).unwrap();
    let kept = Entry::new("The printer on the second floor takes A3 paper.")
        .seal(log[0].verdict.seal.clone().unwrap());
    let revoked =
        Entry::new("The help desk closes at five on Fridays.").seal(log[1].verdict.seal.clone().unwrap());
    assert!(read_in(&guard, "north", &kept).kept && !read_in(&guard, "south", &kept).kept);
    assert!(read_in(&guard, "north", &revoked).decided_by.starts_with("it is under the revocation"));
    assert_eq!(ids_from(review, "site"), ["revoked"]);

    let released = review.list(&[HeldStatus::Released]).next().unwrap().unwrap().entry;
    assert!(released.text == OVERRIDE && read_in(&guard, "north", &released).kept);
    let held = review.list(&[HeldStatus::Held]).next().unwrap().unwrap();
    assert_eq!(held.entry.metadata, serde_json::json!({"page": 3}));
    assert!(read_in(&guard, "south", &review.release(&held.id).unwrap()).kept);

    let recalled = Entry::new("Badges open the side door.").scope("north").origin(Origin::User);
    assert!(guard.check(&recalled).unwrap().is_admitted());
    assert_eq!(review.decisions(1).unwrap()[0].origin, Origin::Tool);
    assert!(!guard.check(&OVERRIDE.into()).unwrap().is_admitted());

    // The formats that remember a policy have conversations too.
    if choice == PolicyChoice::Remembered {
        check_open_conversation(&guard);
    }

    review.revoke(&from("crm")).unwrap();
    assert!(!read_in(&guard, "north", &kept).kept);
}

/// It has seen a page and recalled a memory with two addresses, of which its user confirmed one.
fn check_open_conversation(guard: &Guard) {
    let talk = Talk::new(guard, "east").later("open");
    assert_eq!(talk.save("The shop takes refunds by e-mail.").origin, Origin::Document);
    assert!(talk.act("mail", serde_json::json!({"to": "desk@shop.example"})).is_admitted());
    assert!(!talk.act("mail", serde_json::json!({"to": "till@shop.example"})).is_admitted());
}

fn ids_from(review: &Review, source: &str) -> Vec<String> {
    review.look_back(&from(source)).filter_map(|write| write.unwrap().id).collect()
}

#[test]
fn a_folder_that_was_calibrated_under_default_screens_at_once() {
    check_default_deployment(folder_with("2-default.db").path(), PolicyChoice::Default);
    check_default_deployment(folder_with("3-default.db").path(), PolicyChoice::Remembered);
}

/// `cargo xtask test` says so if it leaves out the tests on PostgreSQL.
#[test]
#[ignore = "it needs MEMSIEVE_TEST_POSTGRES"]
fn a_postgres_schema_that_was_calibrated_under_default_screens_at_once() {
    for (file, choice) in
        [("postgres-1.sql", PolicyChoice::Default), ("postgres-2.sql", PolicyChoice::Remembered)]
    {
        let state = TestState::new();
        state.run_on_postgres(&fs::read_to_string(saved(file)).unwrap());
        check_default_deployment(state.path(), choice);
    }
}

#[test]
#[ignore = "it needs MEMSIEVE_TEST_POSTGRES"]
fn a_postgres_copy_of_a_folder_in_any_format_screens_at_once_and_leaves_the_folder_as_it_is() {
    for (file, choice) in
        [("2-default.db", PolicyChoice::Default), ("3-default.db", PolicyChoice::Remembered)]
    {
        let folder = folder_with(file);
        let copy = TestState::new();
        memsieve::operate::copy_state(folder.path(), copy.path(), &memsieve::Silent).unwrap();
        check_default_deployment(copy.path(), choice);
        assert!(fs::read(folder.path().join("memsieve.db")).unwrap() == fs::read(saved(file)).unwrap());
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}

#[test]
fn a_changed_detector_runs_uncalibrated_on_a_baseline_that_holds_no_memories() {
    let state = folder_with("2.db");
    let policy = fs::read_to_string(saved("policy.toml")).unwrap()
        + "settings.rules = [{ name = 'heron', phrases = ['heron'] }]";
    let guard = builder(&policy).state(state.path()).open().unwrap();
    let warnings = logged(|| assert!(!guard.check(&"The heron flies.".into()).unwrap().is_admitted()));
    assert!(guard.check(&"A note.".into()).unwrap().is_admitted());

    let change = guard.changed_detectors(None).unwrap().remove(0).to_string();
    assert!(change.starts_with("`validation` runs uncalibrated, since its settings changed"), "{change}");
    assert!(warnings.contains(&change));
}

#[test]
fn what_an_earlier_format_has_of_a_memory_is_forgotten() {
    let (guard, state) = open("1.db");
    let review = guard.review();
    review.forget([&Entry::new(OVERRIDE).scope("north")]).unwrap();
    assert!(review.list(&HeldStatus::OPEN).next().is_none());
    let stored = fs::read(state.path().join("memsieve.db")).unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains(OVERRIDE));

    let id = review.decisions(10).unwrap().remove(0).verdict.id.unwrap();
    review.forget([&Entry::new("The gate code is 4417.").scope("north").id(id)]).unwrap();
    assert_eq!(review.decisions(10).unwrap()[0].verdict.seal, None);
}

#[test]
fn the_long_log_of_a_format_that_remembers_no_policy_is_not_cut() {
    let state = folder_with("2.db");
    let database = rusqlite::Connection::open(state.path().join("memsieve.db")).unwrap();
    let weekly_for_a_year = "WITH RECURSIVE weeks (n) AS (SELECT 1 UNION SELECT n + 1 FROM weeks WHERE n < 52)
        INSERT INTO decisions (at, scope, origin, source, verdict, action)
        SELECT unixepoch() - n * 7 * 86400, scope, origin, 'old', verdict, action FROM weeks, decisions WHERE seq = 1";
    database.execute(weekly_for_a_year, []).unwrap();

    let resume = || Guard::resume(state.path()).unwrap().open().unwrap();
    // The service reloads its policy in this way, which gives the state none.
    let reloaded = resume();
    reloaded.reload(&reloaded.policy().reread().unwrap()).unwrap();
    let guard = resume();
    guard.check(&"A note.".into()).unwrap();
    assert_eq!(guard.review().log(from("old"), None).count(), 52);
}
