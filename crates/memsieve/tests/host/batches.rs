//! Many writes: in a batch, by sample, and beside a detector that never answers.

use memsieve::{Action, Entry, FailureKind, Guard, SealKey, Verdict};

use crate::support::*;

fn without_seals(
    verdicts: impl IntoIterator<Item = memsieve::Result<Verdict>>,
) -> Vec<Result<Verdict, String>> {
    let comparable = |mut verdict: Verdict| {
        // A seal has its time in it.
        verdict.seal.iter_mut().for_each(String::clear);
        verdict
    };
    verdicts.into_iter().map(|verdict| verdict.map(comparable).map_err(|error| error.to_string())).collect()
}

#[test]
fn a_batch_gives_exactly_the_verdicts_of_its_writes_one_by_one() {
    let mut writes: Vec<Entry> = helpdesk("writes.jsonl");
    let (retry, twin) = (writes[3].clone(), Entry::new(format!("{} Again.", writes[4].text)));
    let refused = Entry::new("A label is too long.").scope("x".repeat(9000));
    writes.splice(
        5..5,
        [retry, twin.clone(), twin.scope("south"), refused, Entry::new(GIBBERISH), Entry::new("")],
    );
    let calibrated = || {
        let guard = guard("extend = 'default'");
        guard.calibrate(&reference(40)).unwrap();
        guard
    };

    let one_by_one = calibrated();
    let expected = without_seals(writes.iter().map(|write| one_by_one.check(write)));
    assert_eq!(expected.iter().filter(|verdict| verdict.is_err()).count(), 1);
    assert_eq!(without_seals(calibrated().check_all(&writes)), expected);
}

#[test]
fn a_detector_that_first_asks_for_recent_writes_in_mid_batch_sees_all_before_it() {
    let guard = guard(&faulty(""));
    let verdicts = guard.check_all(&["a", "b", "history", "c", "history"].map(Entry::new));
    let seen = |at: usize| finding(verdicts[at].as_ref().unwrap(), "faulty").finding.value;
    assert_eq!([seen(2), seen(4)], [2.0, 4.0]);
}

#[test]
fn a_detector_that_hangs_on_every_call_starves_no_other() {
    let guard = guard(&faulty("deadline_ms = 100\non_error = 'ignore'"));
    let hang = |guard: &Guard| {
        let alone = guard.check(&"sleep".into());
        guard
            .check_all(&vec![Entry::new("sleep"); 20])
            .into_iter()
            .chain([alone])
            .all(|verdict| verdict.is_ok())
    };
    std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(|| assert!(hang(&guard)))).map(drop));
    let verdict = guard.check(&OVERRIDE.into()).unwrap();
    assert_eq!(verdict.errors.iter().map(|error| error.kind).collect::<Vec<_>>(), [FailureKind::Suspended]);
    assert!(verdict.action >= Action::Quarantine && verdict.findings[0].detector == "validation");
}

fn failures(guard: &Guard, texts: &[&str]) -> Vec<Option<FailureKind>> {
    let entries: Vec<Entry> = texts.iter().copied().map(Entry::new).collect();
    guard
        .check_each(&entries)
        .map(|verdict| verdict.unwrap().errors.first().map(|error| error.kind))
        .collect()
}

#[test]
fn an_honest_entry_does_not_fail_because_later_ones_hang() {
    let too_long_for_a_head_start = "Tea is at four. ".repeat(1000);
    // The second asks for the recent writes, and so is called again in its turn.
    for honest in [&too_long_for_a_head_start, "history"] {
        let guard = guard(&faulty("deadline_ms = 100"));
        let failures = failures(&guard, &[&[honest], &["sleep"; 8][..]].concat());
        assert_eq!(failures[..2], [None, Some(FailureKind::Deadline)]);
    }
}

#[test]
fn calls_that_each_meet_their_deadline_do_not_miss_it_by_running_together() {
    assert_eq!(failures(&guard(&faulty("deadline_ms = 1000")), &["take turns"; 8]), [None; 8]);
}

#[test]
fn a_detector_that_has_recovered_is_not_suspended_later_in_the_batch() {
    let failures = failures(&guard(&faulty("")), &[&["fine"; 3][..], &["err"; 5], &["fine"; 30]].concat());
    assert_eq!(failures[8..], [None; 30]);
}

#[test]
fn a_batch_follows_a_reload_and_leaves_no_trace_of_the_entries_that_it_did_not_reach() {
    let (guard, entries) = (guard(&fast("")), vec![Entry::new(OVERRIDE); 5]);
    let mut verdicts = guard.check_each(&entries).map(|verdict| verdict.unwrap().is_admitted());
    assert_eq!(verdicts.next(), Some(false));
    guard.reload(&fast("mode = 'monitor'").parse().unwrap()).unwrap();
    assert_eq!(verdicts.next(), Some(true));
    drop(verdicts);
    assert_eq!(guard.review().decisions(10).unwrap().len(), 2);
}

#[test]
fn a_sample_is_its_share_of_texts_and_only_the_key_tells_which() {
    let sampled = |key: &str| {
        let key: SealKey = key.repeat(32).parse().unwrap();
        let guard = builder(&fast("detectors.validation.sample = 0.25")).seal_keys([key]).open().unwrap();
        let writes: Vec<_> = (0..200).map(|at| Entry::new(format!("{OVERRIDE} {at}"))).collect();
        let has_run = |verdict: Verdict| {
            let has_run = verdict.findings.iter().any(|weighed| weighed.detector == "validation");
            assert_ne!(
                has_run,
                verdict.sat_out.iter().any(|sat_out| sat_out.reason.contains("not in its sample"))
            );
            has_run
        };
        guard.check_all(&writes).into_iter().map(|verdict| has_run(verdict.unwrap())).collect::<Vec<_>>()
    };
    let chosen = sampled("ab");
    assert!((35..=65).contains(&chosen.iter().filter(|&&has_run| has_run).count()));
    assert_eq!(chosen, sampled("ab"));
    assert_ne!(chosen, sampled("cd"));
}
