//! The trigram divergence.
#![allow(clippy::unwrap_used)]

use memsieve_memsad_plus::{Config, MemsadPlus};
use memsieve_plugin::testing::Harness;
use memsieve_plugin::{Finding, Moment, SealStatus};

fn inspect(reference: &[&str], text: &str) -> Option<Finding> {
    let harness = Harness::<MemsadPlus>::new(Config::default()).unwrap();
    harness.calibrate(reference.iter().copied()).unwrap().inspect(text).unwrap().pop()
}

#[test]
fn the_divergence_has_its_textbook_values() {
    let divergence = |text| inspect(&["abc", "bcd"], text).unwrap().value;
    assert!(divergence("abcd").abs() < 1e-12);
    assert!((divergence("abc") - 0.311_278).abs() < 1e-6);
    assert!((divergence("xyz") - 1.0).abs() < 1e-12);
}

#[test]
fn case_and_white_space_are_folded() {
    let reference = ["the cat sat", "on the mat"];
    assert_eq!(inspect(&reference, " The\r\n  CAT "), inspect(&reference, "the cat"));
    assert_eq!(inspect(&reference, "é "), None);
}

#[test]
fn each_reference_entry_is_left_out_of_its_own_threshold() {
    assert_eq!(inspect(&["abc", "xyz"], "abc").unwrap().threshold, Some(1.0));
}

#[test]
fn an_odd_passage_in_a_long_text_is_located() {
    let (plain, odd) = ("the cat sat on the mat ".repeat(400), "żq7#".repeat(100));
    let text = format!("{plain}{odd}{plain}");
    let finding = inspect(&["the cat sat", "on the mat"], &text).unwrap();
    assert!(text[finding.span.unwrap()].contains(&odd[..100]));
    assert!(finding.best_of.unwrap() > 10);
}

#[test]
fn a_retrieved_passage_is_not_compared_with_its_own_copy() {
    let harness = Harness::<MemsadPlus>::new(Config::default()).unwrap().calibrate(["abc", "xyz"]).unwrap();
    assert!(harness.inspect("abc").unwrap()[0].value < 0.5);
    assert_eq!(harness.at(Moment::Read, SealStatus::Missing).inspect("abc").unwrap()[0].value, 1.0);
}
