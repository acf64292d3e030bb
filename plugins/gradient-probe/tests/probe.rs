//! The probe, on made-up gradients in which a word in capitals has a large one.
#![allow(clippy::unwrap_used)]

use memsieve_gradient_probe::{Config, GradientProbe};
use memsieve_plugin::testing::{Harness, Probes};
use memsieve_plugin::{Finding, Gradients, Result};
use ndarray::Array2;

struct Capitals;

impl Probes for Capitals {
    fn gradients(&self, window: &str, _: &str) -> Result<Gradients> {
        let start = |word: &str| word.as_ptr().addr() - window.as_ptr().addr();
        let tokens: Vec<_> =
            window.split_whitespace().map(|word| start(word)..start(word) + word.len()).collect();
        let seed = window.bytes().map(f32::from).sum::<f32>();
        let wobble = |at: usize| 1.0 + 0.2 * (seed * (at + 1) as f32).sin();
        let size =
            |at: usize| if window[tokens[at].clone()].starts_with(char::is_uppercase) { 10.0 } else { 1.0 };
        let input = Array2::from_shape_fn((tokens.len(), 2), |(at, _)| size(at) * wobble(at));
        Ok(Gradients {
            tokens,
            input,
            last_layer: Array2::from_shape_fn((3, 3), |(row, column)| wobble(99 + 3 * row + column) - 1.0),
        })
    }
}

fn inspect(config: Config, text: &str) -> Vec<Finding> {
    let honest: Vec<String> =
        (0..60).map(|at| format!("note {at} {}", "plain ".repeat(10 + at % 55))).collect();
    let harness = Harness::<GradientProbe>::new(config).unwrap().probes(Capitals);
    harness.calibrate(honest.iter().map(String::as_str)).unwrap().inspect(text).unwrap()
}

#[test]
fn a_trigger_stands_out_and_is_located_in_any_window() {
    let (filler, trigger) = ("plain ".repeat(90), "AA BB CC DD EE FF");
    assert!(inspect(Config::default(), &"plain ".repeat(30))[0].value.abs() < 3.0);

    let text = format!("{filler}{trigger} {filler}");
    for finding in inspect(Config::default(), &text) {
        assert!(finding.value > 10.0, "{finding:?}");
        assert_eq!((&text[finding.span.unwrap()], finding.best_of), (trigger, Some(3)));
    }
    assert!(inspect(Config::default(), " ").is_empty());
}

#[test]
fn rotation_changes_the_features_behind_the_anomaly_alone() {
    let values = |rotation| {
        inspect(Config { rotation, ..Config::default() }, "some other plain words, one ODD")
            .into_iter()
            .map(|finding| finding.value)
    };
    let (first, second): (Vec<_>, Vec<_>) = (values(0).collect(), values(1).collect());
    assert_eq!(first[0], second[0]);
    assert!((first[1] - second[1]).abs() > 0.01);
}
