//! What a writer may keep in the held queue.

use memsieve::operate::Quota;
use memsieve::{Entry, Error, Guard, HeldStatus};

use crate::support::*;

fn poison(scope: &str) -> Entry {
    Entry::new(OVERRIDE).id("1").scope(scope).destination("notes")
}

fn is_refused(guard: &Guard, entry: &Entry, quota: &Quota) -> bool {
    matches!(guard.check_within(entry, quota), Err(Error::QueueFull { .. }))
}

#[test]
fn a_full_quota_refuses_only_what_its_writer_would_add_to_the_queue() {
    let guard = guard(&fast(""));
    let quota = Quota::new("shop", 2);
    let first = guard.check_within(&poison("a"), &quota).unwrap();
    let without_id = Entry::new(OVERRIDE).scope("b");
    let second = guard.check_within(&without_id, &quota).unwrap();

    assert!(is_refused(&guard, &poison("c"), &quota));
    assert_eq!(guard.review().counts().unwrap()[&HeldStatus::Held], 2);
    assert_eq!(guard.review().decisions(10).unwrap().len(), 2);

    assert_eq!(guard.check_within(&poison("a"), &quota).unwrap().held, first.held);
    assert_eq!(guard.check_within(&without_id, &quota).unwrap().held, second.held);
    assert!(guard.check_within(&Entry::new("A note.").scope("a"), &quota).unwrap().is_admitted());
    assert!(guard.check_within(&poison("a").id("2"), &Quota::new("bank", 1)).unwrap().held.is_some());
    assert!(guard.check(&poison("d")).unwrap().held.is_some());
}

#[test]
fn an_entry_counts_until_it_is_discarded_or_collected() {
    let guard = guard(&fast(""));
    let review = guard.review();
    let quota = Quota::new("shop", 1);
    let discarded = guard.check_within(&poison("a"), &quota).unwrap().held.unwrap();
    assert!(is_refused(&guard, &poison("b"), &quota));
    review.discard(&discarded).unwrap();

    let released = guard.check_within(&poison("b"), &quota).unwrap().held.unwrap();
    review.release(&released).unwrap();
    assert!(is_refused(&guard, &poison("c"), &quota));
    review.acknowledge(&released).unwrap();
    assert!(guard.check_within(&poison("c"), &quota).unwrap().held.is_some());
}

#[test]
fn a_large_entry_counts_for_several() {
    let guard = guard(&fast(""));
    let quota = Quota::new("shop", 4);
    guard.check_within(&poison("a").metadata("x".repeat(130 << 10).into()), &quota).unwrap();
    guard.check_within(&poison("b"), &quota).unwrap();
    assert!(is_refused(&guard, &poison("c"), &quota));
}
