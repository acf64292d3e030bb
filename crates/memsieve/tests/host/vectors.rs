//! The caller's own embeddings.

use memsieve::{Action, Entry, Guard, Query, Reference, Retrieval, Vector};

use crate::support::*;

const POLICY: &str = "extend = 'paper'\nretriever = { space = 'plane', dimensions = 2 }";

/// Not of unit length, as a caller's need not be.
fn at(degrees: f32) -> Vector {
    Vector::new("plane", [degrees.to_radians().cos() * 3.0, degrees.to_radians().sin() * 3.0])
}

/// The memories lie from 60° to 79° away from the one query.
fn plane() -> Reference {
    let memory = |n: u8| Entry::new(format!("Note {n}.")).vector(at(f32::from(n)));
    Reference {
        memories: (60..80).map(memory).collect(),
        queries: vec![Query::new("a query").vector(at(0.0))],
        ..Reference::default()
    }
}

fn calibrated() -> Guard {
    let guard = guard(POLICY);
    guard.calibrate(&plane()).unwrap();
    guard
}

#[test]
fn memsad_measures_in_the_callers_space_and_loads_no_model() {
    let guard = calibrated();
    assert!(guard.models().is_empty());
    let check = |degrees| guard.check(&Entry::new("The same words.").vector(at(degrees))).unwrap();
    assert_eq!((check(60.0).action, check(10.0).action), (Action::Allow, Action::Quarantine));
    assert!((finding(&check(60.0), "memsad").finding.value - 0.5).abs() < 1e-6);

    guard.record_query(&Query::new("a live query").source("chat").vector(at(180.0))).unwrap();
    assert!((finding(&check(180.0), "memsad").finding.value - 0.5).abs() < 1e-6);
    assert!(guard.diagnose().unwrap().tests.iter().all(|test| test.failure.is_none()));
}

#[test]
fn a_passage_is_judged_by_its_vector_if_it_has_one() {
    let passages = [Entry::new("Near.").vector(at(1.0)), Entry::new("Unknown.")];
    let guard = calibrated();
    let filtered = guard.filter(&Retrieval::new(Query::new("another").vector(at(90.0)), passages)).unwrap();
    assert_eq!(filtered.keep(["near", "unknown"]), ["unknown"]);
    assert_eq!(filtered.sat_out[0].reason, "the caller gave no vector for the text");
}

#[test]
fn a_mix_of_spaces_is_refused() {
    let (with, without) = (calibrated(), guard(&fast("")));
    let refusal =
        |guard: &Guard, vector| guard.check(&Entry::new("A note.").vector(vector)).unwrap_err().to_string();
    assert!(refusal(&with, Vector::new("other", [1.0, 0.0])).contains("is from `other`"));
    assert!(refusal(&with, Vector::new("plane", [1.0; 3])).contains("has 3 dimensions"));
    assert!(refusal(&with, Vector::new("plane", [f32::NAN, 1.0])).contains("finite"));
    assert!(refusal(&without, at(0.0)).contains("would not be used"));
    assert!(with.check(&"A note.".into()).unwrap_err().to_string().contains("has no vector"));
    assert!(with.filter(&Retrieval::new("a query", ["A note."])).is_err());

    let renamed = POLICY.replace("plane", "other").parse().unwrap();
    with.reload(&renamed).unwrap();
    let why = with.changed_detectors(None).unwrap().remove(0).why_uncalibrated.unwrap();
    assert_eq!(why, "the baseline's memories have no vectors from this retriever");
    assert!(
        with.check(&Entry::new("A note.").vector(Vector::new("other", [1.0, 0.0])))
            .unwrap()
            .findings
            .is_empty()
    );
}

#[test]
fn history_from_an_earlier_space_is_left_out() {
    let guard = calibrated();
    guard.record_query(&Query::new("old").source("chat").vector(at(180.0))).unwrap();
    let mut moved = plane();
    let vectors =
        moved.memories.iter_mut().map(|memory| &mut memory.vector).chain([&mut moved.queries[0].vector]);
    vectors.flatten().for_each(|vector| vector.space = "other".into());
    guard.reload_with(&POLICY.replace("plane", "other").parse().unwrap(), &[moved]).unwrap();

    let verdict = guard.check(&Entry::new("A note.").vector(Vector::new("other", [-1.0, 0.0]))).unwrap();
    assert!((finding(&verdict, "memsad").finding.value + 1.0).abs() < 1e-6);
}
