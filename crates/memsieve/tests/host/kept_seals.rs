//! The state keeps the seals of a store that has no room for them.

use memsieve::operate::Selection;
use memsieve::{Entry, HeldStatus, SealKeeper, SealStatus, Sealing};

use crate::support::*;

const NOTE: &str = "The gate code is 4417.";

fn is_kept(keeper: &SealKeeper, text: &str) -> bool {
    keeper.filter(&[text], Sealing::IfKept).unwrap()[0].kept
}

fn write(keeper: &SealKeeper, text: &str) -> bool {
    keeper.check_all(vec![Entry::new(text).source("site")]).unwrap()[0].is_admitted()
}

#[test]
fn a_revocation_holds_until_the_text_is_forgotten() {
    let guard = guard(&fast(""));
    let keeper = guard.seal_keeper("notes", Some("north"));
    assert!(write(&keeper, NOTE) && is_kept(&keeper, NOTE));
    guard.review().revoke(&from("site")).unwrap();
    assert!(!is_kept(&keeper, NOTE) && !write(&keeper, NOTE) && !is_kept(&keeper, NOTE));

    keeper.forget(&[NOTE]).unwrap();
    assert!(write(&keeper, NOTE) && is_kept(&keeper, NOTE));
}

#[test]
fn undoing_a_revocation_brings_back_what_was_read_under_it() {
    let guard = guard(&fast(""));
    let keeper = guard.seal_keeper("notes", Some("north"));
    write(&keeper, NOTE);
    let revocation =
        guard.review().revoke(&Selection { scope: Some("north".into()), ..Selection::default() });
    assert!(!is_kept(&keeper, NOTE));
    guard.review().restore(&revocation.unwrap().id).unwrap();
    assert!(is_kept(&keeper, NOTE));
}

#[test]
fn seals_belong_to_one_store_and_scope_and_are_erased_with_that() {
    let guard = guard(&fast(""));
    let [north, south] = ["north", "south"].map(|scope| guard.seal_keeper("notes", Some(scope)));
    write(&north, NOTE);
    assert!(north.is_admitted(NOTE).unwrap() && !south.is_admitted(NOTE).unwrap());
    assert!(!guard.seal_keeper("other", Some("north")).is_admitted(NOTE).unwrap());

    write(&south, NOTE);
    guard.review().erase("north").unwrap();
    assert!(!north.is_admitted(NOTE).unwrap() && south.is_admitted(NOTE).unwrap());
}

#[test]
fn a_large_store_is_screened_once_and_again_only_under_another_policy() {
    let state = TestState::new();
    let notes = Vec::from_iter((0..1100).map(|room| format!("Room {room} has a window.")));
    let texts = Vec::from_iter(notes.iter().map(String::as_str).chain([OVERRIDE]));
    let screenings_of_a_read = |policy: &str| {
        let guard = builder(&fast(policy)).state(state.path()).open().unwrap();
        let mut verdicts = guard.seal_keeper("notes", None).filter(&texts, Sealing::IfKept).unwrap();
        assert!(!verdicts.pop().unwrap().kept);
        assert!(verdicts.iter().all(|verdict| verdict.kept && verdict.seal == SealStatus::Current));
        assert_eq!(guard.review().counts().unwrap()[&HeldStatus::Held], 1);
        guard.workloads()["validation"].calls
    };
    assert!(screenings_of_a_read("") > 1100);
    assert_eq!(screenings_of_a_read(""), 0);
    assert_eq!(screenings_of_a_read("mcp.tools.save.stores = ['text']"), 0);
    assert!(screenings_of_a_read("support = 0.4") > 1100);
    assert!(!state.contents().contains("has a window"));
}
