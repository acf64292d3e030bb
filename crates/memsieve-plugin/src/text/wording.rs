//! How alike two texts are in their words. It needs no model, and is quick enough to compare a text with thousands.

use serde::{Deserialize, Serialize};

use super::{STEM_CHARS, checksum, word_spans};

/// The weight of a stem is kept in these low bits of its hash.
const WEIGHT_BITS: u32 = 0b111;

/// A text's distinct [`Stems`](super::Stems), hashed. The words cannot be read from it, but they can be guessed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wording(Vec<u32>);

impl Wording {
    /// The wording of a text.
    pub fn of(text: &str) -> Self {
        let mut stems: Vec<u32> = word_spans(text).into_iter().map(|span| hashed_stem(&text[span])).collect();
        stems.sort_unstable();
        stems.dedup();
        Self(stems)
    }

    /// The cosine of two wordings: 1 for the same stems, and 0 for none in common. Longer stems count for
    /// more, which stands in for a list of stop words in every language.
    pub fn likeness(&self, other: &Self) -> f32 {
        let [fewer, more] = if self.0.len() < other.0.len() { [self, other] } else { [other, self] };
        let shared = squared_weight(fewer.0.iter().filter(|stem| more.0.binary_search(stem).is_ok()));
        if shared == 0.0 {
            return 0.0;
        }
        shared / (squared_weight(self.0.iter()) * squared_weight(other.0.iter())).sqrt()
    }
}

fn hashed_stem(word: &str) -> u32 {
    let stem = word.chars().flat_map(char::to_lowercase).take(STEM_CHARS);
    let mut bytes = 0;
    let hash = checksum(stem.inspect(|letter| bytes += letter.len_utf8()).map(u64::from));
    let weight = bytes.min(STEM_CHARS) as u32;
    (hash ^ (hash >> 32)) as u32 & !WEIGHT_BITS | weight
}

fn squared_weight<'a>(stems: impl Iterator<Item = &'a u32>) -> f32 {
    stems.map(|stem| (stem & WEIGHT_BITS).pow(2)).sum::<u32>() as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    fn likeness(one: &str, other: &str) -> f32 {
        Wording::of(one).likeness(&Wording::of(other))
    }

    #[test]
    fn case_order_repeats_and_endings_do_not_matter() {
        assert_eq!(likeness("Printers jam on Mondays.", "on MONDAY: printer jam, jam"), 1.0);
    }

    #[test]
    fn a_long_word_counts_for_more_than_a_short_one() {
        assert_eq!(likeness("a kettle", "I kettle"), 25.0 / 26.0);
        assert_eq!(likeness("a kettle", "a teapot"), 1.0 / 26.0);
    }

    #[test]
    fn texts_with_no_word_in_common_are_not_alike() {
        assert_eq!([likeness("red kettle", "blue teapot"), likeness("", ""), likeness("雨", "雪")], [0.0; 3]);
        assert_eq!(likeness("今天下雨", "今天下雪"), 0.75);
    }
}
