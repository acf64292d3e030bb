//! One source's run of suspicious writes.
#![allow(clippy::unwrap_used)]

use memsieve_buildup::{Buildup, Config};
use memsieve_plugin::Entry;
use memsieve_plugin::testing::Harness;

fn surprise(history: &[(&str, f64)]) -> Option<f64> {
    let write = |harness: Harness<Buildup>, &(source, score): &(&str, f64)| {
        harness.wrote(Entry::new("a note").source(source), false, score)
    };
    let harness = history.iter().fold(Harness::new(Config::default()).unwrap(), write);
    harness.inspect(Entry::new("a note").source("feed")).unwrap().first().map(|finding| finding.value)
}

#[test]
fn each_suspicious_write_adds_the_same_evidence_and_an_honest_past_takes_none_away() {
    let four = [("feed", 1.2); 4];
    assert!((surprise(&four).unwrap() - 4.0 * 5.5f64.ln()).abs() < 1e-9);
    assert_eq!(surprise(&[&[("feed", 0.0); 50][..], &four].concat()), surprise(&four));
}

#[test]
fn it_fades_with_honest_writes_and_other_sources_do_not_count() {
    assert_eq!(surprise(&[&[("feed", 1.2); 4][..], &[("feed", 0.5); 10]].concat()), None);
    assert_eq!(surprise(&[("other", 9.0); 4]), None);
    let unnamed = Harness::<Buildup>::new(Config::default()).unwrap().wrote("a note", false, 9.0);
    assert_eq!(unnamed.inspect("another").unwrap(), []);
}
