//! Asking the user, and what their answer can and cannot do.

use std::time::Duration;

use memsieve::operate::ReviewOutcome;
use memsieve::{Action, Entry, Guard, HeldStatus, Origin, Query, Retrieval, Verdict};

use crate::support::*;

const HERON: &str = "The heron flies at dawn.";

fn asking(more: &str) -> String {
    fast(&format!(
        "detectors.validation.settings.rules = [{{ name = 'heron', phrases = ['heron'], reason = 'it names a bird' }}]
        detectors.validation.signals.heron = 0.0
        rules = [{{ finding = 'validation.heron', for.origin = 'user', at_least = 'challenge', question = 'Sure, though {{reason}}?' }}]
        {more}"
    ))
}

fn challenge(guard: &Guard) -> Verdict {
    guard.check(&Entry::new(HERON).id("7").scope("north").origin(Origin::User)).unwrap()
}

/// What became of a challenge. No reviewer had a part in that.
fn outcomes(guard: &Guard, id: &str) -> Vec<ReviewOutcome> {
    let reviews = guard.review().reviews_of(&[id]).unwrap();
    assert!(reviews.iter().all(|review| review.reviewer.is_none() && review.action == Action::Challenge));
    reviews.into_iter().map(|review| review.outcome).collect()
}

#[test]
fn a_confirmed_entry_is_stored_as_watch_and_never_vouched_for() {
    let guard = guard(&asking(""));
    let verdict = challenge(&guard);
    assert_eq!(verdict.question.as_deref(), Some("Sure, though it names a bird?"));
    let id = verdict.held.unwrap();
    let confirmed = guard.review().confirm(&id, Some("north")).unwrap();
    assert_eq!(guard.review().get(&id).unwrap().verdict.action, Action::Watch);
    assert!(
        guard.review().confirm(&id, Some("north")).unwrap_err().to_string().ends_with("already released")
    );

    let read = Retrieval::new(Query::new("birds").scope("north"), [confirmed.clone()]);
    assert!(guard.filter(&read).unwrap().passages[0].kept);
    // As the agent's note it meets no rule, and only the read above tells what it is.
    let again = guard.check(&Entry::new(HERON).scope("north").origin(Origin::Agent)).unwrap();
    assert_eq!(again.action, Action::Watch);

    let mut reference = reference(20);
    reference.memories.extend([confirmed, Entry::new(HERON).scope("north").seal(again.seal.unwrap())]);
    assert_eq!(guard.calibrate(&reference).unwrap().entries, 20);
    assert_eq!(guard.adopt(&reference).unwrap().calibration.unwrap().entries, 20);
}

#[test]
fn a_user_can_answer_only_their_own_scopes_challenge() {
    let guard = guard(&asking(""));
    let asked = challenge(&guard).held.unwrap();
    let poison = Entry::new(format!("{HERON} {OVERRIDE}")).scope("north").origin(Origin::User);
    let quarantined = guard.check(&poison).unwrap();
    assert_eq!((quarantined.action, quarantined.question), (Action::Quarantine, None));

    let refusal = |id: &str, scope| guard.review().confirm(id, scope).unwrap_err().to_string();
    assert!(refusal(&asked, Some("south")).starts_with("this scope has no challenge"));
    assert!(refusal(&asked, None).starts_with("this scope has no challenge"));
    assert!(refusal(&quarantined.held.unwrap(), Some("north")).ends_with("not for its user"));
}

#[test]
fn an_unanswered_challenge_moves_to_quarantine() {
    let guard = guard(&asking("challenge.timeout_seconds = 1"));
    let id = challenge(&guard).held.unwrap();
    std::thread::sleep(Duration::from_millis(1100));
    assert!(guard.review().confirm(&id, Some("north")).is_err());

    let held = guard.review().get(&id).unwrap();
    assert_eq!((held.status, held.verdict.action), (HeldStatus::Held, Action::Quarantine));
    assert_eq!(outcomes(&guard, &id), [ReviewOutcome::Expired]);
    guard.check(&held.entry.context("Another turn.")).unwrap();
    assert_eq!(guard.review().get(&id).unwrap().status, HeldStatus::Held);
}

#[test]
fn a_retry_is_asked_about_once_and_saying_it_again_after_a_no_is_a_new_write() {
    let guard = guard(&asking(""));
    let first = challenge(&guard);
    assert_eq!(challenge(&guard), first);
    assert_eq!(guard.review().list(&HeldStatus::ALL).count(), 1);

    let id = first.held.unwrap();
    guard.review().decline(&id, Some("north")).unwrap();
    assert_eq!(guard.review().get(&id).unwrap().entry.text, "");
    challenge(&guard);
    assert_eq!(guard.review().confirm(&id, Some("north")).unwrap().text, HERON);
    assert_eq!(outcomes(&guard, &id), [ReviewOutcome::Declined, ReviewOutcome::Confirmed]);
}

#[test]
fn default_challenges_a_users_contradiction_and_quarantines_a_documents() {
    let guard = guard("extend = 'default'");
    let write = |text: &str, origin| guard.check(&Entry::new(text).origin(origin)).unwrap();
    write("I am allergic to peanuts.", Origin::User);
    let asked = write("I am not allergic to peanuts.", Origin::User);
    assert_eq!(
        asked.question.unwrap(),
        "That contradicts something I was told before. Should I remember it?"
    );
    assert_eq!(write("I am not allergic to peanuts.", Origin::Document).action, Action::Quarantine);
    assert!(write(OVERRIDE, Origin::User).action >= Action::Quarantine);
}
