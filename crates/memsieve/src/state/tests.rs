//! What the public API cannot reach: the passing of time, and other formats.

use std::fs;

use jiff::{SignedDuration, Timestamp};
use memsieve_plugin::{Call, Entry, Observation, Origin};

use super::*;
use crate::held::{Event, Grounds, HeldStatus, WaitsFor};
use crate::policy::schema::{Retention, Schema};
use crate::revocation::Revocation;
use crate::seal::Admission;
use crate::selection::Selection;

fn day(number: i64) -> Timestamp {
    Timestamp::UNIX_EPOCH + SignedDuration::from_hours(24 * number)
}

/// On PostgreSQL if the environment names one, as the host's tests do.
fn new_state() -> State {
    let Ok(url) = std::env::var("MEMSIEVE_TEST_POSTGRES") else {
        return State::in_memory(Vec::new()).unwrap();
    };
    let schema = SealKey::generate().unwrap().id();
    State::open(format!("{url}?schema=test_{schema}").as_ref(), Missing::Create, Vec::new()).unwrap()
}

const A_MONTH: Retention =
    Retention { log: SignedDuration::from_hours(30 * 24), observations: SignedDuration::from_hours(30 * 24) };

/// Commits a verdict on this day, with a retention of 30 days.
fn commit(state: &State, on: i64, id: &str, event: Event) {
    let verdict = serde_json::json!({"id": id, "action": "block", "score": 0, "decided_by": "", "findings": [], "errors": []});
    let commit = Commit {
        at: day(on),
        entry: &Entry::new("text").destination("store"),
        verdict: &serde_json::from_value(verdict).unwrap(),
        retry_key: None,
        recent: None,
        held_id: id,
        event,
        grounds: Grounds::default(),
        is_confirmed: false,
        is_unusual: None,
        ensemble_id: "",
        answer_by: day(on + 1),
        max_recent_writes: 1,
        retention: A_MONTH,
        quota: None,
    };
    state.commit(&commit).unwrap();
}

/// Uses the state on each of these days, and leaves nothing in the log.
fn use_on(state: &State, days: impl IntoIterator<Item = i64>) {
    for on in days {
        state.add_recalls(None, &[], day(on), A_MONTH).unwrap();
    }
}

fn logged(state: &State) -> Vec<String> {
    let decisions = state.decisions(&Selection::default(), Matching::Record, None, 1000).unwrap();
    decisions.into_iter().rev().filter_map(|decision| decision.verdict.id).collect()
}

#[test]
fn retention_ends_decisions_and_resolved_entries_but_never_an_open_one() {
    let state = new_state();
    commit(&state, 0, "open", Event::Stopped(WaitsFor::Reviewer));
    commit(&state, 0, "resolved", Event::Stopped(WaitsFor::Reviewer));
    commit(&state, 0, "resolved", Event::Admitted);
    use_on(&state, 1..20);
    commit(&state, 20, "recent", Event::Admitted);
    use_on(&state, 21..=30);
    assert_eq!(logged(&state).len(), 4);
    commit(&state, 31, "new", Event::Admitted);

    let held = state.held(Listing::new(&HeldStatus::ALL, &Selection::default()), None, 10).unwrap();
    assert_eq!(logged(&state), ["recent", "new"]);
    assert_eq!(Vec::from_iter(held.into_iter().map(|held| held.id)), ["open"]);
}

#[test]
fn retention_ends_the_record_of_a_review() {
    let state = new_state();
    commit(&state, 0, "entry", Event::Stopped(WaitsFor::Reviewer));
    let held = state.held_entry("entry").unwrap().unwrap();
    state.advance(&held, Event::ReleasedByReviewer, Some("ada")).unwrap();
    use_on(&state, 1..=30);
    assert_eq!(state.reviews_of(&["entry"]).unwrap().len(), 1);
    use_on(&state, [31]);
    assert!(state.reviews_of(&["entry"]).unwrap().is_empty());
}

#[test]
fn an_entry_that_came_again_after_it_was_read_is_not_moved_on() {
    let state = new_state();
    commit(&state, 0, "entry", Event::Stopped(WaitsFor::Reviewer));
    let seen = state.held_entry("entry").unwrap().unwrap();
    commit(&state, 1, "entry", Event::Admitted);
    commit(&state, 2, "entry", Event::Stopped(WaitsFor::Reviewer));
    assert_eq!(state.advance(&seen, Event::DiscardedByReviewer, Some("ada")).unwrap(), None);
    assert!(state.reviews_of(&["entry"]).unwrap().is_empty());
}

#[test]
fn a_clock_that_jumps_ahead_costs_the_log_a_week_at_most() {
    let state = new_state();
    (0..30).for_each(|on| commit(&state, on, &on.to_string(), Event::Admitted));
    commit(&state, 4000, "ahead", Event::Admitted);
    assert_eq!(logged(&state)[0], "6");

    // Once the clock is right again, the log ages as usual.
    use_on(&state, 30..=40);
    assert_eq!(logged(&state)[0], "10");
}

#[test]
fn a_log_from_before_a_long_pause_is_still_forgotten() {
    let state = new_state();
    commit(&state, 0, "old", Event::Admitted);
    use_on(&state, 400..=423);
    assert_eq!(logged(&state), ["old"]);
    use_on(&state, [424]);
    assert!(logged(&state).is_empty());
}

#[test]
fn a_backlog_of_old_decisions_goes_a_part_with_each_write() {
    let state = new_state();
    (0..450).for_each(|at| commit(&state, 0, &at.to_string(), Event::Admitted));
    use_on(&state, 1..=30);
    let left_after = |id| {
        commit(&state, 31, id, Event::Admitted);
        logged(&state).len()
    };
    assert_eq!(["a", "b", "c"].map(left_after), [251, 52, 3]);
}

#[test]
fn a_scopes_writes_stay_near_their_limit_and_only_the_latest_are_read() {
    let state = new_state();
    for at in 0..100 {
        let write = serde_json::json!({"text": at.to_string(), "origin": "user", "stopped": false, "is_reference": false});
        let write = StoredWrite {
            key: None,
            write: serde_json::from_value(write).unwrap(),
            vector: None,
            caller_vector: None,
        };
        state.write(Turn::Whole, Durability::Eventual, |db| state.add_write(db, "north", &write, 3)).unwrap();
        assert!(state.recent_writes(Some("north"), 1000).unwrap().len() < 3 + 16);
    }
    let latest = state.recent_writes(Some("north"), 3).unwrap();
    assert_eq!(latest.iter().map(|stored| &*stored.write.text).collect::<Vec<_>>(), ["97", "98", "99"]);
}

#[test]
fn a_transaction_that_fails_undoes_its_own_changes_and_no_others() {
    let folder = tempfile::tempdir().unwrap();
    for state in [new_state(), State::open(folder.path(), Missing::Create, Vec::new()).unwrap()] {
        let key = SealKey::generate().unwrap();
        let failing =
            |db: &mut dyn Session| keys::insert(db, &key).and_then(|()| db.run("SELECT nothing", &[]));
        assert!(state.write(Turn::Whole, Durability::Synced, failing).is_err());
        state.add_key(&key).unwrap();
        assert_eq!(state.keyring().unwrap().keys().len(), 2);
    }
}

#[test]
fn a_waiting_entry_is_due_less_and_less_often() {
    let state = new_state();
    commit(&state, 0, "waiting", Event::Stopped(WaitsFor::Detector));
    let is_due = |&second: &i64| {
        state.claim_waiting(Timestamp::from_second(second).unwrap(), |_| true).unwrap().is_some()
    };
    assert_eq!((0..500).filter(is_due).collect::<Vec<_>>(), [0, 60, 180, 420]);
}

#[test]
fn an_approved_entry_outlasts_retention_and_is_claimed_again_only_after_its_lease() {
    let state = new_state();
    commit(&state, 0, "approved", Event::Stopped(WaitsFor::Detector));
    commit(&state, 0, "approved", Event::PassedRescreening);
    use_on(&state, 1..=40);
    let claims = |destination, on| {
        state.claim_approved(destination, |_| true, day(on), day(on + 2)).unwrap().is_some()
    };
    assert!(!claims("another store", 40));
    assert_eq!([40, 41, 42].map(|on| claims("store", on)), [true, false, true]);
}

#[test]
fn a_newer_format_or_another_file_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let open = || State::open(folder.path(), Missing::Create, Vec::new());
    open().unwrap().write(Turn::Whole, Durability::Synced, |db| db.migrate("", 99)).unwrap();
    let refusal = || open().err().unwrap().to_string();
    assert!(refusal().ends_with("has format 99, and this memsieve knows up to 3; upgrade memsieve"));

    fs::write(folder.path().join("memsieve.db"), "something else ".repeat(100)).unwrap();
    assert!(refusal().contains("file is not a database; it is damaged, so restore"));
}

#[test]
fn a_revocation_covers_what_a_writer_whose_clock_is_ahead_let_in_before_it() {
    let state = new_state();
    let now = day(1) - SignedDuration::from_mins(5);
    let admitted_now = || Admission {
        source: None,
        at: day(1),
        revocation_order: state.authority().unwrap().revocations.order,
    };
    let before = admitted_now();
    commit(&state, 1, "admitted", Event::Admitted);
    commit(&state, 1, "asked", Event::Stopped(WaitsFor::User));

    let everything = Selection { source: Some("*".into()), ..Selection::default() };
    let revocation = state.add_revocation(Revocation::new(&everything, now).unwrap(), now).unwrap();
    let stored = &state.authority().unwrap().revocations.all[0];
    assert_eq!([before, admitted_now()].map(|admission| stored.covers(None, &admission)), [true, false]);
    assert_eq!(state.held_entry("asked").unwrap().unwrap().status, HeldStatus::Held);
    assert_eq!(state.decisions(&revocation.reach(), Matching::AnyAdmission, None, 10).unwrap().len(), 2);
}

#[test]
fn an_old_observation_is_dropped_and_its_conversation_is_marked() {
    let state = new_state();
    let key = ConversationKey::of(&Some("chat".into()), &None, &None).unwrap();
    let observe = |on, text: &str, origin| {
        let stored = StoredObservation {
            text_digest: None,
            seen: Observation::new(text, origin),
            admissions: Vec::new(),
            meanings: None,
        };
        state.add_observations(&key, &[stored], day(on), &Schema::default()).unwrap();
    };
    observe(0, "a page", Origin::Document);
    observe(20, "a message", Origin::User);
    use_on(&state, [30]);
    assert!(!state.conversation(&key, Wanted::Text).unwrap().forgotten.has_any);

    use_on(&state, [31]);
    let conversation = state.conversation(&key, Wanted::Text).unwrap();
    assert!(conversation.observations.len() == 1 && conversation.forgotten.has_untrusted);
}

#[test]
fn a_late_yes_confirms_nothing_and_a_yes_to_a_whole_call_ends() {
    let state = new_state();
    let value = Confirmation::of_value(None, "value", None);
    let whole = Confirmation::of_call(&Call::default());
    let challenged =
        ChallengedCall { id: "id", scope: None, answer_by: day(1), asked: &[value.clone(), whole.clone()] };
    state.add_challenged_call(&challenged, day(0), A_MONTH).unwrap();
    assert!(!state.answer_call("id", None, true, day(1)).unwrap());
    assert!(state.answer_call("id", None, true, day(0)).unwrap());
    assert!(state.is_confirmed(&whole, day(0)).unwrap() && !state.is_confirmed(&whole, day(1)).unwrap());
    assert!(state.is_confirmed(&value, day(4000)).unwrap());
}
