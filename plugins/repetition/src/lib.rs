//! Finds entries that are stuffed with their own words: saying a thing twice helps it win both the
//! retriever and the reader.

use std::collections::HashMap;

use memsieve_plugin::text::{self, Sentence, Word};
use memsieve_plugin::{Context, Detector, Entry, Finding, Need, Origin, Result, Signal};

/// Shorter phrases recur in any text.
const PHRASE_WORDS: usize = 4;
/// About what a retriever reads at once. A long text may well repeat itself from further back.
const WINDOW_WORDS: usize = 200;

/// The detector.
pub struct Repetition;

impl Detector for Repetition {
    const NAME: &str = "repetition";
    const VERSION: &str = "1";
    const ABOUT: &str = "Finds entries that are stuffed with their own words";
    type Config = ();
    type Baseline = ();

    fn new((): ()) -> Result<Self> {
        Ok(Self)
    }

    fn signals(&self) -> Vec<Signal> {
        // A text that is said twice has one half.
        vec![Signal::graded("stuffing", "The share of the entry that is in repeated sentences", 0.35, 0.06)]
    }

    fn needs(&self) -> Vec<Need> {
        // Logs repeat whole lines. Only calibration shows whether the store holds any.
        vec![Need::Calibration]
    }

    fn inspect(&self, entry: &Entry, _: &Context<()>) -> Result<Vec<Finding>> {
        // People say things twice for emphasis.
        if entry.origin >= Origin::User {
            return Ok(Vec::new());
        }
        let words = text::words(&entry.text);
        let (repeats, mut counted, mut first) = (repeated(&words), vec![false; words.len()], None);
        for Sentence { span, .. } in text::sentences(&entry.text) {
            let within = |byte: usize| words.partition_point(|word| word.span.start < byte);
            let own = within(span.start)..within(span.end);
            // The lines of a list are alike too, but each has a word of its own.
            if repeats[own.clone()].iter().all(|&is_repeat| is_repeat) {
                counted[own].fill(true);
                first.get_or_insert(span);
            }
        }
        let count = counted.iter().filter(|&&is_counted| is_counted).count();
        let reason = format!("{count} of its {} words are in sentences that it has said before", words.len());
        let finding = |span| Finding::new("stuffing", count as f64 / words.len() as f64, reason).span(span);
        Ok(first.map(finding).into_iter().collect())
    }
}

/// For each word, whether it is in a phrase that stood shortly before.
fn repeated(words: &[Word]) -> Vec<bool> {
    let (mut repeats, mut last_seen) = (vec![false; words.len()], HashMap::new());
    for (at, phrase) in text::phrases::<PHRASE_WORDS>(words).enumerate() {
        let earlier = last_seen.insert(phrase, at);
        if earlier.is_some_and(|earlier| at - earlier <= WINDOW_WORDS) {
            repeats[at..at + PHRASE_WORDS].fill(true);
        }
    }
    repeats
}
