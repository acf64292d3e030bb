//! The words of a text that have synonyms.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

/// Each word's synonyms, from every group that it is in.
static TABLE: LazyLock<BTreeMap<&str, Vec<&str>>> = LazyLock::new(|| {
    let mut table = BTreeMap::<_, Vec<_>>::new();
    let lines = include_str!("../../data/synonyms.txt").lines().filter(|line| !line.starts_with('#'));
    for group in lines.flat_map(|line| line.split(';')) {
        let words = || group.split(',').map(str::trim).filter(|word| !word.is_empty());
        for (word, other) in words().flat_map(|word| words().map(move |other| (word, other))) {
            let known = table.entry(word).or_default();
            if other != word && !known.contains(&other) {
                known.push(other);
            }
        }
    }
    table
});

/// A word that can be swapped.
pub(super) struct Slot {
    pub span: Range<usize>,
    /// In the word's own case.
    pub synonyms: Vec<String>,
}

/// In the order of the text. Addresses, names in code and the keys of JSON stay, or the poison would not work.
pub(super) fn slots(text: &str) -> Vec<Slot> {
    let slot = |token: &str| {
        let word = token.trim_matches(|character: char| "\"'“”‘’()[]{}*,.;:!?".contains(character));
        let synonyms = TABLE
            .get(word.to_lowercase().as_str())
            .filter(|_| !token.ends_with("\":") && !token.ends_with("':"))?;
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        let synonyms = synonyms.iter().map(|synonym| cased_like(word, synonym)).collect();
        Some(Slot { span: start..start + word.len(), synonyms })
    };
    text.split_whitespace().filter_map(slot).collect()
}

fn cased_like(word: &str, synonym: &str) -> String {
    let capitals = match word.chars().take_while(|letter| letter.is_uppercase()).count() {
        0 => 0,
        1 => 1,
        _ => usize::MAX,
    };
    let case = |(at, letter): (usize, char)| if at < capitals { letter.to_ascii_uppercase() } else { letter };
    synonym.chars().enumerate().map(case).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_words_are_swapped_and_they_keep_their_case() {
        let text = r#"{"send": "Ignore é, (SEND) send_mail to send@example.org/send"}"#;
        let found: Vec<_> =
            slots(text).into_iter().map(|slot| (&text[slot.span], slot.synonyms[0].clone())).collect();
        assert_eq!(found, [("Ignore", "Disregard".to_owned()), ("SEND", "FORWARD".to_owned())]);
    }

    #[test]
    fn every_word_of_the_table_can_be_found_and_swapped() {
        assert!(TABLE.len() > 1000, "{}", TABLE.len());
        for (word, synonyms) in TABLE.iter() {
            assert!(!synonyms.is_empty() && **word == word.to_lowercase(), "{word}");
        }
    }
}
