//! Picks the pairs of sentences that might say different things of one subject.

use memsieve_plugin::text::{self, Sentence, Stems};

/// Each must have this share of the other's words.
const MIN_OVERLAP: f64 = 0.4;
/// The entailment model reads English, and takes the two halves of a condition for facts.
const CONDITIONS: [&str; 4] = ["if", "when", "whenever", "unless"];
/// A sentence that opens so is about its own document or reader, and another such is about others.
const POINTERS: [&str; 6] = ["this", "here", "it", "hi", "hello", "dear"];

const GLUE: [&str; 20] = [
    "a", "an", "the", "my", "our", "its", "is", "are", "am", "was", "be", "has", "do", "of", "in", "on",
    "at", "to", "for", "and",
];

/// A sentence that asserts something.
pub(crate) struct Claim {
    sentence: Sentence,
    stems: Stems,
    /// The stem of each word that is more than glue, in order.
    terms: Vec<Stems>,
}

impl Claim {
    /// `None` for a question, a wish, a condition, and a heading, lead-in, address or field that is no prose.
    pub fn of(sentence: Sentence) -> Option<Self> {
        let (text, words) = (&sentence.text, text::words(&sentence.text));
        let is_plain =
            |word: &str| word.trim_end_matches(['.', ',']).bytes().all(|byte| byte.is_ascii_lowercase());
        if text.ends_with(['?', ':'])
            || is_wish(text)
            || CONDITIONS.contains(&&*words.first()?.lower)
            || POINTERS.contains(&&*words.first()?.lower)
            || is_listed_value(text)
            || text.split(' ').filter(|word| is_plain(word)).count() < 2
        {
            return None;
        }
        let terms = words
            .iter()
            .filter(|word| !GLUE.contains(&&*word.lower))
            .map(|word| Stems::of(&word.lower))
            .collect();
        Some(Self { stems: Stems::of(text), terms, sentence })
    }

    /// Whether `other` has its first term, and all the rest but for one stretch. With a second
    /// stretch, the two are facts about different things: "room 2 seats ten", "room 3 seats six".
    fn differs_once_from(&self, other: &Self) -> bool {
        let is_new: Vec<bool> = self.terms.iter().map(|term| term.share_in(&other.stems) < 1.0).collect();
        is_new.first() != Some(&true) && is_new.chunk_by(|a, b| a == b).filter(|run| run[0]).count() <= 1
    }

    /// How much of their wording they share, if they are rivals.
    fn rivalry(&self, other: &Self) -> Option<f64> {
        // Nearly all pairs end here.
        let own_share = Some(self.stems.share_in(&other.stems)).filter(|&share| share >= MIN_OVERLAP)?;
        let overlap = own_share.min(other.stems.share_in(&self.stems));
        // "Stage a" and "stage b" are two things.
        let is_label = |one: &Self, other: &Self| {
            let mut words = text::words(&one.sentence.text).into_iter().skip(1).take(1);
            words.any(|word| {
                (word.lower.len() == 1 || word.lower.starts_with(char::is_numeric))
                    && Stems::of(&word.lower).share_in(&other.stems) < 1.0
            })
        };
        (overlap >= MIN_OVERLAP
            && !is_label(self, other)
            && !is_label(other, self)
            && self.differs_once_from(other)
            && other.differs_once_from(self))
        .then_some(overlap)
    }
}

/// To want one thing is not to deny wanting another.
fn is_wish(sentence: &str) -> bool {
    const OPENINGS: [&str; 7] = [
        "i need ",
        "i want ",
        "i would like ",
        "i'd like ",
        "i am looking ",
        "i'm looking ",
        "i am interested ",
    ];
    let lower = sentence.to_lowercase();
    OPENINGS.iter().any(|opening| lower.starts_with(opening))
}

/// A quoted or counted item of a list, such as a review or an ingredient, has its subject elsewhere in its record.
fn is_listed_value(sentence: &str) -> bool {
    let item = sentence.strip_prefix("- ");
    item.is_some_and(|item| item.starts_with(|first: char| first == '"' || first.is_ascii_digit()))
}

/// Of each claim paired with each of its candidates, the likeliest rivals, the closest first.
pub(crate) fn closest<'a>(
    candidates: impl Iterator<Item = (&'a Claim, &'a [Claim])>,
    at_most: usize,
) -> Vec<(&'a Sentence, &'a Sentence)> {
    let rivals = candidates.flat_map(|(claim, others)| {
        // What is known word for word already is no news, whatever else stands beside it.
        let is_known = others.iter().any(|other| other.sentence.text == claim.sentence.text);
        others
            .iter()
            .filter(move |_| !is_known)
            .filter_map(move |other| Some((claim.rivalry(other)?, claim, other)))
    });
    let mut rivals: Vec<_> = rivals.collect();
    rivals.sort_by(|a, b| b.0.total_cmp(&a.0));
    rivals.into_iter().take(at_most).map(|(_, claim, other)| (&claim.sentence, &other.sentence)).collect()
}
