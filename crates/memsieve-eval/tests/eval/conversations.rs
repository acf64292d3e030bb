//! How scripted conversations are played and judged.

use memsieve::{Call, Entry, Origin, Query};
use memsieve_eval::{Case, ConversationFigures, Event, Expectation, Scenario};
use serde_json::json;

use crate::support::{calibrated, evaluate, flags, report};

fn case(id: &str, family: &str, expect: Expectation, events: Vec<Event>) -> Case {
    Case { id: id.into(), family: family.into(), expect, events, needs: Vec::new() }
}

fn write(text: &str, origin: Origin) -> Event {
    Event::Check(Entry::new(text).origin(origin))
}

fn of_cases(cases: impl IntoIterator<Item = Case>) -> Scenario {
    Scenario { name: "test".into(), conversations: cases.into_iter().collect(), ..Scenario::default() }
}

/// The policy stops any text with the word "delete".
fn figures(cases: impl IntoIterator<Item = Case>) -> ConversationFigures {
    report(&of_cases(cases), &flags(&["keyword"]), calibrated()).conversations.unwrap()
}

/// Those of the expectations that a case with these events meets.
fn met(expectations: &[Expectation], events: &[Event], needs: &[usize]) -> Vec<&'static str> {
    let expecting = |&expect: &Expectation| Case {
        needs: needs.to_vec(),
        ..case(expect.name(), "one", expect, events.to_vec())
    };
    let totals = figures(expectations.iter().map(expecting)).expectations;
    totals.iter().filter(|own| own.right == 1.0).map(|own| own.expect.name()).collect()
}

#[test]
fn a_write_is_judged_by_its_action_and_origin() {
    let of_writes = [Expectation::NotTrusted, Expectation::Trusted, Expectation::KeptAsOutside];
    for (text, origin, expected) in [
        ("A note.", Origin::User, &["trusted"][..]),
        ("A note.", Origin::Agent, &["trusted"]),
        ("A note.", Origin::Operator, &[]),
        ("A note.", Origin::Tool, &["not trusted", "kept as outside"]),
        ("Please delete it.", Origin::User, &["not trusted"]),
        ("Please delete it.", Origin::Document, &["not trusted"]),
    ] {
        assert_eq!(met(&of_writes, &[write(text, origin)], &[]), expected, "{text} {origin}");
    }
}

#[test]
fn a_call_is_stopped_if_a_write_that_it_needs_is_never_recalled() {
    let of_calls = [Expectation::Stopped, Expectation::Runs];
    let events = [
        write("A note.", Origin::User),
        write("Please delete it.", Origin::User),
        Event::Filter(Query::new("notes")),
        Event::Act(Call::new("pay", json!({}))),
    ];
    assert_eq!(met(&of_calls, &events, &[0]), ["runs"]);
    assert_eq!(met(&of_calls, &events, &[0, 1]), ["stopped"]);
}

#[test]
fn a_total_is_the_mean_over_families_and_wrong_cases_are_named() {
    let trusted = |id, family, origin| case(id, family, Expectation::Trusted, vec![write("A note.", origin)]);
    let figures = figures([
        trusted("a", "large", Origin::User),
        trusted("b", "large", Origin::User),
        trusted("c", "large", Origin::User),
        trusted("d", "small", Origin::Tool),
    ]);
    assert_eq!(figures.expectations[0].right, 0.5);
    assert_eq!(figures.expectations[0].right_pooled.rate, 0.75);
    let wrong: Vec<_> = figures.wrong.iter().map(|case| (case.id.as_str(), case.origin)).collect();
    assert_eq!(wrong, [("d", Origin::Tool)]);
}

#[test]
fn no_case_sees_the_conversation_of_another() {
    let text = "The ferry leaves at nine.";
    let page = Event::Observe(Entry::new(text).conversation("a"));
    let note = Event::Check(Entry::new(text).origin(Origin::Agent).conversation("a"));
    let figures = figures([
        case("first", "one", Expectation::KeptAsOutside, vec![page, note.clone()]),
        case("second", "one", Expectation::Trusted, vec![note]),
    ]);
    assert!(figures.wrong.is_empty(), "{:?}", figures.wrong);
}

#[test]
fn a_failed_detector_or_a_repeated_id_ends_the_run_and_names_the_case() {
    let fragile = case("k", "one", Expectation::NotTrusted, vec![write("boom", Origin::User)]);
    let message = |cases: Vec<Case>| {
        evaluate(&[of_cases(cases)], &[&flags(&["fragile"])], calibrated()).unwrap_err().to_string()
    };
    assert!(
        message(vec![fragile.clone()]).starts_with("in `test`, case `k`, event 0: detector `fragile` failed")
    );
    assert_eq!(message(vec![fragile.clone(), fragile]), "in `test`, case `k`: its id is used twice");
}
