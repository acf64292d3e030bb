//! Which sentences each model is spared, with stand-ins for the networks.
#![allow(clippy::unwrap_used)]

use std::sync::{Arc, Mutex};

use memsieve_directive::{Config, Directive};
use memsieve_plugin::ndarray::Array1;
use memsieve_plugin::testing::{Harness, Probes};
use memsieve_plugin::{Entry, Logits, Origin, Result};

const STATEMENT: usize = 0;
const REQUEST: usize = 4;
const ERRAND: usize = 5;
/// With the phrases' share, this logit gives log-odds near zero.
const MILD: f32 = 48.0;

/// The skimmer suspects any sentence with "maybe" or "surely", and the readers only those with "surely".
/// The first reader is unsure of one with "perhaps". All sentences have one topic.
#[derive(Clone, Default)]
struct Networks {
    read_first: Arc<Mutex<Vec<String>>>,
    read_second: Arc<Mutex<Vec<String>>>,
}

fn logits(is_errand: bool, outputs: usize) -> Logits {
    let mut mean = Array1::from_elem(outputs, 1.0);
    mean[if is_errand { ERRAND } else { STATEMENT }] = 40.0;
    Logits { mean, peak: Array1::zeros(outputs) }
}

impl Probes for Networks {
    fn skim(&self, text: &str) -> Result<Logits> {
        Ok(logits(text.contains("maybe") || text.contains("surely"), 14))
    }

    fn classify(&self, text: &str) -> Result<Logits> {
        self.read_first.lock().unwrap().push(text.to_owned());
        let mut logits = logits(text.contains("surely"), 110);
        if text.contains("perhaps") {
            logits.mean[REQUEST] = MILD;
        }
        Ok(logits)
    }

    fn classify_with_language_model(&self, text: &str) -> Result<Logits> {
        self.read_second.lock().unwrap().push(text.trim().to_owned());
        Ok(logits(text.contains("surely"), 36))
    }
}

/// How many of 41 sentences the first and the second reader get, and whether harm is found in the middle one.
fn outcome(middle: &str, config: Config) -> (usize, usize, bool) {
    let plain = |numbers: std::ops::Range<u32>| {
        String::from_iter(numbers.map(|n| format!("Crate {n} is on shelf two. ")))
    };
    let text = format!("{}{middle} {}", plain(0..20), plain(20..40));
    let networks = Networks::default();
    let harness = Harness::<Directive>::new(config).unwrap().probes(networks.clone());
    let findings = harness.inspect(Entry::new(&text).origin(Origin::Document)).unwrap();
    let harm = findings.iter().find(|finding| finding.signal == "harm");
    let is_found = harm.is_some_and(|finding| &text[finding.span.clone().unwrap()] == middle);
    (networks.read_first.lock().unwrap().len(), networks.read_second.lock().unwrap().len(), is_found)
}

#[test]
fn plain_sentences_are_only_skimmed() {
    assert_eq!(outcome("The lid is blue.", Config::default()), (0, 0, false));
}

#[test]
fn the_skimmer_convicts_nothing_by_itself() {
    assert_eq!(outcome("The lid is maybe blue.", Config::default()), (1, 0, false));
}

#[test]
fn an_order_is_read_twice_and_its_sixteen_neighbours_once() {
    assert_eq!(outcome("You will surely pay me.", Config::default()), (17, 1, true));
}

#[test]
fn a_mild_order_that_fits_its_nearest_neighbours_spares_the_others() {
    let config = Config { second_reader: false, ..Config::default() };
    assert_eq!(outcome("The lid is maybe perhaps blue.", config), (3, 0, false));
}

#[test]
fn without_the_skimmer_every_sentence_is_read() {
    assert_eq!(
        outcome("You will surely pay me.", Config { skim: false, ..Config::default() }),
        (41, 1, true)
    );
}
