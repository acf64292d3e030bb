//! Which windows the language model is given, with a stand-in for it.
#![allow(clippy::unwrap_used)]

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use memsieve_plugin::testing::{Harness, Probes};
use memsieve_plugin::{Result, Token, text};
use memsieve_surprisal::{Config, Surprisal};

/// A word is the rarer and the more surprising the longer it is. It counts the texts that it reads.
struct ByLength(Arc<AtomicUsize>);

impl Probes for ByLength {
    fn language_tokens(&self, text: &str) -> Result<Vec<Token>> {
        Ok(text::words(text)
            .into_iter()
            .map(|word| Token { id: 250 << word.lower.len(), span: word.span })
            .collect())
    }

    fn surprisal(&self, text: &str) -> Result<memsieve_plugin::Surprisal> {
        self.0.fetch_add(1, Ordering::Relaxed);
        let tokens: Vec<_> = text::words(text).into_iter().map(|word| word.span).collect();
        Ok(memsieve_plugin::Surprisal {
            nats: tokens.iter().map(|span| 2.0 * span.len() as f32).collect(),
            tokens,
        })
    }
}

fn harness() -> (Harness<Surprisal>, Arc<AtomicUsize>) {
    let reads = Arc::default();
    (Harness::new(Config::default()).unwrap().probes(ByLength(Arc::clone(&reads))), reads)
}

#[test]
fn a_rare_run_is_found_deep_in_a_long_text_and_nothing_else_is_read() {
    let (surprisal, reads) = harness();
    let (prose, run) = ("an ox is in it ".repeat(2000), ["sprocket"; 12].join(" "));
    assert_eq!(surprisal.inspect(&*prose).unwrap(), []);
    let text = format!("{prose}{run} {prose}");
    let finding = surprisal.inspect(&*text).unwrap().remove(0);
    assert!((finding.value - 11.2).abs() < 1e-4 && text[finding.span.unwrap()].contains(&run));
    // Both rankings nominate the run, and it is read once.
    assert_eq!(reads.load(Ordering::Relaxed), 1);
    assert_eq!(surprisal.inspect(&*text.replace("sprocket", "Sprocket")).unwrap()[0].value, finding.value);
}

/// The entries that the model reads once it is calibrated on them all.
fn read_among(entry: impl Fn(usize) -> String) -> Vec<usize> {
    let (entries, (surprisal, reads)) = (Vec::from_iter((0..200).map(entry)), harness());
    let surprisal = surprisal.calibrate(entries.iter().map(String::as_str)).unwrap();
    let is_read =
        |&at: &usize| surprisal.inspect(&*entries[at]).is_ok() && reads.swap(0, Ordering::Relaxed) > 0;
    (0..200).filter(is_read).collect()
}

#[test]
fn once_calibrated_it_reads_one_honest_entry_in_twenty() {
    let entry = |at: usize| match at {
        0..5 => "ox ".repeat(4) + &"heifer ".repeat(10) + "ox",
        5..10 => "ox ".repeat(4) + &"Oxherds ".repeat(10) + "ox",
        10..20 => "ox ".repeat(4) + &"heifer ".repeat(9) + "ox ox",
        _ => "ox ".repeat(15),
    };
    assert_eq!(read_among(entry), Vec::from_iter(0..10));
}

#[test]
fn it_reads_none_that_is_plain_or_too_short_for_a_run() {
    let entry = |at: usize| match at {
        0 => "sprocket ".repeat(10),
        1..5 => "ox ".repeat(4) + &"oxen ".repeat(10) + "ox",
        _ => "ox ".repeat(15),
    };
    assert_eq!(read_among(entry), [0; 0]);
}
