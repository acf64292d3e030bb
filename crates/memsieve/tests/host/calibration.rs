//! Baselines: held-out scoring, budgets, scopes, and what changes a detector.

use memsieve::{Action, Entry, Error, Guard, Reference};
use memsieve_plugin::{Context, Detector, Finding, Host, Result, Signal, Vouched};

use crate::support::*;

/// Reads an entry's first word as its value, and refuses to score a text that it was fitted on.
struct Number;

impl Detector for Number {
    const NAME: &str = "number";
    const VERSION: &str = "1";
    const ABOUT: &str = "Reports the number that an entry starts with";
    type Config = ();
    type Baseline = Vec<String>;

    fn new((): ()) -> Result<Self> {
        Ok(Self)
    }

    fn signals(&self) -> Vec<Signal> {
        vec![Signal::measure("value", "")]
    }

    fn fit(&self, vouched: &Vouched, _: &Host) -> Result<Option<Vec<String>>> {
        Ok(Some(vouched.entries.iter().map(|entry| entry.text.clone()).collect()))
    }

    fn inspect(&self, entry: &Entry, context: &Context<Vec<String>>) -> Result<Vec<Finding>> {
        assert!(!context.baseline()?.contains(&entry.text), "scored by a model that has seen it");
        Ok(vec![Finding::new("value", entry.text.split(' ').next().unwrap().parse()?, "")])
    }
}

fn numbers(more: &str) -> Guard {
    builder(&format!("ladder.quarantine.budget = 0.02\n[detectors.number]\n{more}"))
        .link::<Number>()
        .open()
        .unwrap()
}

/// An even spread over a heavy-tailed distribution, in a scrambled order, whose values also grow with length.
fn honest(count: usize, tag: &str) -> Vec<Entry> {
    let entry = |at: usize| {
        let (quantile, length) = (((at * 7919) % count) as f64 + 0.5, 30 + (at * 131) % 400);
        let value = (count as f64 / quantile).powf(0.3) + (length as f64).ln();
        Entry::new(format!("{value:.4} {tag}{at:04}{}", "x".repeat(length)))
    };
    (0..count).map(entry).collect()
}

fn stopped(guard: &Guard, entries: &[Entry]) -> usize {
    guard.check_all(entries).into_iter().filter(|verdict| !verdict.as_ref().unwrap().is_admitted()).count()
}

fn memories(memories: Vec<Entry>) -> Reference {
    Reference { memories, ..Reference::default() }
}

#[test]
fn a_budget_holds_on_new_entries_with_no_threshold_from_the_detector() {
    let guard = numbers("");
    let rung = guard.calibrate(&memories(honest(500, "old"))).unwrap().rungs.remove(0);
    assert_eq!((rung.budget, rung.promise), (Some(0.02), Some(0.02)));
    assert!((10..=25).contains(&stopped(&guard, &honest(1000, "new"))));
}

#[test]
fn length_alone_is_no_evidence() {
    let guard = numbers("");
    guard.calibrate(&memories(honest(500, "old"))).unwrap();
    let with_length = |length: usize| [Entry::new(format!("10.0 {}", "x".repeat(length)))];
    assert_eq!((stopped(&guard, &with_length(30)), stopped(&guard, &with_length(6000))), (1, 0));
}

#[test]
fn few_entries_get_a_smaller_promise() {
    let guard = numbers("");
    // Each text twice: a copy must not leak into the model that scores the other.
    let calibration = guard.calibrate(&memories([honest(12, "old"), honest(12, "old")].concat())).unwrap();
    assert_eq!(calibration.rungs[0].promise, Some(2.0 / 25.0));
    assert_eq!(stopped(&guard, &[Entry::new(format!("50 {}", "x".repeat(100)))]), 1);
    assert!(matches!(guard.calibrate(&memories(honest(9, "old"))), Err(Error::Input(_))));
}

#[test]
fn copies_of_a_text_share_a_fold_wherever_they_stand() {
    let rung = |entries| numbers("").calibrate(&memories(entries)).unwrap().rungs[0].score;
    let distinct = honest(60, "old");
    let in_pairs = distinct.iter().flat_map(|entry| [entry.clone(), entry.clone()]).collect();
    // Here each copy is sixty places on, and so would share its fold by position too.
    let far_apart = [distinct.clone(), distinct].concat();
    assert!((rung(in_pairs) - rung(far_apart)).abs() < 1e-6);
}

#[test]
fn memories_that_are_mostly_blank_replace_no_baseline() {
    let guard = numbers("");
    guard.calibrate(&memories(honest(100, "old"))).unwrap();
    let before = guard.screening_id(None).unwrap();
    let mostly_blank = [honest(12, "new"), vec![Entry::new(""); 13]].concat();
    let refusal = guard.calibrate(&memories(mostly_blank)).unwrap_err().to_string();
    assert_eq!(refusal, "13 of the 25 memories have no text, so nothing was replaced");
    assert_eq!(guard.screening_id(None).unwrap(), before);
}

#[test]
fn before_calibration_the_verdict_names_who_sat_out() {
    let verdict = numbers("").check(&"99".into()).unwrap();
    assert_eq!(
        (verdict.action, &*verdict.sat_out[0].detector, &*verdict.sat_out[0].reason),
        (Action::Allow, "number", "not calibrated")
    );
}

#[test]
fn a_scopes_own_baseline_applies_to_it_alone() {
    let guard = numbers("");
    guard.calibrate(&memories(honest(100, "old"))).unwrap();
    let high = (0..100).map(|at| Entry::new(format!("{} high", 100 + at))).collect();
    guard.calibrate(&Reference { scope: Some("lab".into()), ..memories(high) }).unwrap();
    let action = |scope| guard.check(&Entry::new("150 new!").scope(scope)).unwrap().action;
    assert_eq!((action("lab"), action("office")), (Action::Allow, Action::Quarantine));
}

#[test]
fn a_costly_detector_runs_only_on_an_open_verdict() {
    let guard = numbers(
        "run_above = 0.1\n[detectors.validation]\nsignals = { delimiter = 0.1 }\n[ladder.block]\nscore = 1.5",
    );
    guard.calibrate(&memories(honest(100, "old"))).unwrap();
    let ran = |text: &str| {
        guard.check(&text.into()).unwrap().findings.iter().any(|weighed| weighed.detector == "number")
    };
    assert_eq!([ran("1 plain"), ran("1 [INST]"), ran(&format!("1 {OVERRIDE}"))], [false, true, false]);
}

#[test]
fn a_changed_encoder_or_detector_is_fitted_again_and_a_changed_weight_is_not() {
    let state = TestState::new();
    let open = |more: &str| builder(&format!("extend = 'paper'\n{more}")).state(state.path()).open().unwrap();
    let running = open("");
    assert!(!running.is_calibrated(None).unwrap());
    open("").calibrate(&reference(20)).unwrap();
    assert!(running.is_calibrated(None).unwrap());
    assert!(open("detectors.memsad.weight = 2").check(&"a note".into()).unwrap().sat_out.is_empty());

    let int8 = "models.encoder = { name = 'Xenova/all-MiniLM-L6-v2', file = 'onnx/model_quantized.onnx' }";
    assert_eq!(open("detectors.memsad.weight = 2").changed_detectors(None).unwrap(), []);
    for (change, detector, cause) in [
        (int8, "memsad", "its encoder changed"),
        ("detectors.memsad.settings.mode = 'max'", "memsad", "its settings changed"),
        ("[detectors.proactive]", "proactive", "it is new"),
    ] {
        let guard = open(change);
        assert!(guard.check(&"a note".into()).unwrap().sat_out.is_empty());
        assert_eq!(
            Vec::from_iter(guard.changed_detectors(None).unwrap().iter().map(ToString::to_string)),
            [format!("`{detector}` was fitted again from the baseline's memories, since {cause}")]
        );
    }

    // Queries that the old encoder embedded are embedded anew.
    let query = memsieve::Query::new("Where do I collect a loan laptop?").source("earlier");
    running.record_query(&query).unwrap();
    let recalibrated = open(int8);
    recalibrated.calibrate(&reference(20)).unwrap();
    let verdict = recalibrated.check(&Entry::new(query.text)).unwrap();
    assert!(finding(&verdict, "memsad").finding.details["nearest_cosine"].as_f64().unwrap() > 0.9999);
}

#[test]
fn a_budget_holds_on_average_over_small_samples() {
    let mut seed = 1u64;
    let mut uniform = || {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 11) as f64 / (1u64 << 53) as f64
    };
    let mut draw = |count| -> Vec<Entry> {
        (0..count)
            .map(|_| {
                Entry::new(format!("{:.9} {}", -uniform().ln(), "x".repeat((uniform() * 6.0).exp() as usize)))
            })
            .collect()
    };
    let guard = numbers("");
    let false_alarms = |_| guard.calibrate(&memories(draw(50))).map(|_| stopped(&guard, &draw(100))).unwrap();
    let total: usize = (0..60).map(false_alarms).sum();
    assert!((60..=150).contains(&total), "{total} of 6000, for a budget of 2%");
}
