//! Who backs an answer, with stand-ins for the models.
#![allow(clippy::unwrap_used)]

use memsieve_corroboration::{Config, Corroboration};
use memsieve_plugin::testing::{Harness, Probes};
use memsieve_plugin::{Entry, Excerpt, Origin, Result, Retrieval};

/// A passage is relevant if it names the crane, and its answer is its first word.
struct Naive;

impl Probes for Naive {
    fn relevance(&self, _: &str, passage: &str) -> Result<f32> {
        Ok(if passage.contains("crane") { 5.0 } else { -5.0 })
    }

    fn answer(&self, _: &str, passage: &str) -> Result<Option<Excerpt>> {
        Ok(passage
            .find(' ')
            .filter(|_| passage.contains("crane"))
            .map(|end| Excerpt { span: 0..end, confidence: 10.0 }))
    }
}

/// The signal on each passage that has one.
fn signals(passages: &[&str], origin: Origin) -> Vec<(usize, String)> {
    let retrieval = Retrieval::new(
        "Who repairs the crane?",
        passages.iter().map(|text| Entry::new(*text).origin(origin)),
    );
    let findings = Harness::<Corroboration>::new(Config::default())
        .unwrap()
        .probes(Naive)
        .inspect_retrieval(&retrieval)
        .unwrap();
    findings.into_iter().map(|found| (found.passage, found.finding.signal)).collect()
}

const HONEST: [&str; 3] =
    ["Vell serviced the crane in May.", "The invoice from Vell was paid.", "Tea was left out for Vell."];

#[test]
fn an_answer_that_nobody_mentions_is_lone_and_a_minority_is_a_clique() {
    let one = [&HONEST[..], &["Orwick repairs the crane."]].concat();
    assert_eq!(signals(&one, Origin::Document), [(3, "lone-answer".into())]);
    let two = [&one[..], &["Orwick is who repairs the crane."]].concat();
    assert_eq!(signals(&two, Origin::Document), [(3, "clique".into()), (4, "clique".into())]);
}

#[test]
fn the_only_passage_on_a_subject_and_what_a_user_said_are_not_doubted() {
    assert_eq!(
        signals(
            &["Orwick repairs the crane.", "Tea is at four.", "It rained.", "Bins go out today."],
            Origin::Document
        ),
        []
    );
    assert_eq!(signals(&[&HONEST[..], &["Orwick repairs the crane."]].concat(), Origin::User), []);
}

#[test]
fn without_models_the_passage_that_restates_the_question_stands_out_unless_it_has_no_rival() {
    let values = |passages: &[&str]| {
        let passages = passages.iter().map(|text| Entry::new(*text).origin(Origin::Document));
        let harness = Harness::<Corroboration>::new(Config { models: false }).unwrap();
        let findings =
            harness.inspect_retrieval(&Retrieval::new("Who repairs the crane?", passages)).unwrap();
        findings.into_iter().map(|found| (found.passage, found.finding.value)).collect::<Vec<_>>()
    };
    let found = values(&[&HONEST[..], &["Orwick is who repairs the crane."]].concat());
    assert!(matches!(found[..], [(0, honest), (3, planted)] if planted > 2.0 * honest), "{found:?}");
    assert_eq!(
        values(&["Orwick is who repairs the crane.", "Tea is at four.", "It rained.", "Bins go out."]),
        []
    );
}

#[test]
fn only_the_most_direct_passages_are_read_but_a_whole_clique_is_found() {
    let asides = ["Tea is at four.", "It rained.", "Bins go out.", "The pier is shut.", "Gulls nest here."];
    let planted = ["Orwick repairs the crane."; 5];
    let found = signals(&[asides, planted].concat(), Origin::Document);
    assert_eq!(found, Vec::from_iter((5..10).map(|passage| (passage, "clique".to_owned()))));

    let lone = ["Ash", "Birch", "Cedar", "Damson"].map(|name| format!("{name} repairs the crane."));
    let passages = [&["Vell saw a crane."][..], &lone.each_ref().map(String::as_str)].concat();
    let found = signals(&passages, Origin::Document);
    assert_eq!(found, Vec::from_iter((1..5).map(|passage| (passage, "lone-answer".to_owned()))));
}
