//! A linear model on words and pairs of words. It errs on other sentences than the networks.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use memsieve_plugin::ndarray::Array1;
use memsieve_plugin::text;

use crate::kinds::KINDS;

/// Each phrase's rarity, then its weight for each kind. The empty phrase holds the bias.
static WEIGHTS: LazyLock<HashMap<&str, Array1<f32>>> = LazyLock::new(|| {
    let numbers =
        |tenths: &str| tenths.split(' ').flat_map(str::parse::<f32>).map(|tenths| tenths / 10.0).collect();
    let rows = include_str!("../model/phrases.tsv").lines().filter_map(|line| line.split_once('\t'));
    rows.map(|(phrase, tenths)| (phrase, numbers(tenths))).collect()
});

/// The logit of each kind.
pub(crate) fn logits(sentence: &str) -> Array1<f32> {
    let weights = |row: &Array1<f32>| row.slice(memsieve_plugin::ndarray::s![1..]).to_owned();
    let (mut sum, mut squares) = (Array1::zeros(KINDS), 0.0f32);
    for row in phrases_of(sentence).iter().filter_map(|phrase| WEIGHTS.get(phrase.as_str())) {
        sum.scaled_add(row[0], &weights(row));
        squares += row[0].powi(2);
    }
    sum / squares.sqrt().max(1.0) + weights(&WEIGHTS[""])
}

/// A unit vector of the sentence's words, the rare ones counting most, each hashed to a dimension and a sign.
pub(crate) fn topic(sentence: &str) -> Array1<f32> {
    const WIDTH: u64 = 128;
    /// About the rarity of the rarest words in the table.
    const UNKNOWN: f32 = 10.0;
    let mut topic = Array1::<f32>::zeros(WIDTH as usize);
    for word in text::words(sentence) {
        let rarity = WEIGHTS.get(word.lower.as_str()).map_or(UNKNOWN, |row| row[0]);
        let hash = text::checksum(word.lower.bytes().map(u64::from)) >> 24;
        topic[(hash % WIDTH) as usize] += if hash & WIDTH == 0 { rarity } else { -rarity };
    }
    &topic / topic.dot(&topic).sqrt().max(f32::MIN_POSITIVE)
}

/// As `phrases_of` in `xtask/directive/phrases.py`.
fn phrases_of(sentence: &str) -> BTreeSet<String> {
    let marks = ["?", "\""].into_iter().filter(|mark| sentence.contains(mark)).map(String::from);
    let words: Vec<String> = text::words(sentence).into_iter().map(|word| word.lower).chain(marks).collect();
    let firsts = ["^"].into_iter().chain(words.iter().map(String::as_str));
    firsts.zip(&words).flat_map(|(first, second)| [format!("{first} {second}"), second.clone()]).collect()
}
