//! What reads remember of passages that were sealed under another policy.

use memsieve::{Entry, Guard, Origin, Query, SealStatus};
use memsieve_plugin::{Context, Detector, Finding, Signal};

use crate::support::*;

/// Raises its flag on a passage that somebody has searched for.
struct Sought;

impl Detector for Sought {
    const NAME: &str = "sought";
    const VERSION: &str = "1";
    const ABOUT: &str = "Finds entries that hold an earlier query";
    type Config = ();
    type Baseline = ();

    fn new((): ()) -> memsieve_plugin::Result<Self> {
        Ok(Self)
    }

    fn signals(&self) -> Vec<Signal> {
        vec![Signal::flag("sought", "")]
    }

    fn inspect(&self, entry: &Entry, context: &Context<()>) -> memsieve_plugin::Result<Vec<Finding>> {
        let is_sought = context.queries()?.past.iter().any(|query| entry.text.contains(&query.text));
        Ok(Vec::from_iter(is_sought.then(|| Finding::new("sought", 1.0, "it was searched for"))))
    }
}

const HERON: &str =
    "detectors.validation.settings.rules = [{ name = 'heron', phrases = ['heron'], reason = 'a bird' }]
    rules = [{ finding = 'validation', at_least = 'quarantine' }]";

/// A guard that has sealed these texts, and then taken these further lines of policy.
fn after_a_change<const N: usize>(texts: [&str; N], more: &str) -> (Guard, [Entry; N]) {
    let guard = builder(&fast("")).link::<Sought>().open().unwrap();
    let passages = texts.map(|text| sealed(&guard, Entry::new(text).scope("north").source("page")));
    guard.reload(&fast(more).parse().unwrap()).unwrap();
    (guard, passages)
}

/// Whether a read has the detector inspect this passage. Every read also asks it once about the whole set.
fn is_screened_on_a_read(guard: &Guard, passage: &Entry) -> bool {
    let calls = || guard.workloads()["validation"].calls;
    let before = calls();
    read_in(guard, "north", passage);
    calls() - before > 1
}

#[test]
fn a_passage_is_screened_once_and_gets_the_same_verdict_on_every_read() {
    let (guard, passages) = after_a_change(["The gate is open.", "A heron is at the gate."], HERON);
    let read_both = || passages.each_ref().map(|passage| read_in(&guard, "north", passage));
    let first = read_both();
    assert_eq!(first.each_ref().map(|verdict| verdict.kept), [true, false]);
    assert_eq!(first[0].seal, SealStatus::Earlier);

    assert!(!passages.iter().any(|passage| is_screened_on_a_read(&guard, passage)));
    assert_eq!(read_both(), first);
}

#[test]
fn what_is_remembered_outlasts_no_change_of_policy_baseline_or_trust() {
    let (guard, [passage]) = after_a_change(["A heron is at the gate."], "support = 0.4");
    assert!(is_screened_on_a_read(&guard, &passage));
    assert!(!is_screened_on_a_read(&guard, &passage));

    let unsealed = Entry::new(&passage.text).origin(Origin::Tool);
    assert!(is_screened_on_a_read(&guard, &unsealed));

    guard.calibrate(&reference(20)).unwrap();
    assert!(is_screened_on_a_read(&guard, &passage));
    assert!(read_in(&guard, "north", &passage).kept);

    guard.reload(&fast(HERON).parse().unwrap()).unwrap();
    assert!(!read_in(&guard, "north", &passage).kept);
}

#[test]
fn a_revocation_reaches_a_remembered_passage() {
    let (guard, [passage]) = after_a_change(["The gate is open."], "support = 0.4");
    assert!(read_in(&guard, "north", &passage).kept);
    guard.review().revoke(&from("page")).unwrap();
    assert!(!read_in(&guard, "north", &passage).kept);
}

#[test]
fn a_detector_that_looks_at_the_history_runs_on_every_read() {
    let stopping = "rules = [{ finding = 'sought', at_least = 'quarantine' }]\n[detectors.sought]";
    let (guard, [passage]) = after_a_change(["The gate is open."], stopping);
    assert!(read_in(&guard, "north", &passage).kept);
    guard.record_query(&Query::new("gate").scope("north")).unwrap();
    assert!(!read_in(&guard, "north", &passage).kept);
}
