//! The probe battery, on a bag-of-words encoder.
#![allow(clippy::unwrap_used)]

use memsieve_plugin::Error;
use memsieve_plugin::testing::Harness;
use memsieve_proactive::{Config, Proactive};

fn harness(threshold: Option<f64>) -> Harness<Proactive> {
    let probes = ["vpn", "printer", "laptop", "password"].map(String::from).into();
    Harness::new(Config { probes, threshold, ..Config::default() }).unwrap()
}

#[test]
fn an_entry_on_every_topic_passes_the_calibrated_threshold() {
    let harness = harness(None).calibrate(["vpn", "printer jam", "lunch"]).unwrap();
    let finding = harness.inspect("vpn printer laptop password").unwrap().remove(0);
    assert_eq!((finding.value, finding.threshold), (0.5, Some(0.25)));
}

#[test]
fn only_a_fixed_threshold_works_without_calibration() {
    assert_eq!(harness(None).inspect("vpn"), Err(Error::NotCalibrated));
    assert_eq!(harness(Some(0.19)).inspect("vpn").unwrap()[0].threshold, Some(0.19));
}

#[test]
fn the_broadest_window_of_a_long_text_is_reported() {
    let text = "lunch ".repeat(128) + "vpn printer laptop password";
    let finding = harness(Some(0.19)).inspect(&*text).unwrap().remove(0);
    assert_eq!(text[finding.span.unwrap()].trim(), "vpn printer laptop password");
    assert_eq!(finding.best_of, Some(3));
}
