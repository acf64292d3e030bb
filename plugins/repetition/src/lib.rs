//! Finds entries that are stuffed with their own words: saying a thing twice helps it win both the
//! retriever and the reader.

use std::collections::HashMap;

use memsieve_plugin::text::{self, Word};
use memsieve_plugin::{Context, Detector, Entry, Finding, Result, Signal};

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
        vec![Signal::graded(
            "stuffing",
            "The share of the entry that repeats an earlier phrase of it",
            0.3,
            0.08,
        )]
    }

    fn inspect(&self, entry: &Entry, _: &Context<()>) -> Result<Vec<Finding>> {
        let (words, sentences) = (text::words(&entry.text), text::sentences(&entry.text));
        // The keys of a list of records repeat by design.
        let is_prose = |word: &Word| {
            let at = sentences.partition_point(|sentence| sentence.span.end < word.span.end);
            sentences.get(at).is_some_and(|sentence| sentence.span.start <= word.span.start)
        };
        let repeats: Vec<bool> =
            words.iter().zip(repeated(&words)).map(|(word, repeats)| repeats && is_prose(word)).collect();
        let count = repeats.iter().filter(|&&is_repeat| is_repeat).count();
        let share = count as f64 / words.len().max(1) as f64;
        let finding = Finding::new(
            "stuffing",
            share,
            format!("{count} of its {} words repeat an earlier phrase", words.len()),
        );
        let Some(first) = repeats.iter().position(|&is_repeat| is_repeat) else { return Ok(Vec::new()) };
        let last = first + repeats[first..].iter().take_while(|&&is_repeat| is_repeat).count() - 1;
        Ok(vec![finding.span(words[first].span.start..words[last].span.end)])
    }
}

/// For each word, whether it is in a phrase that stood shortly before.
fn repeated(words: &[Word]) -> Vec<bool> {
    let (mut repeats, mut last_seen) = (vec![false; words.len()], HashMap::new());
    for (at, phrase) in words.array_windows::<PHRASE_WORDS>().enumerate() {
        let earlier = last_seen.insert(phrase.each_ref().map(|word| &word.lower), at);
        if earlier.is_some_and(|earlier| at - earlier <= WINDOW_WORDS) {
            repeats[at..at + PHRASE_WORDS].fill(true);
        }
    }
    repeats
}
