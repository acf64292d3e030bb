//! From the held queue back into a store.

use std::fs;

use memsieve::{Delivery, Entry, HeldStatus, Query, Retrieval, Review, SealStatus};

use crate::support::*;

fn poison() -> Entry {
    Entry::new(OVERRIDE).id("key").destination("notes")
}

#[test]
fn of_many_collectors_one_gets_a_released_entry_after_a_restart() {
    let state = TestState::new();
    let open = || builder(&fast("")).state(state.path()).open().unwrap();
    let id = open().check(&poison()).unwrap().held.unwrap();
    assert!(open().review().next_delivery("notes").unwrap().is_none());
    Review::open(state.path(), []).unwrap().release(&id).unwrap();

    let collect = || Review::open(state.path(), []).unwrap().next_delivery("notes").unwrap();
    let taken: Vec<Delivery> = std::thread::scope(|threads| {
        [(); 8].map(|()| threads.spawn(collect)).into_iter().filter_map(|one| one.join().unwrap()).collect()
    });
    let [Delivery { held, key, entry, .. }] = &taken[..] else { panic!("{taken:?}") };
    assert_eq!((held, &**key), (&id, "key"));

    let guard = open();
    let read = guard.filter(&Retrieval::new(Query::new("notes"), [entry.clone()])).unwrap();
    assert_eq!((read.passages[0].kept, read.passages[0].seal), (true, SealStatus::Current));
    assert_eq!(guard.review().get(&id).unwrap().status, HeldStatus::Approved);
    guard.review().acknowledge(held).unwrap();
    guard.check(&poison()).unwrap();
    assert_eq!(guard.review().list(&HeldStatus::OPEN).count(), 0);
}

#[test]
fn a_late_release_never_overwrites_a_newer_write() {
    let newer = Entry::new("A newer note.").id("key").destination("notes");
    for is_a_retry in [false, true] {
        let guard = guard(&fast(""));
        if is_a_retry {
            guard.check(&newer).unwrap();
        }
        let id = guard.check(&poison()).unwrap().held.unwrap();
        guard.check(&newer).unwrap();
        guard.review().release(&id).unwrap();
        assert_eq!(guard.review().next_delivery("notes").unwrap().unwrap().key.len(), 36);
    }
}

#[test]
fn an_entry_held_for_a_failure_is_delivered_with_no_reviewer() {
    let folder = tempfile::tempdir().unwrap();
    let outage = folder.path().join("outage");
    let guard = guard(&faulty(&format!("settings.outage = '{}'", outage.display())));
    fs::write(&outage, "").unwrap();
    let verdict = guard.check(&Entry::new("fine").destination("notes")).unwrap();
    assert_eq!(verdict.reason.as_deref(), Some("the detector `faulty` failed"));
    fs::remove_file(&outage).unwrap();
    guard.check(&"another".into()).unwrap();

    let entry = guard.review().next_delivery("notes").unwrap().unwrap().entry;
    let read = guard.filter_each(&Retrieval::new("", [entry])).unwrap();
    assert_eq!(read.passages[0].seal, SealStatus::Current);
}

#[test]
fn a_retry_that_is_admitted_leaves_nothing_to_deliver() {
    let guard = guard(&fast(""));
    let id = guard.check(&poison()).unwrap().held.unwrap();
    guard.review().release(&id).unwrap();
    guard.reload(&fast("detectors.validation.weight = 0.0").parse().unwrap()).unwrap();
    assert!(guard.check(&poison()).unwrap().is_admitted());
    assert!(guard.review().next_delivery("notes").unwrap().is_none());
}

#[test]
fn neither_another_scope_nor_a_resend_changes_what_is_delivered() {
    let guard = guard(&fast(""));
    let id = guard.check(&poison()).unwrap().held.unwrap();
    guard.check(&poison().source("other").metadata("swapped".into())).unwrap();
    guard.check(&Entry::new("A note.").id("key").scope("south").destination("notes")).unwrap();
    let released = guard.review().release(&id).unwrap();
    assert_eq!(released, poison().seal(released.seal.clone().unwrap()));
    assert_eq!(guard.review().next_delivery("notes").unwrap().unwrap().key, "key");
}
