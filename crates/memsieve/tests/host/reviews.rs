//! The record of reviews, and deciding on many entries that were counted earlier.

use memsieve::operate::{Order, ReviewOutcome, Selection};
use memsieve::{Entry, Guard, HeldStatus};

use crate::support::*;

fn hold(guard: &Guard, id: &str, scope: &str, source: &str) -> String {
    let entry = Entry::new(format!("{OVERRIDE} {id}")).id(id).scope(scope).source(source);
    guard.check(&entry).unwrap().held.unwrap()
}

#[test]
fn a_review_is_recorded_once_with_its_reviewer_and_goes_with_its_scope() {
    let guard = guard(&fast(""));
    let review = guard.review();
    let released = hold(&guard, "1", "north", "site");
    let discarded = hold(&guard, "2", "south", "mail");
    review.as_reviewer("ada").release(&released).unwrap();
    assert!(review.as_reviewer("bob").discard(&released).is_err());
    review.discard(&discarded).unwrap();

    let recorded = |selection| Vec::from_iter(review.reviews(selection, None).map(Result::unwrap));
    let [second, first] = recorded(Selection::default()).try_into().unwrap();
    assert_eq!(first.to_string(), format!("released by ada at {}", review.get(&released).unwrap().since));
    assert_eq!((first.id.as_deref(), first.scope.as_deref()), (Some("1"), Some("north")));
    assert_eq!((&second.held, second.outcome), (&discarded, ReviewOutcome::Discarded));
    assert!(second.reviewer.as_ref().unwrap().contains("local account"));
    assert_eq!(review.reviews(Selection::default(), Some(second.number)).count(), 1);
    assert_eq!(recorded(from("si*")), [first]);

    review.erase("north").unwrap();
    assert_eq!(recorded(Selection::default()), [second]);
}

#[test]
fn the_entries_that_match_are_counted_and_listed_in_either_order() {
    let guard = guard(&fast(""));
    let review = guard.review();
    let mut ids = Vec::from_iter((0..40).map(|number| hold(&guard, &number.to_string(), "north", "site")));
    hold(&guard, "other", "north", "mail");
    let statuses = &HeldStatus::UNDECIDED;

    let tally = review.tally(statuses, &from("site")).unwrap();
    assert_eq!((tally.count, tally.last_arrival), (40, review.get(&ids[39]).unwrap().arrival));
    let labels = review.labels(statuses, from("site"), Some(&ids[1]));
    assert_eq!(Vec::from_iter(labels.map(|label| label.unwrap().id)), ids[2..]);

    ids.reverse();
    let newest_first = review.select_in_order(statuses, from("site"), Order::NewestFirst, None);
    assert_eq!(Vec::from_iter(newest_first.map(|held| held.unwrap().id)), ids);
}

#[test]
fn a_decision_on_what_was_seen_spares_an_entry_that_has_come_again() {
    let guard = guard(&fast(""));
    let review = guard.review();
    let id = hold(&guard, "1", "north", "site");
    let seen = review.get(&id).unwrap();
    review.forget([&seen.entry]).unwrap();
    assert_eq!(hold(&guard, "1", "north", "mail"), id);
    assert!(review.release_as_seen(&id, seen.arrival).is_err());
    assert!(review.discard_as_seen(&id, seen.arrival).is_err());

    // A resend of an open entry is no new arrival, or resending would keep it from being discarded.
    let seen = review.get(&id).unwrap();
    hold(&guard, "1", "north", "chat");
    review.discard_as_seen(&id, seen.arrival).unwrap();
}
