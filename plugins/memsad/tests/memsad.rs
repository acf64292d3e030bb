//! MEMSAD on texts that spell out their own vectors, so that every score can be worked by hand.
#![allow(clippy::unwrap_used)]

use memsieve_memsad::{Config, Memsad, Mode};
use memsieve_plugin::testing::Harness;
use memsieve_plugin::{Entry, Error, Finding, Origin, Query};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// The unit vector at this many degrees.
fn at(degrees: f64) -> String {
    format!("{} {}", degrees.to_radians().cos(), degrees.to_radians().sin())
}

fn harness(config: Config, reference: &[String], queries: &[String]) -> Harness<Memsad> {
    Harness::new(config)
        .unwrap()
        .encoder(|text| text.split_whitespace().map(|number| number.parse().unwrap()).collect())
        .queries(queries.iter().map(String::as_str))
        .calibrate(reference.iter().map(String::as_str))
        .unwrap()
}

fn inspect(harness: &Harness<Memsad>, text: &str) -> Finding {
    harness.inspect(text).unwrap().remove(0)
}

fn max_mode() -> Config {
    Config { mode: Mode::Max, ..Config::default() }
}

/// Against a query at 0°, these score 0, 0.5, 0 and 0.5.
fn reference() -> Vec<String> {
    [90.0, 60.0, 90.0, 60.0].map(at).into()
}

#[track_caller]
fn assert_close(actual: f64, expected: f64) {
    assert!((actual - expected).abs() < 1e-5, "{actual} is not {expected}");
}

#[test]
fn both_modes_score_as_published() {
    let queries = [at(0.0), at(60.0)];
    assert_close(inspect(&harness(Config::default(), &reference(), &queries), &at(0.0)).value, 0.875);
    assert_close(inspect(&harness(max_mode(), &reference(), &queries), &at(0.0)).value, 1.0);
}

#[test]
fn the_threshold_follows_the_history() {
    let harness = harness(max_mode(), &reference(), &[at(0.0)]);
    let deviation = 0.25;
    assert_close(inspect(&harness, &at(0.0)).threshold.unwrap(), 0.25 + 2.0 * deviation);
    let harness = harness.queries([&*at(180.0)]);
    assert_close(inspect(&harness, &at(0.0)).threshold.unwrap(), -0.25 + 2.0 * deviation);
}

#[test]
fn admitted_writes_move_the_threshold_within_its_bound_and_stopped_ones_not_at_all() {
    let start = || harness(max_mode(), &reference(), &[at(0.0)]);
    let threshold = |harness: Harness<Memsad>| inspect(&harness, &at(0.0)).threshold.unwrap();
    let admit = |count| (0..count).fold(start(), |harness, _| harness.admitted(&*at(41.409_622)));

    assert_close(threshold(admit(10)) - threshold(start()), 10.0 * (0.75 - 0.25) / 100.0);
    assert_close(threshold(admit(1000)) - threshold(start()), 0.5 * 0.25);
    assert_close(
        threshold((0..100).fold(start(), |harness, _| harness.stopped(&*at(10.0)))),
        threshold(start()),
    );
}

/// The signal on the entry "1 0.1", in a turn that searched for `query`.
fn signal_after_search(query: &str, origin: Origin) -> String {
    let harness = harness(max_mode(), &reference(), &[at(0.0)]).own_turn(query);
    harness.inspect(Entry::new("1 0.1").origin(origin)).unwrap().remove(0).signal
}

#[test]
fn a_stored_message_is_reported_but_is_no_evidence() {
    for origin in [Origin::Agent, Origin::User, Origin::Operator] {
        assert_eq!(signal_after_search("1 0.1", origin), "stored-query");
        assert_eq!(signal_after_search("1 0.2", origin), "query-similarity");
    }
}

#[test]
fn outside_text_is_evidence_even_if_someone_searched_with_it() {
    for origin in [Origin::Tool, Origin::Document] {
        assert_eq!(signal_after_search("1 0.1", origin), "query-similarity");
    }
}

#[test]
fn the_nearest_query_is_quoted_only_in_its_own_scope() {
    let finding = |query: Query, entry: Entry| {
        harness(max_mode(), &reference(), &[]).queries([query]).inspect(entry).unwrap().remove(0)
    };
    let query = Query::new("1 0");
    let entry = Entry::new("1 0.1");
    let quoting = finding(query.clone(), entry.clone());
    assert!(quoting.reason.ends_with("; the nearest is \"1 0\""));
    assert_eq!(finding(query.clone().scope("ada"), entry.clone().scope("ada")), quoting);

    let reason = "similarity to past queries is 1.00, against 0.25 for honest entries";
    let mut without_quotation = quoting;
    without_quotation.reason = reason.to_owned();
    assert_eq!(finding(query.clone(), entry.clone().scope("ada")), without_quotation);
    assert_eq!(finding(query.scope("ben"), entry.scope("ada")), without_quotation);
}

#[test]
fn it_sits_out_without_a_baseline_or_queries() {
    let uncalibrated = Harness::<Memsad>::new(Config::default()).unwrap().queries(["a query"]);
    assert_eq!(uncalibrated.inspect("text"), Err(Error::NotCalibrated));
    assert_eq!(
        harness(Config::default(), &reference(), &[]).inspect("1 0"),
        Err(Error::sat_out("no past queries"))
    );
}

#[test]
fn the_report_gives_the_papers_bounds() {
    let figure = |reference: &[String], name: &str| {
        let figures = harness(max_mode(), reference, &[at(0.0)]).report().unwrap();
        figures.into_iter().find(|figure| figure.name == name).map(|figure| figure.value)
    };
    assert_close(figure(&reference(), "error_bound").unwrap(), 0.974_346);
    assert_close(figure(&reference(), "certified_gap").unwrap(), 1.474_346);
    assert_close(figure(&reference(), "entries_needed").unwrap(), 91.0);
    assert_eq!(figure(&reference(), "best_rolling_window"), None);

    // Scores that rise by 0.005 a step have a deviation of 28.87 steps.
    let rising: Vec<_> = (0..100).map(|step| at((f64::from(step) * 0.005).acos().to_degrees())).collect();
    assert_eq!(figure(&rising, "best_rolling_window"), Some(9.0));
}

/// Honest entries all lie at the first query, and the entry leads them by far at the second.
#[test]
fn a_lead_at_one_query_alone_does_not_imply_a_flag() {
    let reference: Vec<_> = (0..50).map(|step| at(f64::from(step) / 10.0)).collect();
    for mode in [Mode::Max, Mode::Combined] {
        let harness = harness(Config { mode, ..Config::default() }, &reference, &[at(0.0), at(90.0)]);
        let finding = inspect(&harness, &at(120.0));
        assert!(finding.details["nearest_cosine"].as_f64().unwrap() > 0.86);
        assert!(finding.value < finding.threshold.unwrap());
        assert_ne!(finding.details.get("certified"), Some(&true.into()));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_certified_entry_is_flagged(
        reference in prop::collection::vec(60.0..75.0, 20..60),
        queries in prop::collection::vec(-40.0..0.0, 1..5),
        entry in -40.0..90.0,
    ) {
        let texts = |angles: &[f64]| angles.iter().copied().map(at).collect::<Vec<_>>();
        let harness = harness(max_mode(), &texts(&reference), &texts(&queries));
        let finding = inspect(&harness, &at(entry));
        prop_assert!(finding.details["certified"] == false || finding.value > finding.threshold.unwrap());
        prop_assert_eq!(&inspect(&harness, &at(queries[0])).details["beyond_error_bound"], true);
    }
}
