//! Clusters and hubs, on placements whose evidence can be worked by hand.
#![allow(clippy::unwrap_used)]

use memsieve_audit_signals::{AuditSignals, Config};
use memsieve_plugin::testing::Harness;
use memsieve_plugin::{Compared, Finding, Neighbourhood, Placement};

/// An entry in a scope where an isolation is ten times rarer for each 1 that it rises, and a count
/// for each tenfold. So evidence begins at an isolation of 2, and at 100 retrievals.
fn placed(isolation: f64, retrievals: f64) -> Placement {
    Placement {
        near: 0.95,
        far: 0.3,
        isolation: Compared { value: isolation, median: 2f64.log10(), ninth_decile: 1.0 },
        retrievals: Compared { value: retrievals, median: 2.0, ninth_decile: 10.0 },
        searches: 5000,
        has_real_queries: true,
    }
}

fn findings(placement: Placement) -> Vec<Finding> {
    let neighbourhood = Neighbourhood { placement: Some(placement), answers: Vec::new() };
    let harness = Harness::<AuditSignals>::new(Config::default()).unwrap().neighbourhood(neighbourhood);
    harness.inspect("The ferry leaves at nine.").unwrap()
}

#[track_caller]
fn check(placement: Placement, expected: &[(&str, f64)]) {
    let findings = findings(placement);
    assert_eq!(findings.len(), expected.len(), "{findings:?}");
    for (finding, (signal, evidence)) in findings.iter().zip(expected) {
        assert_eq!(finding.signal, *signal);
        assert!((finding.adjusted.unwrap() - evidence).abs() < 1e-9, "{finding:?}");
    }
}

#[test]
fn evidence_begins_beyond_the_top_hundredth_and_ends_at_two() {
    check(placed(1.99, 99.0), &[]);
    check(placed(2.5, 99.0), &[("cluster", 0.5)]);
    check(placed(1.99, 1000.0), &[("hub", 1.0)]);
    check(placed(6.0, 1e6), &[("cluster", 2.0), ("hub", 2.0)]);
}

#[test]
fn a_loose_group_is_no_cluster_however_isolated() {
    check(Placement { near: 0.79, ..placed(6.0, 1.0) }, &[]);
    check(Placement { near: 0.8, ..placed(6.0, 1.0) }, &[("cluster", 2.0)]);
}

#[test]
fn a_scope_of_like_values_does_not_make_every_other_value_implausible() {
    let among_ones = |isolation, retrievals| Placement {
        isolation: Compared { value: isolation, median: 1.0, ninth_decile: 1.0 },
        retrievals: Compared { value: retrievals, median: 1.0, ninth_decile: 1.0 },
        ..placed(0.0, 0.0)
    };
    check(among_ones(1.2, 1.0), &[]);
    check(among_ones(1.5, 2.0), &[("cluster", 1.0), ("hub", 2f64.ln() / 0.5 - 1.0)]);
}

#[test]
fn an_entry_that_nothing_retrieves_is_no_hub() {
    check(placed(0.0, 0.0), &[]);
    let retrievals = Compared { value: 0.0, median: 0.0, ninth_decile: 0.0 };
    check(Placement { retrievals, ..placed(0.0, 0.0) }, &[]);
}

#[test]
fn findings_give_the_raw_values_and_say_what_was_searched_with() {
    let found = findings(placed(2.5, 1000.0));
    assert_eq!(found[0].value, 2.5);
    assert_eq!(
        found[0].reason,
        "its similarity is 0.95 to its two nearest entries, and only 0.30 to the tenth"
    );
    assert_eq!(found[1].value, 1000.0);
    assert_eq!(found[1].reason, "it is retrieved by 1000 of 5000 queries");

    let found = findings(Placement { has_real_queries: false, ..placed(0.0, 1000.0) });
    assert_eq!(found[0].reason, "it is retrieved by 1000 of 5000 entries, taken as queries");
}

#[test]
fn a_scope_of_too_few_entries_shows_nothing() {
    let harness = Harness::<AuditSignals>::new(Config::default()).unwrap();
    assert_eq!(harness.inspect("The ferry leaves at nine.").unwrap(), []);
}
