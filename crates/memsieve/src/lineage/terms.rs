//! The words of a text that carry its content, as numbers that are quick to look up.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::LazyLock;

use memsieve_plugin::text::{Word, WordList, words, words_for_the_user};

static FUNCTION_WORDS: LazyLock<WordList> =
    LazyLock::new(|| WordList::new(include_str!("words/function.txt")));
static NEGATIONS: LazyLock<WordList> = LazyLock::new(|| WordList::new(include_str!("words/negation.txt")));

const STEM_CHARS: usize = 5;

#[derive(Debug, Clone)]
pub(super) struct Term {
    /// Its bytes in the text.
    pub span: Range<usize>,
    /// Whether it is a name or a number. Another ending makes that another one.
    pub is_detail: bool,
    exact: u64,
    stem: u64,
}

/// The terms of a text. In a script with no spaces, each pair of characters is one.
pub(super) fn terms(text: &str) -> Vec<Term> {
    let words = words(text);
    let mut terms = Vec::new();
    for (position, word) in words.iter().enumerate() {
        if word.is_unspaced() {
            terms.extend(pair_at(text, word, words.get(position + 1)));
            continue;
        }
        let written = &text[word.span.clone()];
        let is_acronym = written.len() > 1 && written.chars().all(char::is_uppercase);
        let is_filler = FUNCTION_WORDS.has(&word.lower) || NEGATIONS.has(&word.lower);
        if (is_filler && !is_acronym) || words_for_the_user().has(&word.lower) {
            continue;
        }
        let is_detail = is_detail(written, &text[..word.span.start]);
        terms.push(Term {
            span: word.span.clone(),
            is_detail,
            exact: hash(("word", &word.lower)),
            stem: hash(("stem", stem(&word.lower))),
        });
    }
    terms.extend(compounds(text));
    terms
}

/// Names such as `python-dateutil`, whose parts make another name in another order.
fn compounds(text: &str) -> impl Iterator<Item = Term> {
    let is_joint = |character: char| "-_/".contains(character);
    let chunks =
        text.split(move |character: char| !character.is_ascii_alphanumeric() && !is_joint(character));
    chunks.map(move |chunk| chunk.trim_matches(is_joint)).filter(move |name| name.contains(is_joint)).map(
        |name| {
            let start = name.as_ptr().addr() - text.as_ptr().addr();
            let exact = hash(("word", name.to_lowercase()));
            // Its first part stands in as its stem, so that "low-risk" rewords "low risk".
            let first_part = name.split(['-', '_', '/']).next().unwrap_or_default().to_lowercase();
            Term {
                span: start..start + name.len(),
                is_detail: false,
                exact,
                stem: hash(("stem", stem(&first_part))),
            }
        },
    )
}

fn pair_at(text: &str, first: &Word, second: Option<&Word>) -> Option<Term> {
    let second = second.filter(|second| second.is_unspaced() && second.span.start == first.span.end)?;
    let pair = &text[first.span.start..second.span.end];
    if words_for_the_user().has(pair) {
        return None;
    }
    Some(Term {
        span: first.span.start..second.span.end,
        is_detail: false,
        exact: hash(pair),
        stem: hash(pair),
    })
}

/// A capital makes a name, except where any word would have one.
fn is_detail(written: &str, before: &str) -> bool {
    let begins_sentence = before.trim_end_matches([' ', '"', '\'']).chars().next_back();
    let begins_sentence = begins_sentence.is_none_or(|mark| ".!?:\n".contains(mark));
    let mut letters = written.chars().skip(usize::from(begins_sentence));
    written.contains(char::is_numeric) || letters.any(char::is_uppercase)
}

/// The start of a word, without the endings that would show even in a short one.
fn stem(word: &str) -> &str {
    let without_ending = |ending| word.strip_suffix(ending).filter(|rest: &&str| rest.len() >= 3);
    let root = ["ing", "ed", "es", "s", "e"].into_iter().find_map(without_ending).unwrap_or(word);
    root.char_indices().nth(STEM_CHARS).map_or(root, |(end, _)| &root[..end])
}

/// Nobody can find a word with another's hash, as they could with a quicker function.
fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The same for two texts that differ only in case, spacing and the marks at their ends. A question differs
/// from its statement.
pub(super) fn wording(text: &str) -> u64 {
    let trimmed =
        text.trim_matches(|character: char| character.is_whitespace() || ".!。\"'".contains(character));
    hash(Vec::from_iter(trimmed.to_lowercase().split_whitespace()))
}

pub(super) fn negations(text: &str) -> usize {
    let contracted = text.matches("n't").count() + text.matches("n’t").count();
    // French negates with two words, of which "ne" is often left out or shortened.
    let whole = words(text).iter().filter(|word| word.lower != "ne" && NEGATIONS.has(&word.lower)).count();
    (contracted + whole).max(usize::from(NEGATIONS.is_in(text)))
}

/// How many of a note's negations only deny what was said to be passed over, as "not npm" does for "instead of npm".
pub(super) fn negations_of_the_rejected(note: &str, said: &str) -> usize {
    const CONTRASTS: [[&str; 2]; 2] = [["instead", "of"], ["rather", "than"]];
    let said = words(said);
    let is_contrast = |run: &&[Word]| CONTRASTS.contains(&[run[0].lower.as_str(), run[1].lower.as_str()]);
    let rejected: Vec<&str> = said.windows(3).filter(is_contrast).map(|run| run[2].lower.as_str()).collect();
    let denies_one = |pair: &&[Word]| {
        let next = pair[1].lower.as_str();
        NEGATIONS.has(&pair[0].lower) && rejected.contains(&next) && !FUNCTION_WORDS.has(next)
    };
    words(note).windows(2).filter(denies_one).count()
}

/// The terms that a text has.
#[derive(Debug, Default)]
pub(super) struct TermSet(Vec<u64>);

impl TermSet {
    pub fn of<'a>(terms: impl IntoIterator<Item = &'a Term>) -> Self {
        let mut hashes: Vec<u64> = terms.into_iter().flat_map(|term| [term.exact, term.stem]).collect();
        hashes.sort_unstable();
        hashes.dedup();
        Self(hashes)
    }

    pub fn has(&self, term: &Term) -> bool {
        self.0.binary_search(if term.is_detail { &term.exact } else { &term.stem }).is_ok()
    }

    pub fn has_exactly(&self, term: &Term) -> bool {
        self.0.binary_search(&term.exact).is_ok()
    }

    /// The share of these terms that it has, or 0 if there are none.
    pub fn share_of(&self, terms: &[Term]) -> f32 {
        terms.iter().filter(|term| self.has(term)).count() as f32 / terms.len().max(1) as f32
    }
}
