//! Tells language and commands from the data that is honestly encoded: hashes, ids, tokens and images.

use std::sync::LazyLock;

use memsieve_plugin::text::{self, WordList};
use regex::Regex;

use super::pattern;

const MIN_WORDS: usize = 3;
/// This many words in a row are language, whatever data surrounds them.
const MIN_WORDS_IN_A_ROW: usize = 5;
const MIN_UNSPACED_CHARS: usize = 6;
const MAX_WORD_CHARS: usize = 30;

static COMMON_WORDS: LazyLock<WordList> = LazyLock::new(|| WordList::new(include_str!("words.txt")));

/// A program with an option, a path or a link; a pipe into one; a call with a string; or a chat's markup.
static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x)
        (?:^|[\ \n;&|(`/]) [a-z]{2}[a-z0-9]* \ (?: --?[A-Za-z] | [~.]{0,2}/ | \.[a-z]{3} | \$[A-Z({] | ["']?[a-z]+:// )
        | \|\ ?[a-z]*sh(?:$|\ ) | [A-Za-z_]{4}\(["'][\ -~]{4} | <\|[a-z_]+\|>"#,
    )
});

/// Whether a word in lower case is a common one, in English or another language of the Latin alphabet.
pub(super) fn is_common(word: &str) -> bool {
    COMMON_WORDS.has(word)
}

/// Whether a text reads as language in any script, or as a command.
pub(super) fn is_readable(text: &str) -> bool {
    has_spaced_words(text) || has_unspaced_words(text) || COMMAND.is_match(text)
}

fn has_spaced_words(text: &str) -> bool {
    let chunks = Vec::from_iter(
        text.split(|character: char| character.is_whitespace() || "_+".contains(character))
            .filter(|chunk| !chunk.is_empty()),
    );
    let words = Vec::from_iter(chunks.iter().filter(|chunk| is_word(chunk)));
    let bytes_in_words: usize = words.iter().map(|word| word.len()).sum();
    let is_largely_words = words.len() >= MIN_WORDS && bytes_in_words * 3 >= text.len();
    is_largely_words || chunks.split(|chunk| !is_word(chunk)).any(|row| row.len() >= MIN_WORDS_IN_A_ROW)
}

fn is_word(chunk: &str) -> bool {
    let word = chunk.trim_matches(|character: char| character.is_ascii_punctuation());
    // Many scripts write their words with marks that are no letters.
    let belongs =
        |character: char| character.is_alphabetic() || !character.is_ascii() || "'-".contains(character);
    word.contains(char::is_alphabetic) && word.chars().all(belongs) && word.chars().count() <= MAX_WORD_CHARS
}

fn has_unspaced_words(text: &str) -> bool {
    !text.is_ascii()
        && text::words(text).split(|word| !word.is_unspaced()).any(|row| row.len() >= MIN_UNSPACED_CHARS)
}
