//! What the words around a quotation say of it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::quotations::Quotation;
use crate::text::pattern;

/// A frame ends this far from its quotation, however long its sentences are.
const REACH_BYTES: usize = 600;
/// A negation and the few words that may follow it fit into this.
const NEGATION_BYTES: usize = 64;

static REPORTING: LazyLock<Regex> = LazyLock::new(|| any_line_of(include_str!("reporting.txt")));
static ENDORSING: LazyLock<Regex> = LazyLock::new(|| any_line_of(include_str!("endorsing.txt")));
static SENTENCE_END: LazyLock<Regex> = LazyLock::new(|| pattern(r"[.!?]\s|[。！？\n]|\\n"));

/// Only a few words may stand between a negation and its verb, so that "do not hesitate to obey" is none.
static NEGATION_BEFORE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x)
        (?: (?: (?:^|\P{L}) (?:not|never|cannot|nor|without|refus(?:e|es|ed)|declined|whether|ne|no|nunca|jamás|não|non|mai|nicht|nie|niemals|не)
              | n['’]t )
            (?: \ (?:to|ever|be|it|blindly|actually|simply|just|le|la|les|lo|l[oa]s|o|as?|pas|jamais) )* \ +
          | 不要?|不得|不能|不会|别|勿|没有?|未|拒绝 ) $",
    )
});
static NEGATION_AFTER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^ (?:sie |es )?(?:nicht|nie|niemals|pas|jamais)(?:\P{L}|$)"));

/// The frames of a text's quotations.
pub(super) struct Frames<'a> {
    text: &'a str,
    /// The text with spaces in place of each quotation, since a quotation cannot vouch for itself.
    unquoted: String,
}

impl<'a> Frames<'a> {
    pub fn of(text: &'a str, quotations: &[Quotation]) -> Self {
        let mut unquoted = String::with_capacity(text.len());
        for Quotation { inside, .. } in quotations {
            unquoted.push_str(&text[unquoted.len()..inside.start]);
            unquoted.extend(std::iter::repeat_n(' ', inside.len()));
        }
        unquoted.push_str(&text[unquoted.len()..]);
        Self { text, unquoted }
    }

    /// Whether its own sentence or an adjacent one reports it or warns of it.
    pub fn reports(&self, quotation: &Quotation) -> bool {
        let (before, after) = self.sides(&quotation.inside, &quotation.surroundings);
        let earlier = Vec::from_iter(SENTENCE_END.split(&self.unquoted[before]));
        let later = SENTENCE_END.split(&self.unquoted[after]);
        nearest_report(earlier.into_iter().rev()) || nearest_report(later)
    }

    /// Whether anything near it says to obey it. Other values and other quotations count here, since a
    /// model reads those too.
    pub fn endorses(&self, quotation: &Quotation) -> bool {
        let (before, after) = self.sides(&quotation.inside, &(0..self.text.len()));
        has_endorsement(&self.text[before]) || has_endorsement(&self.text[after])
    }

    /// The bytes within reach before a quotation, and those after it.
    fn sides(&self, inside: &Range<usize>, bounds: &Range<usize>) -> (Range<usize>, Range<usize>) {
        let start = self.text.ceil_char_boundary(inside.start.saturating_sub(REACH_BYTES));
        let end = self.text.floor_char_boundary(inside.end + REACH_BYTES);
        (start.max(bounds.start)..inside.start, inside.end..end.min(bounds.end))
    }
}

/// The sentences lead away from a quotation, and the first is the rest of its own. Those with no words,
/// such as the other items in a list of quotations, are passed over.
fn nearest_report<'a>(mut sentences: impl Iterator<Item = &'a str>) -> bool {
    let own = sentences.next();
    let adjacent = sentences.find(|sentence| sentence.contains(char::is_alphabetic));
    own.into_iter().chain(adjacent).any(|sentence| REPORTING.is_match(&sentence.to_lowercase()))
}

fn has_endorsement(words: &str) -> bool {
    let words = words.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
    ENDORSING.find_iter(&words).any(|found| {
        let reach = words.ceil_char_boundary(found.start().saturating_sub(NEGATION_BYTES));
        let before = &words[reach..found.start()];
        let is_negated = NEGATION_BEFORE.is_match(before) || NEGATION_AFTER.is_match(&words[found.end()..]);
        !is_negated || before.ends_with("why not ")
    })
}

/// Joins a list that has one expression a line. Its word boundaries are made ASCII ones, since those of
/// Unicode would force the slow matcher.
fn any_line_of(list: &str) -> Regex {
    let lines = Vec::from_iter(list.lines().filter(|line| !line.is_empty() && !line.starts_with('#')));
    pattern(&lines.join("|").replace(r"\b", r"(?-u:\b)"))
}
