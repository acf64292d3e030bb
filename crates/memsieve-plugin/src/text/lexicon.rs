//! Lists of words in many languages.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::{is_unspaced, words};

static WORDS_FOR_THE_USER: LazyLock<WordList> = LazyLock::new(|| WordList::new(include_str!("user.txt")));

/// Words that have something in common.
pub struct WordList {
    whole: HashSet<&'static str>,
    beginnings: Vec<&'static str>,
    /// These are of scripts with no spaces between words, and are looked for anywhere in a text.
    unspaced: Vec<&'static str>,
}

impl WordList {
    /// Reads words in lower case, with white space between them. A word that ends in `*` stands for all that
    /// begin with it, and a line that begins with `#` is a comment.
    pub fn new(list: &'static str) -> Self {
        let mut parsed = Self { whole: HashSet::new(), beginnings: Vec::new(), unspaced: Vec::new() };
        for word in list.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace) {
            match word.strip_suffix('*') {
                Some(beginning) => parsed.beginnings.push(beginning),
                None => _ = parsed.whole.insert(word),
            }
            if word.starts_with(is_unspaced) {
                parsed.unspaced.push(word);
            }
        }
        parsed
    }

    /// Whether it has this word, which is in lower case.
    pub fn has(&self, word: &str) -> bool {
        self.whole.contains(word) || self.beginnings.iter().any(|beginning| word.starts_with(beginning))
    }

    /// Whether a text has any of its words.
    pub fn is_in(&self, text: &str) -> bool {
        self.unspaced.iter().any(|word| text.contains(word))
            || words(text).iter().any(|word| self.has(&word.lower))
    }
}

/// The words by which an agent's notes refer to its user, such as "user" and "utilisateur".
pub fn words_for_the_user() -> &'static WordList {
    &WORDS_FOR_THE_USER
}
