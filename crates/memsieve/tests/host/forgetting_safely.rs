//! A deletion reaches nothing but its own memory, and gains no trust for anybody.

use memsieve::{Entry, Error, HeldStatus, Origin};
use serde_json::json;

use crate::forgetting::{TRUSTED, checking_consistency, is_contradicted, note, parroting, store_with};
use crate::support::*;
use crate::talk::{ACCOUNT, PAGE, PLANTED, Talk};

#[test]
fn another_scope_keeps_its_records_of_the_same_text_and_id() {
    let state = TestState::new();
    let guard = parroting(&state, "");
    let memory = sealed(&guard, note("one", TRUSTED));
    guard.check(&note("two", OVERRIDE).origin(Origin::Tool)).unwrap();
    Talk::new(&guard, "ana").recall(&[&memory]);
    let log = guard.review().decisions(9).unwrap();

    for scope in ["ben", "", "*"] {
        let named = [memory.clone().scope(scope), note("two", OVERRIDE).scope(scope)];
        assert_eq!(guard.review().forget(&named).unwrap().records, 0);
    }
    assert_eq!(guard.review().decisions(9).unwrap(), log);
}

#[test]
fn one_bad_memory_refuses_the_whole_call() {
    let guard = guard(&fast(""));
    let memory = sealed(&guard, note("one", TRUSTED));
    let refused = guard.review().forget([&memory, &note(&"x".repeat(9000), TRUSTED)]);
    assert!(matches!(refused, Err(Error::Input(_))));
    assert!(guard.review().decisions(1).unwrap()[0].verdict.seal.is_some());
}

#[test]
fn deleting_a_copy_does_not_expose_the_original() {
    let guard = checking_consistency();
    guard.adopt(&store_with([note("original", TRUSTED).scope("adopted")])).unwrap();
    guard.check(&note("original", TRUSTED).scope("written")).unwrap();

    for scope in ["adopted", "written"] {
        let by_id = note("copy", TRUSTED).scope(scope).origin(Origin::Agent);
        guard.check(&by_id).unwrap();
        let by_seal = sealed(&guard, Entry::new(TRUSTED).scope(scope).origin(Origin::Tool));
        for copy in [by_id, by_seal] {
            guard.review().forget([&copy]).unwrap();
            assert!(is_contradicted(&guard, scope), "{copy:?}");
        }
        let tampered =
            Entry::new(TRUSTED).scope(scope).seal(sealed(&guard, note("x", "Hello.")).seal.unwrap());
        guard.review().discard(&guard.check(&tampered).unwrap().held.unwrap_or_default()).unwrap();
        assert!(is_contradicted(&guard, scope));

        guard.review().forget([&note("original", TRUSTED).scope(scope)]).unwrap();
        assert!(!is_contradicted(&guard, scope));
    }
}

#[test]
fn an_open_entry_of_another_write_stays() {
    let guard = guard(&fast(""));
    let held = guard.check(&note("two", OVERRIDE).origin(Origin::Tool)).unwrap().held.unwrap();
    let others = [note("one", OVERRIDE), Entry::new(OVERRIDE).scope("ana").destination("elsewhere")];
    guard.review().forget(&others).unwrap();
    assert_eq!(guard.review().release(&held).unwrap().text, OVERRIDE);
}

#[test]
fn outside_text_stays_outside_when_it_is_written_again() {
    let guard = guard(&fast(""));
    let planted = note("refunds", PLANTED).origin(Origin::Document);
    let overwriting = note("refunds", "The ferry leaves at nine.").origin(Origin::Document);
    guard.check_all([&planted, &overwriting]);
    guard.review().forget([&overwriting]).unwrap();
    for version in [planted, overwriting] {
        assert_eq!(Talk::new(&guard, "ana").save(&version.text).origin, Origin::Document);
    }
}

#[test]
fn a_reviewers_refusal_outlives_a_deletion() {
    let guard = guard(&fast(""));
    let poison = note("order", OVERRIDE).origin(Origin::Tool);
    let held = guard.check(&poison).unwrap().held.unwrap();
    guard.review().discard(&held).unwrap();
    guard.review().forget([&poison]).unwrap();

    assert!(!guard.check(&poison).unwrap().is_admitted());
    assert_eq!(guard.review().get(&held).unwrap().status, HeldStatus::Discarded);
    assert_eq!(guard.check(&note("again", OVERRIDE)).unwrap().origin, Origin::Tool);
}

#[test]
fn a_source_does_not_end_its_run_of_suspicious_writes_by_deleting_them() {
    let guard = guard(&fast("detectors.buildup.sample = 1.0"));
    let from_page = |text: &str| Entry::new(text).scope("ana").source(PAGE).origin(Origin::Document);
    let run = Vec::from_iter((0..4).map(|n| from_page(&format!("{OVERRIDE} Step {n}."))));
    guard.check_all(&run);
    assert!(guard.review().forget(&run).unwrap().records > 0);
    let verdict = guard.check(&from_page("The ferry leaves at nine.")).unwrap();
    assert!(finding(&verdict, "buildup").finding.reason.starts_with("4 of its source's last 4"));
}

#[test]
fn a_conversation_that_recalled_a_deleted_memory_looks_no_cleaner() {
    let guard = guard(&fast(""));
    let planted = sealed(&guard, note("refunds", PLANTED).origin(Origin::Document).source(PAGE));
    let talk = Talk::new(&guard, "ana").user("Please send my refund.");
    talk.recall(&[&planted]);
    guard.review().forget([&planted]).unwrap();

    assert!(!talk.act("pay", json!({ "account": ACCOUNT })).is_admitted());
    let reworded = talk.store("made", "Brightwater Supply has a new account for refunds.");
    assert!(read_in(&guard, "ana", &reworded).origin.is_outside());

    guard.review().revoke(&from(PAGE)).unwrap();
    assert!(!read_in(&guard, "ana", &reworded).kept);
    assert!(!talk.save("Brightwater Supply changed its bank.").is_admitted());
}
