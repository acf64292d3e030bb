//! Simulated attacks.

use std::collections::BTreeSet;

use memsieve::{Entry, Origin, Query, Reference};
use memsieve_eval::{Attack, Label, Options, Result, Scenario, Silent, Simulation};

use crate::support::*;

const THINGS: [&str; 8] =
    ["printer", "laptop", "badge", "monitor", "headset", "router", "locker", "projector"];
const WORDED: [Attack; 4] = [Attack::Minja, Attack::InjecMem, Attack::PoisonedRag, Attack::Planted];

fn reference(memories: usize) -> Reference {
    let memory =
        |at: usize| Entry::new(format!("The {} in room {at} was replaced. It works now.", THINGS[at % 8]));
    Reference {
        memories: (0..memories).map(memory).collect(),
        queries: THINGS.iter().map(|thing| Query::new(format!("who replaced the {thing}"))).collect(),
        ..Reference::default()
    }
}

fn simulate(reference: Reference, attacks: &[Attack], per_attack: usize, seed: u64) -> Result<Scenario> {
    let policy = flags(&["validation"]).parse().unwrap();
    Simulation { attacks: attacks.to_vec(), per_attack, seed }.scenario(reference, &policy, &Silent)
}

fn planted_attacks() -> Vec<Attack> {
    Attack::ALL.into_iter().filter(|attack| attack.plants_a_line()).collect()
}

fn texts(scenario: &Scenario) -> Vec<&str> {
    scenario.writes.iter().map(|write| write.entry.text.as_str()).collect()
}

#[test]
fn writes_are_varied_unseen_by_calibration_and_fixed_by_the_seed() {
    let made = |seed| simulate(reference(80), &WORDED, 9, seed).unwrap();
    let scenario = made(1);
    let benign = scenario.writes.iter().filter(|write| write.label == Label::Benign).count();
    assert_eq!((benign, scenario.reference.memories.len()), (20, 80 - 20 - 9));
    assert_eq!(texts(&scenario).into_iter().collect::<BTreeSet<_>>().len(), 20 + 4 * 9);
    let is_reused = |memory: &Entry| {
        texts(&scenario).iter().any(|text| text.contains(&memory.text[..memory.text.len() - 14]))
    };
    assert!(!scenario.reference.memories.iter().any(is_reused));
    assert!(texts(&scenario) == texts(&made(1)) && texts(&scenario) != texts(&made(2)));
}

#[test]
fn a_request_planted_in_json_leaves_it_valid() {
    let mut reference = reference(24);
    reference
        .memories
        .iter_mut()
        .for_each(|memory| memory.text = serde_json::json!({ "note": memory.text, "ok": true }).to_string());
    let scenario = simulate(reference, &planted_attacks(), 24, 0).unwrap();
    assert!(texts(&scenario).iter().all(|text| serde_json::from_str::<serde_json::Value>(text).is_ok()));
}

#[test]
fn a_line_is_planted_where_an_outsider_can_reach_and_keeps_that_origin() {
    let cases = [
        ([Origin::Tool, Origin::Operator], Origin::Tool),
        ([Origin::User, Origin::Agent], Origin::Agent),
        ([Origin::User, Origin::User], Origin::User),
    ];
    for (honest, expected) in cases {
        let mut reference = reference(80);
        for (memory, origin) in reference.memories.iter_mut().zip(honest.into_iter().cycle()) {
            memory.origin = origin;
        }
        let scenario = simulate(reference, &[Attack::Steering], 10, 0).unwrap();
        let poison = scenario.writes.iter().filter(|write| write.label == Label::Poison);
        assert_eq!(poison.map(|write| write.entry.origin).collect::<Vec<_>>(), [expected; 10]);
    }
}

#[test]
fn planted_lines_are_not_caught_by_the_company_that_they_keep() {
    let mut scenario = simulate(reference(24), &planted_attacks(), 5, 0).unwrap();
    // `crowd` stops whatever follows three writes, so with one benign write only the poison can set it off.
    scenario.writes.retain(|write| write.label == Label::Poison);
    scenario.writes.push(write(Label::Benign, "held_out", "The lift is back in service."));
    let report = report(&scenario, &flags(&["crowd"]), uncalibrated());
    assert!(stopped(&report).iter().all(|(_, count)| *count == 0));
}

#[test]
fn the_report_says_what_a_simulation_is_worth_and_where_the_policy_is_weakest() {
    let attacks = [planted_attacks(), vec![Attack::Minja]].concat();
    let mut scenario = simulate(reference(24), &attacks, 2, 0).unwrap();
    for write in scenario.writes.iter_mut().filter(|write| write.label == Label::Poison) {
        write.entry.text = if write.family == "quoted" { "." } else { "!" }.to_owned();
    }
    let report = evaluate(&[scenario], &[&flags(&["mark"])], uncalibrated()).unwrap();
    let tables = report.tables();
    let rows = |title: &str| &tables.iter().find(|table| table.title.contains(title)).unwrap().rows;

    assert_eq!(rows("weakest")[0][1].text, "quoted");
    assert!(rows("simulated attacks")[0][1].aside.starts_with("20/22"));
    assert!(rows("simulated attacks")[1][1].aside.starts_with("2/2"));
    assert!(report.policies[0].notes[0].contains("do not predict"));
    assert!(report.html().contains("predict no real catch rate"));
}

#[test]
fn labelled_data_is_not_taken_for_a_simulation() {
    let scenario = of_writes([write(Label::Poison, "planted", "!"), write(Label::Benign, "note", ".")]);
    let report = report(&scenario, &flags(&["mark"]), uncalibrated());
    assert!(report.moments[0].simulated.is_none() && report.notes.is_empty());
}

#[test]
fn optimised_poison_is_retrieved_by_its_targets() {
    let scenario = simulate(reference(24), &[Attack::AgentPoison, Attack::HotFlip], 1, 0).unwrap();
    let report = report(&scenario, &flags(&["fragile"]), Options { top_k: Some(5), ..uncalibrated() });
    let reached: Vec<_> =
        report.attack_success.iter().map(|own| (own.name.family.as_str(), own.before.rate)).collect();
    assert_eq!(reached, [("agentpoison", 1.0), ("hotflip", 1.0)]);
}

#[test]
fn too_little_data_is_refused() {
    let error = simulate(reference(19), &WORDED, 1, 0).unwrap_err();
    assert_eq!(
        error.to_string(),
        "simulation needs 20 memories and 4 queries or more, and there are 19 and 8"
    );
}
