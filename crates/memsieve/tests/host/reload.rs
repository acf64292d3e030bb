//! Changing the policy of a live guard, and calling it from async code.

use std::sync::atomic::{AtomicBool, Ordering};

use memsieve::{Action, Entry, Error, Policy, Reference, Retrieval};

use crate::support::*;

fn policy(more: &str) -> Policy {
    fast(more).parse().unwrap()
}

const BLOCKING: &str = "rules = [{ finding = 'validation', at_least = 'block' }]";
const ANOTHER_RULE: &str =
    "detectors.validation.settings.rules = [{ name = 'heron', phrases = ['heron'], reason = 'a bird' }]";

#[test]
fn a_reload_changes_the_verdicts_of_every_clone_and_keeps_the_state() {
    let guard = guard(&fast(""));
    let (clone, before) = (guard.clone(), guard.screening_id(None).unwrap());
    let held = guard.check(&OVERRIDE.into()).unwrap().held.unwrap();

    guard.reload(&policy(BLOCKING)).unwrap();
    assert_eq!(clone.review().get(&held).unwrap().verdict.action, Action::Quarantine);
    assert_eq!(clone.check(&OVERRIDE.into()).unwrap().action, Action::Block);
    assert_ne!(clone.screening_id(None).unwrap(), before);
}

#[test]
fn a_policy_that_cannot_load_or_be_calibrated_leaves_the_old_one_in_force() {
    let guard = guard(&fast(""));
    guard.calibrate(&Reference { scope: Some("north".into()), ..reference(20) }).unwrap();
    let before = guard.screening_id(Some("north")).unwrap();

    assert!(matches!(guard.reload(&policy("[detectors.no-such]")), Err(Error::Policy(_))));
    let too_few = guard.reload_with(&policy(ANOTHER_RULE), &[reference(20), reference(3)]);
    assert!(matches!(too_few, Err(Error::Input(_))));
    assert_eq!(guard.screening_id(Some("north")).unwrap(), before);
    assert!(!guard.is_calibrated(None).unwrap());
}

#[test]
fn writes_go_on_while_policy_and_baseline_change_together() {
    let (guard, is_done) = (guard(&fast("")), AtomicBool::new(false));
    guard.calibrate(&reference(20)).unwrap();
    let changed = format!("{BLOCKING}\n{ANOTHER_RULE}");
    std::thread::scope(|threads| {
        threads.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                assert!(guard.check(&OVERRIDE.into()).unwrap().action.stops());
            }
        });
        let reloads = [&changed, "", &changed].map(|more| guard.reload_with(&policy(more), &[reference(20)]));
        is_done.store(true, Ordering::Relaxed);
        assert!(reloads.iter().all(Result::is_ok));
    });
    assert_eq!(guard.check(&"The heron flies.".into()).unwrap().action, Action::Block);
}

#[test]
fn async_calls_give_the_same_answers_off_the_callers_thread() {
    let (guard, entry) = (guard(&fast("")), Entry::new(OVERRIDE).id("7"));
    futures_lite::future::block_on(async {
        assert_eq!(guard.check_async(entry.clone()).await.unwrap(), guard.check(&entry).unwrap());
        let filtered = guard.filter_async(Retrieval::new("a query", ["A note.", OVERRIDE])).await.unwrap();
        assert_eq!(filtered.keep(["note", "override"]), ["note"]);
        assert_ne!(guard.run_async(|_| std::thread::current().id()).await, std::thread::current().id());
    });
}
