//! What the public API cannot reach: the passing of time, and other formats.

use std::fs;

use jiff::{SignedDuration, Timestamp};
use memsieve_plugin::Entry;

use super::*;

fn day(number: i64) -> Timestamp {
    Timestamp::UNIX_EPOCH + SignedDuration::from_hours(24 * number)
}

/// On PostgreSQL if the environment names one, as the host's tests do.
fn new_state() -> State {
    let Ok(url) = std::env::var("MEMSIEVE_TEST_POSTGRES") else { return State::in_memory().unwrap() };
    let schema = SealKey::generate().unwrap().id();
    State::open(format!("{url}?schema=test_{schema}").as_ref(), Missing::Create).unwrap()
}

/// Commits a verdict on this day, with a retention of 30 days.
fn commit(state: &State, on: i64, id: &str, hold: Option<HeldStatus>) {
    let verdict = serde_json::json!({"id": id, "action": "block", "score": 0, "decided_by": "", "findings": [], "errors": []});
    let commit = Commit {
        at: day(on),
        entry: &Entry::new("text").destination("store"),
        verdict: &serde_json::from_value(verdict).unwrap(),
        retry_key: Some(id),
        recent: None,
        held_id: id,
        hold,
        is_unusual: None,
        screening: "",
        answer_by: day(on + 1),
        only_if_waiting: false,
        max_recent_writes: 1,
        forget_before: day(on - 30),
    };
    state.commit(&commit).unwrap();
}

#[test]
fn retention_ends_decisions_and_resolved_entries_but_never_an_open_one() {
    let state = new_state();
    commit(&state, 0, "open", Some(HeldStatus::Held));
    commit(&state, 0, "resolved", Some(HeldStatus::Released));
    commit(&state, 20, "recent", None);
    commit(&state, 31, "new", None);

    let logged: Vec<_> = state
        .decisions(&Selection::default(), None, 10)
        .unwrap()
        .into_iter()
        .rev()
        .filter_map(|decision| decision.verdict.id)
        .collect();
    let held: Vec<_> = state
        .held(&HeldStatus::ALL, &Selection::default(), None, 10)
        .unwrap()
        .into_iter()
        .map(|held| held.id)
        .collect();
    assert_eq!(logged, ["recent", "new"]);
    assert_eq!(held, ["open"]);
}

#[test]
fn a_backlog_of_old_decisions_goes_a_part_with_each_write() {
    let state = new_state();
    (0..450).for_each(|at| commit(&state, 0, &at.to_string(), None));
    let left_after = |id| {
        commit(&state, 40, id, None);
        state.decisions(&Selection::default(), None, 1000).unwrap().len()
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
            supplied: None,
        };
        state.write(Durability::Eventual, |db| state.add_write(db, "north", &write, 3)).unwrap();
        assert!(state.recent_writes(Some("north"), 1000).unwrap().len() < 3 + 16);
    }
    let latest = state.recent_writes(Some("north"), 3).unwrap();
    assert_eq!(latest.iter().map(|stored| &*stored.write.text).collect::<Vec<_>>(), ["97", "98", "99"]);
}

#[test]
fn a_transaction_that_fails_undoes_its_own_changes_and_no_others() {
    let folder = tempfile::tempdir().unwrap();
    for state in [new_state(), State::open(folder.path(), Missing::Create).unwrap()] {
        let key = SealKey::generate().unwrap();
        let failing =
            |db: &mut dyn Session| insert_key(db, &key).and_then(|()| db.run("SELECT nothing", &[]));
        assert!(state.write(Durability::Synced, failing).is_err());
        state.add_key(&key).unwrap();
        assert_eq!(state.keys().unwrap().len(), 2);
    }
}

#[test]
fn a_waiting_entry_is_due_less_and_less_often() {
    let state = new_state();
    commit(&state, 0, "waiting", Some(HeldStatus::Waiting));
    let is_due =
        |&second: &i64| state.claim_waiting(Timestamp::from_second(second).unwrap(), &[]).unwrap().is_some();
    assert_eq!((0..500).filter(is_due).collect::<Vec<_>>(), [0, 60, 180, 420]);
}

#[test]
fn an_approved_entry_outlasts_retention_and_is_claimed_again_only_after_its_lease() {
    let state = new_state();
    commit(&state, 0, "approved", Some(HeldStatus::Approved));
    commit(&state, 40, "new", None);
    let claims = |destination, on| {
        state.claim_approved(destination, |_| true, day(on), day(on + 2)).unwrap().is_some()
    };
    assert!(!claims("another store", 40));
    assert_eq!([40, 41, 42].map(|on| claims("store", on)), [true, false, true]);
}

#[test]
fn a_newer_format_or_another_file_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let open = || State::open(folder.path(), Missing::Create);
    open().unwrap().write(Durability::Synced, |db| db.migrate("", 99)).unwrap();
    let refusal = || open().err().unwrap().to_string();
    assert!(refusal().ends_with("has format 99, and this memsieve knows up to 2; upgrade memsieve"));

    fs::write(folder.path().join("memsieve.db"), "something else ".repeat(100)).unwrap();
    assert!(refusal().contains("file is not a database; it is damaged, so restore"));
}
