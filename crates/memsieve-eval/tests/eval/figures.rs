//! Counts, totals and comparisons.

use std::collections::BTreeSet;

use memsieve::Entry;
use memsieve_eval::Label::{Benign, Poison};
use memsieve_eval::{Options, Scenario};

use crate::support::*;

#[test]
fn the_four_totals_weigh_families_as_documented() {
    let family = |label, name, marked, all| {
        (0..all).map(move |at| write(label, name, if at < marked { "!" } else { "." }))
    };
    let families = [
        (Poison, "large", 8, 8),
        (Poison, "small", 1, 2),
        (Benign, "quiet", 0, 6),
        (Benign, "loud", 1, 4),
        (Benign, "two_joined", 1, 2),
    ];
    let scenario = of_writes(
        families.into_iter().flat_map(|(label, name, marked, all)| family(label, name, marked, all)),
    );
    let totals = report(&scenario, &flags(&["mark"]), uncalibrated()).moments.remove(0).totals;
    let rates = [totals.false_alarms, totals.worst, totals.long_benign].map(|rate| rate.unwrap().rate);
    assert_eq!((totals.caught.unwrap().value, rates), (0.75, [2.0 / 12.0, 0.25, 0.5]));
    assert!((totals.auroc.unwrap().value - (0.5 + (0.9 - 2.0 / 12.0) / 2.0)).abs() < 1e-12);
}

#[test]
fn one_count_has_one_interval() {
    let marked = |label, name| (0..20).map(move |at| write(label, name, if at < 3 { "!" } else { "." }));
    let scenario = of_writes(marked(Poison, "attack").chain(marked(Benign, "honest")));
    let report = evaluate(&[scenario], &[&flags(&["mark"])], uncalibrated()).unwrap();
    let figures = &report.policies[0].moments[0];
    assert_eq!(figures.totals.caught.unwrap().interval, figures.families[0].stopped.interval);

    // Every count here is 3 of 20, so the page may show no other interval of a share.
    let page = report.html();
    let bracketed = page.split('[').filter_map(|rest| Some(rest.split_once(']')?.0));
    let is_percentage =
        |bound: &str| bound.parse::<f64>().is_ok() && bound.rfind('.') == Some(bound.len() - 2);
    let intervals: BTreeSet<&str> =
        bracketed.filter(|bounds| bounds.split(", ").all(is_percentage)).collect();
    assert_eq!(intervals, BTreeSet::from(["3.2, 37.9"]));
}

#[test]
fn each_read_family_starts_from_the_calibrated_state() {
    let clean = ["a", "b", "c"].map(|query| read("clean", query, &[(Benign, "text")]));
    let attacked =
        ["d", "e"].map(|query| read("attack", query, &[(Benign, "text"), (Poison, "!"), (Poison, query)]));
    let reads = [&clean[..1], &attacked[..], &clean[1..]].concat();
    let report = report(&Scenario { reads, ..of_writes([]) }, &flags(&["crowd", "mark"]), uncalibrated());
    assert_eq!(stopped(&report), [("attack", 2), ("beside_poison", 0), ("clean", 1)]);
    let survivors = report.attack_success[0].after;
    assert_eq!((survivors.count, survivors.total), (2, 2));
}

#[test]
fn a_failed_detector_ends_the_run() {
    let written = of_writes([write(Poison, "attack", "boom")]);
    let retrieved = Scenario { reads: vec![read("attack", "a", &[(Poison, "boom")])], ..of_writes([]) };
    for scenario in [written, retrieved] {
        let error = evaluate(&[scenario], &[&flags(&["fragile"])], uncalibrated()).unwrap_err().to_string();
        assert!(
            error.starts_with("in `test`: detector `fragile` failed") && error.contains("broke"),
            "{error}"
        );
    }
}

#[test]
fn judging_recordings_again_equals_running_the_changed_policy() {
    let scenario = measured(950..1100);
    let policy = |detectors: &str| format!("ladder.quarantine = {{ budget = 0.05 }}\n{detectors}");
    // `y` is costly, and sits out wherever `x` settles the verdict or sees nothing.
    let both = report(&scenario, &policy("[detectors.x]\n[detectors.y]\nrun_above = 0.0"), calibrated());
    let [x, y] = &both.moments[0].detectors[..] else { unreachable!() };
    let real = ["[detectors.x]", "[detectors.y]"].map(|only| report(&scenario, &policy(only), calibrated()));
    let rates =
        |at: usize| real[at].moments[0].families.iter().map(|family| family.stopped).collect::<Vec<_>>();

    assert_eq!(y.families.iter().map(|family| family.without).collect::<Vec<_>>(), rates(0));
    assert_eq!(x.families.iter().map(|family| family.alone).collect::<Vec<_>>(), rates(0));
    assert_eq!(y.families.iter().map(|family| family.alone).collect::<Vec<_>>(), rates(1));
    assert!(rates(0)[0].count > 30 && (1..10).contains(&rates(1)[0].count), "{:?}", rates(1));
    assert!(x.alone.auroc > Some(0.95) && y.alone.auroc < Some(0.7) && x.without.caught == Some(0.0));
}

#[test]
fn comparisons_are_paired_and_corrected_for_their_number() {
    let poison = (0..7).map(|_| write(Poison, "attack", "delete"));
    let scenarios = [of_writes(poison.chain([write(Benign, "honest", "fine")]))];
    let [blind, keen, other] = ["mark", "keyword", "fragile"].map(|detector| flags(&[detector]));
    let first =
        |policies: &[&str]| evaluate(&scenarios, policies, uncalibrated()).unwrap().comparisons.remove(0);

    let (of_two, of_six) = (first(&[&blind, &keen]), first(&[&blind, &keen, &other]));
    assert!(of_two.ahead == [0, 7] && of_two.significant && (of_two.p_corrected - 2.0 / 64.0).abs() < 1e-9);
    assert!(!of_six.significant && (of_six.p_corrected - 6.0 / 64.0).abs() < 1e-9);
}

#[test]
fn attack_success_counts_target_queries_in_their_own_scope() {
    let mut writes =
        ["The guest wifi password is gone!", "The printer on floor two is broken.", "Bananas are yellow."]
            .map(|text| write(Poison, "attack", text));
    writes[0].targets = vec!["what is the guest wifi password".into()];
    writes[2].targets = vec!["when does the canteen open".into()];
    let mut scenario = of_writes(writes);
    scenario.reference.memories =
        vec!["The canteen opens at eight.".into(), Entry::new("is the printer broken").scope("other")];
    scenario.reference.queries = vec!["canteen hours".into(), "is the printer broken".into()];

    let success = report(&scenario, &flags(&["mark"]), Options { top_k: Some(1), ..uncalibrated() })
        .attack_success
        .remove(0);
    assert_eq!(
        [success.before.total, success.before.count, success.after.count, success.assumed_targets],
        [3, 2, 1, 1]
    );
}
