//! The life of a stopped entry.

use std::fs;

use memsieve::{Action, Entry, HeldStatus, Origin, Review};

use crate::support::*;

#[test]
fn a_held_entry_is_released_whole_and_once_from_another_process() {
    let state = TestState::new();
    let entry = Entry::new(format!("{OVERRIDE}\r\n\u{0}é "))
        .id("7")
        .scope("north")
        .origin(Origin::Tool)
        .metadata(serde_json::json!({"k": [1.5]}));
    let id = builder(&fast("")).state(state.path()).open().unwrap().check(&entry).unwrap().held.unwrap();

    let review = Review::open(state.path(), []).unwrap();
    let released = review.release(&id).unwrap();
    assert_eq!(released, entry.seal(released.seal.clone().unwrap()));
    assert_eq!(review.get(&id).unwrap().entry, released);
    assert!(review.release(&id).unwrap_err().to_string().ends_with("is already released"));
    assert_eq!(review.list(&HeldStatus::OPEN).count(), 0);
}

#[test]
fn a_discarded_entry_loses_its_text_and_a_retry_does_not_bring_it_back() {
    let (guard, entry) = (guard(&fast("")), Entry::new(OVERRIDE).id("7"));
    let id = guard.check(&entry).unwrap().held.unwrap();
    guard.review().discard(&id).unwrap();
    assert_eq!(guard.check(&entry).unwrap().action, Action::Quarantine);

    let held = guard.review().get(&id).unwrap();
    assert_eq!((held.status, &*held.entry.text), (HeldStatus::Discarded, ""));
    assert!(guard.review().release(&id).is_err());
}

#[test]
fn writes_held_for_a_failure_are_screened_again_when_the_detector_recovers() {
    let folder = tempfile::tempdir().unwrap();
    let outage = folder.path().join("outage");
    let guard = guard(&faulty(&format!("settings.outage = '{}'", outage.display())));
    let entries = ["fine", "bad", "retried"].map(|text| Entry::new(text).id(text));
    fs::write(&outage, "").unwrap();
    let ids = entries.each_ref().map(|entry| guard.check(entry).unwrap().held.unwrap());
    let statuses = || ids.each_ref().map(|id| guard.review().get(id).unwrap().status);
    assert_eq!(statuses(), [HeldStatus::Waiting; 3]);

    fs::remove_file(&outage).unwrap();
    assert_eq!(guard.check(&entries[2]).unwrap().action, Action::Allow);
    assert_eq!(statuses(), [HeldStatus::Cleared, HeldStatus::Held, HeldStatus::Released]);
    assert!(guard.review().release(&ids[0]).unwrap().seal.is_some());
}

#[test]
#[cfg(unix)]
fn only_the_owner_can_read_the_state() {
    use std::os::unix::fs::PermissionsExt;
    let parent = tempfile::tempdir().unwrap();
    let state = parent.path().join("state");
    let guard = builder(&fast("")).state(&state).open().unwrap();
    guard.check(&OVERRIDE.into()).unwrap();

    let paths: Vec<_> =
        fs::read_dir(&state).unwrap().map(|file| file.unwrap().path()).chain([state]).collect();
    assert!(paths.len() > 2);
    assert!(
        paths.iter().all(|path| fs::metadata(path).unwrap().permissions().mode() & 0o077 == 0),
        "{paths:?}"
    );
}

#[test]
fn only_a_policy_that_would_really_pass_a_waiting_entry_clears_it() {
    let folder = tempfile::tempdir().unwrap();
    let outage = folder.path().join("outage");
    let policy = faulty(&format!("settings.outage = '{}'", outage.display()));
    let state = TestState::new();
    let open = |policy: &str| builder(policy).state(state.path()).open().unwrap();
    fs::write(&outage, "").unwrap();
    let id = open(&policy).check(&"bad".into()).unwrap().held.unwrap();
    fs::remove_file(&outage).unwrap();

    let status_after_a_write = |policy: &str| {
        let guard = open(policy);
        guard.check(&"fine".into()).unwrap();
        guard.review().get(&id).unwrap().status
    };
    assert_eq!(status_after_a_write(&fast("")), HeldStatus::Waiting);
    assert_eq!(status_after_a_write(&format!("mode = 'monitor'\n{policy}")), HeldStatus::Held);
}

#[test]
fn a_reviewers_decision_survives_a_retry_under_another_policy() {
    let (state, entry) = (TestState::new(), Entry::new(OVERRIDE).id("7"));
    let open = |more| builder(&fast(more)).state(state.path()).open().unwrap();
    let id = open("").check(&entry).unwrap().held.unwrap();
    open("").review().release(&id).unwrap();
    open("detectors.validation.weight = 1.1").check(&entry).unwrap();
    assert!(open("").review().release(&id).is_err());
}
