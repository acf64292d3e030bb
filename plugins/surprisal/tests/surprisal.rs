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
    let (prose, run) = ("an ox is in it ".repeat(2000), ["sprocket"; 15].join(" "));
    assert_eq!(surprisal.inspect(&*prose).unwrap(), []);
    let text = format!("{prose}{run} {prose}");
    let finding = surprisal.inspect(&*text).unwrap().remove(0);
    assert_eq!((finding.value, &text[finding.span.unwrap()]), (13.0, &*run));
    assert_eq!(reads.load(Ordering::Relaxed), 1);
}

#[test]
fn once_calibrated_it_reads_one_honest_entry_in_ten() {
    let entry = |rare: usize| "ox ".repeat(10 - rare) + &"oxen ".repeat(rare);
    let entries: Vec<String> = (0..100).map(|at| entry(at / 10)).collect();
    let (surprisal, reads) = harness();
    let surprisal = surprisal.calibrate(entries.iter().map(String::as_str)).unwrap();
    entries.iter().for_each(|entry| _ = surprisal.inspect(&**entry).unwrap());
    assert_eq!(reads.load(Ordering::Relaxed), 10);
}
