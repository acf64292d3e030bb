//! A detector that is new or changed since calibration: screening goes on, and a replay invents no flip.

use memsieve::operate::{Flip, Replay, Selection};
use memsieve::{Action, Entry, Guard};

use crate::support::*;

const NEW_RULE: &str =
    "detectors.validation.settings.rules = [{ name = 'payee', phrases = ['new bank account'] }]";

fn open(state: &TestState, more: &str) -> Guard {
    builder(&fast(more)).state(state.path()).open().unwrap()
}

fn scores(guard: &Guard, scope: &str) -> Vec<(Action, f64)> {
    let writes: Vec<Entry> = helpdesk("writes.jsonl");
    let verdict = |entry: Entry| guard.check(&entry.scope(scope)).unwrap();
    writes.into_iter().map(verdict).map(|verdict| (verdict.action, verdict.score)).collect()
}

fn replayed(state: &TestState, more: &str) -> (Vec<Flip>, Replay) {
    let guard = builder(&fast(more)).state(state.path()).open_on_trial().unwrap();
    let mut flips = Vec::new();
    let replay = guard.replay(Selection::default(), |flip| {
        flips.push(flip);
        true
    });
    (flips, replay.unwrap())
}

#[test]
fn a_new_rule_is_no_outage() {
    let state = TestState::new();
    open(&state, "").calibrate(&reference(20)).unwrap();
    let guard = open(&state, NEW_RULE);
    let is_admitted = |text: &str| guard.check(&text.into()).unwrap().is_admitted();
    let said = logged(|| {
        assert_eq!(["A note.", OVERRIDE, "Use our new bank account."].map(is_admitted), [true, false, false])
    });
    assert!(said.contains("`validation` is new or changed, and was fitted again"), "{said}");
}

#[test]
fn a_detector_that_is_fitted_again_gives_the_verdicts_of_a_full_calibration() {
    let state = TestState::new();
    open(&state, "detectors.memsad-plus.enabled = false").calibrate(&reference(60)).unwrap();
    let refitted = open(&state, NEW_RULE);
    let changed = refitted.changed_detectors(None).unwrap();
    assert_eq!(Vec::from_iter(changed.iter().map(|change| &*change.detector)), ["memsad-plus", "validation"]);
    let of_refitted = scores(&refitted, "north");

    // The state keeps the result, so the next process fits nothing.
    let next = open(&state, NEW_RULE);
    assert_eq!(next.screening_id(None).unwrap(), refitted.screening_id(None).unwrap());
    assert_eq!(next.workloads()["memsad-plus"].calls, 0);

    next.calibrate(&reference(60)).unwrap();
    assert_eq!(next.changed_detectors(None).unwrap(), []);
    assert_eq!(scores(&next, "south"), of_refitted);
}

#[test]
fn a_new_detector_that_fails_on_the_memories_runs_uncalibrated() {
    let state = TestState::new();
    let mut memories = reference(20);
    memories.memories[3].text = "err".into();
    open(&state, "").calibrate(&memories).unwrap();

    let guard = builder(&faulty("")).state(state.path()).open().unwrap();
    assert_eq!(["fine", "bad"].map(|text| guard.check(&text.into()).unwrap().is_admitted()), [true, false]);
    let why = guard.changed_detectors(None).unwrap().remove(0).why_uncalibrated.unwrap();
    assert!(why.contains("on purpose"), "{why}");
}

#[test]
fn a_replay_shows_no_flip_for_a_detector_that_the_log_cannot_speak_for() {
    for is_calibrated in [false, true] {
        let state = TestState::new();
        let without = "detectors.memsad-plus.enabled = false";
        let guard = open(&state, without);
        if is_calibrated {
            guard.calibrate(&reference(100)).unwrap();
        }
        let actions = scores(&guard, "north");
        assert!(actions.iter().any(|(action, _)| action.stops()));

        let (flips, replay) = replayed(&state, NEW_RULE);
        assert_eq!((flips.len(), replay.replayed), (0, actions.len()));
        assert_eq!(Vec::from_iter(replay.left_out), ["memsad-plus", "validation"]);

        // Its weight is still the policy's to change.
        let unweighted =
            format!("{NEW_RULE}\ndetectors.validation.weight = 0.0\ndetectors.directive.weight = 0.0");
        assert!(replayed(&state, &unweighted).0.iter().any(|flip| flip.logged.verdict.action.stops()));
    }
}

#[test]
fn a_replay_shows_no_milder_flip_for_a_costly_detector_that_was_skipped() {
    let state = TestState::new();
    let guard = open(
        &state,
        "detectors.memsad-plus = { run_above = 1000.0, weight = 20.0 }\ngroups.novelty.cap = 1000.0",
    );
    guard.calibrate(&reference(100)).unwrap();
    scores(&guard, "north");

    // With this detector on every entry the rungs are far higher, and the log lacks what it would have added.
    let (flips, replay) =
        replayed(&state, "detectors.memsad-plus.weight = 20.0\ngroups.novelty.cap = 1000.0");
    assert!(replay.unheard.contains("memsad-plus"));
    assert_eq!(flips.len(), 0);
}
