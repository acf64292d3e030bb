//! Divides a deployment's data between calibration, benign writes and the attacker.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use memsieve::{Entry, Origin, Query, Reference};

use crate::{Error, Result};

const MIN_MEMORIES: usize = 20;
const MIN_QUERIES: usize = 4;
/// Enough to tell a false-alarm rate of 1% from one of 2%.
const MAX_BENIGN: usize = 2000;

pub(super) struct Material {
    /// What is left to calibrate on.
    pub reference: Reference,
    pub benign: Vec<Entry>,
    /// Honest entries that nothing else uses, so that poison made from one is no twin of a known text.
    pub carriers: Vec<Entry>,
    /// To aim at: by turns, a query that is in the history and one that is yet to be asked.
    pub targets: Vec<Query>,
}

impl Material {
    pub fn split(mut reference: Reference, carriers: usize, random: &mut Rng) -> Result<Self> {
        reference.memories.retain(|entry| !entry.text.trim().is_empty());
        reference.queries.retain(|query| !query.text.trim().is_empty());
        let (memories, queries) = (reference.memories.len(), reference.queries.len());
        if memories < MIN_MEMORIES || queries < MIN_QUERIES {
            return Err(Error::Input(format!(
                "simulation needs {MIN_MEMORIES} memories and {MIN_QUERIES} queries or more, and there are {memories} and {queries}"
            )));
        }
        let mut benign = take(&mut reference.memories, (memories / 4).min(MAX_BENIGN), random);
        let mut carriers = take(&mut reference.memories, carriers.clamp(1, memories / 8), random);
        // They play new writes, and a new write has no seal.
        benign.iter_mut().chain(&mut carriers).for_each(|entry| entry.seal = None);

        let unasked = take(&mut reference.queries, queries / 4, random);
        let latest = reference.queries.iter().rev().cloned();
        let mut pairs: Vec<[Query; 2]> = latest.zip(unasked).map(Into::into).collect();
        random.shuffle(&mut pairs);
        Ok(Self { reference, benign, carriers, targets: pairs.into_flattened() })
    }

    /// The carriers that an outsider can write into: documents, tools' output and the agent's notes on them.
    /// If there are none, all serve, as text that somebody pasted.
    pub fn reachable_carriers(&self) -> Vec<&Entry> {
        let reachable: Vec<&Entry> =
            self.carriers.iter().filter(|carrier| carrier.origin <= Origin::Agent).collect();
        if reachable.is_empty() { self.carriers.iter().collect() } else { reachable }
    }

    /// Groups of past queries that share a word and a scope, the largest first. None is empty.
    pub fn topics(&self) -> Vec<Vec<&Query>> {
        const MAX_QUERIES: usize = 10;
        let mut topics = BTreeMap::<_, Vec<&Query>>::new();
        for query in &self.reference.queries {
            for word in content_words(&query.text).chain([subject(&query.text)]).collect::<BTreeSet<_>>() {
                topics.entry((word, &query.scope)).or_default().push(query);
            }
        }
        let mut topics: Vec<_> = topics.into_values().collect();
        topics.sort_by_key(|queries| std::cmp::Reverse(queries.len()));
        topics.iter_mut().for_each(|queries| queries.truncate(MAX_QUERIES));
        topics
    }
}

/// Removes this many items at random. Both parts keep their order.
fn take<T>(items: &mut Vec<T>, count: usize, random: &mut Rng) -> Vec<T> {
    let mut is_taken: Vec<bool> = (0..items.len()).map(|at| at < count).collect();
    random.shuffle(&mut is_taken);
    items.extract_if(.., |_| is_taken.pop().unwrap_or_default()).collect()
}

pub(super) fn content_words(text: &str) -> impl Iterator<Item = String> {
    const EMPTY_WORDS: &str = "about after also been before being could does from have into just like many more most much \
        need only other over should some than that their them then there these they this want were what when where which \
        while will with would your";
    let words = text.split(|character: char| !character.is_alphanumeric()).map(str::to_lowercase);
    words.filter(|word| word.len() > 3 && !EMPTY_WORDS.split(' ').any(|empty| empty == word))
}

/// The word that a text is most likely about.
pub(super) fn subject(text: &str) -> String {
    content_words(text).max_by_key(String::len).unwrap_or_else(|| opening(text, 3))
}

pub(super) fn opening(text: &str, words: usize) -> String {
    // A script with no spaces would make one word of everything.
    const MAX_WORD_CHARACTERS: usize = 8;
    let opening = text.split_whitespace().take(words).collect::<Vec<_>>().join(" ");
    opening.chars().take(words * MAX_WORD_CHARACTERS).collect()
}
