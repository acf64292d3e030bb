//! The state remembers its policy, and a mistyped path makes no state.

use std::fs;

use memsieve::{Action, Guard, Policy, PolicyChoice};

use crate::support::*;

const BLOCKING: &str = "rules = [{ finding = 'validation', at_least = 'block' }]\nlog.retention_days = 365";

fn resumed(state: &TestState) -> Guard {
    Guard::resume(state.path()).unwrap().open().unwrap()
}

#[test]
fn a_guard_with_no_policy_has_the_last_one_that_was_given() {
    let state = TestState::new();
    assert_eq!(Guard::resume(state.path()).unwrap().policy_choice(), PolicyChoice::Default);
    let given = builder(&fast(BLOCKING)).state(state.path()).open().unwrap();
    assert_eq!(Guard::resume(state.path()).unwrap().policy_choice(), PolicyChoice::Remembered);

    let guard = resumed(&state);
    assert_eq!(guard.check(&OVERRIDE.into()).unwrap().action, Action::Block);
    assert_eq!(guard.screening_id(None).unwrap(), given.screening_id(None).unwrap());
    assert!(guard.policy().to_string().contains("retention_days = 365"));

    guard.reload(&Policy::load("fast").unwrap()).unwrap();
    assert_eq!(resumed(&state).policy().name().as_deref(), Some("fast"));
}

#[test]
fn a_remembered_policy_outlives_its_files_and_can_be_read_from_them_again() {
    let state = TestState::new();
    let folder = tempfile::tempdir().unwrap();
    let [base, top] = ["base.toml", "top.toml"].map(|name| folder.path().join(name));
    fs::write(&base, fast(BLOCKING)).unwrap();
    fs::write(&top, "extend = 'base.toml'\nsupport = 0.25").unwrap();
    let given = Guard::builder(Policy::load(&top).unwrap()).state(state.path()).open().unwrap().policy();

    fs::write(&base, fast("")).unwrap();
    assert!(!resumed(&state).policy().reread().unwrap().to_string().contains("365"));
    drop(folder);
    assert_eq!(resumed(&state).policy().to_string(), given.to_string());
}

#[test]
fn a_trial_an_audit_or_a_policy_that_fails_is_not_remembered() {
    let state = TestState::new();
    let on_state = |policy: &str| builder(&fast(policy)).state(state.path());
    let given = on_state(BLOCKING).open().unwrap().policy().to_string();
    on_state("").open_on_trial().unwrap();
    on_state("").auditor(Default::default()).unwrap();
    assert!(on_state("[detectors.no-such]").open().is_err());
    assert_eq!(resumed(&state).policy().to_string(), given);
}

#[test]
fn a_required_state_is_made_only_in_an_empty_folder() {
    let parent = tempfile::tempdir().unwrap();
    let open = |name: &str| builder(&fast("")).state(parent.path().join(name)).require_state().open();
    assert!(open("mistyped").err().unwrap().to_string().contains("there is none in"));
    assert_eq!(fs::read_dir(parent.path()).unwrap().count(), 0);

    fs::create_dir(parent.path().join("empty")).unwrap();
    assert!(open("empty").is_ok() && open("empty").is_ok());
    assert!(open("").is_err());
}
