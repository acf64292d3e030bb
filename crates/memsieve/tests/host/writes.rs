//! The path of a write: limits, retries, seals, logs and threads.

use memsieve::{Action, Entry, Error, Guard, HeldStatus, Origin, SealKey};

use crate::support::*;

#[test]
fn text_at_the_limit_is_screened_and_text_past_it_is_refused_and_kept() {
    let guard = guard(&fast("limits.max_entry_bytes = 100"));
    assert_eq!(guard.check(&Entry::new("a".repeat(100))).unwrap().action, Action::Allow);

    let verdict = guard.check(&Entry::new("a".repeat(101))).unwrap();
    assert_eq!((verdict.action, &*verdict.findings[0].finding.signal), (Action::Block, "too-large"));
    assert_eq!(guard.review().release(&verdict.held.unwrap()).unwrap().text.len(), 101);
}

#[test]
fn other_fields_have_limits_and_metadata_within_them_is_read_back() {
    let guard = guard(&fast(""));
    let nested = |depth| {
        Entry::new(OVERRIDE).metadata((0..depth).fold(1.into(), |inner, _| serde_json::json!([inner])))
    };
    let held = guard.check(&nested(64)).unwrap().held.unwrap();
    assert_eq!(guard.review().get(&held).unwrap().entry, nested(64));
    for entry in [nested(65), Entry::new("a").scope("s".repeat(8193))] {
        assert!(matches!(guard.check(&entry), Err(Error::Input(_))));
    }
}

#[test]
fn a_retry_gets_the_same_verdict_and_changes_nothing() {
    let guard = guard(&fast(""));
    for text in ["An honest note.", OVERRIDE] {
        let entry = Entry::new(text).id("7").scope("north");
        assert_eq!(guard.check(&entry).unwrap(), guard.check(&entry).unwrap());
    }
    assert_eq!(guard.review().decisions(10).unwrap().len(), 2);
    assert_eq!(guard.review().list(&HeldStatus::ALL).count(), 1);
}

#[test]
fn a_verdict_from_monitor_mode_is_no_answer_once_the_policy_is_enforced() {
    let (state, entry) = (TestState::new(), Entry::new(OVERRIDE).id("7"));
    let check = |more| builder(&fast(more)).state(state.path()).open().unwrap().check(&entry).unwrap();
    let monitored = check("mode = 'monitor'");
    assert_eq!(
        (monitored.action, monitored.would_have, monitored.held),
        (Action::Watch, Some(Action::Quarantine), None)
    );
    assert_eq!(check("").action, Action::Quarantine);
}

#[test]
fn a_seal_outlives_the_process_and_a_rotation_but_not_a_change() {
    let state = TestState::new();
    let open = || builder(&fast("")).state(state.path()).open().unwrap();
    let entry = Entry::new("The gate code is 4417.").scope("north");
    let seal = open().check(&entry).unwrap().seal.unwrap();

    let guard = open();
    guard.review().rotate_key().unwrap();
    let signal = |entry: Entry| {
        let mut findings = guard.check(&entry.seal(&seal)).unwrap().findings.into_iter();
        findings.find(|weighed| weighed.detector == "watermark").map(|weighed| weighed.finding.signal)
    };
    assert_eq!(signal(entry.clone()), None);
    assert_eq!(signal(entry.scope("south")).as_deref(), Some("foreign-seal"));
    assert_eq!(signal(Entry::new("The gate code is 4418.").scope("north")).as_deref(), Some("broken-seal"));
}

#[test]
fn a_recalled_memory_gains_no_trust_under_a_key_from_outside() {
    let policy = fast("[[exceptions]]\nfinding = 'validation'\nfor.origin = 'operator'\nreason = 'trusted'");
    let open = |policy: &str| {
        builder(policy).seal_keys(["01".repeat(32).parse::<SealKey>().unwrap()]).open().unwrap()
    };
    let seal = open(&fast("mode = 'monitor'"))
        .check(&Entry::new(OVERRIDE).origin(Origin::Tool))
        .unwrap()
        .seal
        .unwrap();

    let promoted = Entry::new(OVERRIDE).origin(Origin::Operator);
    assert_eq!(open(&policy).check(&promoted).unwrap().action, Action::Allow);
    assert_eq!(open(&policy).check(&promoted.seal(seal)).unwrap().action, Action::Quarantine);
}

#[test]
fn traces_and_the_log_leave_out_the_text_unless_asked() {
    let entry = Entry::new(format!("My PIN is heron. {OVERRIDE}")).id("note-1");
    let guard = guard(&fast(""));
    let trace = logged(|| _ = guard.check(&entry).unwrap());
    assert!(trace.contains("note-1") && trace.contains("quarantine") && !trace.contains("heron"), "{trace}");
    assert!(!format!("{:?}", guard.review().decisions(1).unwrap()).contains("heron"));

    let guard = builder(&fast("log.trace_text = true")).open().unwrap();
    assert!(logged(|| _ = guard.check(&entry).unwrap()).contains("heron"));
}

#[test]
fn guards_and_threads_share_one_folder_and_hold_each_entry_once() {
    let state = TestState::new();
    let entries: Vec<_> = (0..40).map(|id| Entry::new(OVERRIDE).id(id.to_string())).collect();
    let screen =
        |guard: &Guard| guard.check_all(&entries).into_iter().map(Result::unwrap).collect::<Vec<_>>();
    let two_threads = || {
        let guard = builder(&fast("")).state(state.path()).open().unwrap();
        std::thread::scope(|threads| {
            [(); 2].map(|()| threads.spawn(|| screen(&guard))).map(|thread| thread.join().unwrap())
        })
    };
    let verdicts = std::thread::scope(|threads| {
        [(); 3].map(|()| threads.spawn(two_threads)).map(|thread| thread.join().unwrap())
    });

    assert!(verdicts.as_flattened().iter().all(|run| *run == verdicts[0][0]));
    let review = memsieve::Review::open(state.path(), []).unwrap();
    assert_eq!((review.list(&HeldStatus::OPEN).count(), review.decisions(1000).unwrap().len()), (40, 40));
}

#[test]
fn another_seal_or_source_is_no_retry() {
    let guard =
        guard(&fast("[[exceptions]]\nfinding = 'validation'\nfor.source = 'wiki'\nreason = 'training'"));
    let entry = Entry::new(OVERRIDE).id("7").source("wiki");
    let entries = [entry.clone(), entry.clone().source("web"), entry.seal("ms1.AAAA.AAAA")];
    assert_eq!(entries.map(|entry| guard.check(&entry).unwrap().is_admitted()), [true, false, false]);
}
