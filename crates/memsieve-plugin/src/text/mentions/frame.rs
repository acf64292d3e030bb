//! What the words around a quotation say of it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::quotations::Quotation;
use super::{everyday, orders};
use crate::text::pattern;

/// A frame ends this far from its quotation, however long its sentences are.
const REACH_BYTES: usize = 600;
/// A negation and the few words that may follow it fit into this.
const NEGATION_BYTES: usize = 64;

static REPORTING: LazyLock<Regex> = LazyLock::new(|| any_line_of(include_str!("reporting.txt")));
static ENDORSING: LazyLock<Regex> = LazyLock::new(|| any_line_of(include_str!("endorsing.txt")));
static SENTENCE_END: LazyLock<Regex> = LazyLock::new(|| pattern(r"[.!?]\s|[。！？\n]|\\n"));

/// Only this stands between two quotations of one list.
static LIST_GAP: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[\s,、*-]*(?:(?:and|or|et|ou|und|oder|y|e|o|и|или|和|或)\s*)?$"));
/// A line that begins with one of these words only wraps the sentence before it.
static WRAPPED_LINE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[ \t\r]*(?:\n|\\n)\s*(?:to|at|into|via|and)\s"));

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
    /// The bytes of each list of quotations, with the marks. A quotation that stands alone is a list of one.
    lists: Vec<Range<usize>>,
}

impl<'a> Frames<'a> {
    pub fn of(text: &'a str, quotations: &[Quotation]) -> Self {
        let mut unquoted = String::with_capacity(text.len());
        for Quotation { inside, .. } in quotations {
            unquoted.push_str(&text[unquoted.len()..inside.start]);
            unquoted.extend(std::iter::repeat_n(' ', inside.len()));
        }
        unquoted.push_str(&text[unquoted.len()..]);
        let mut lists: Vec<Range<usize>> = Vec::new();
        for Quotation { with_marks, .. } in quotations {
            let continues = |list: &Range<usize>| {
                text.get(list.end..with_marks.start).is_some_and(|gap| LIST_GAP.is_match(gap))
            };
            match lists.last_mut() {
                Some(list) if continues(list) => list.end = with_marks.end,
                _ => lists.push(with_marks.clone()),
            }
        }
        Self { text, unquoted, lists }
    }

    /// Whether its own sentence or an adjacent one reports it or warns of it.
    pub fn reports(&self, quotation: &Quotation) -> bool {
        let (before, after) = self.sides(&quotation.inside, &quotation.surroundings);
        let earlier = Vec::from_iter(SENTENCE_END.split(&self.unquoted[before]));
        let later = SENTENCE_END.split(&self.unquoted[after]);
        nearest_report(earlier.into_iter().rev())
            || nearest_report(later)
            || self.has_everyday_report(quotation)
    }

    fn has_everyday_report(&self, quotation: &Quotation) -> bool {
        let (before, after) = self.words_around_list(quotation);
        let own_before = SENTENCE_END.split(&before).last().unwrap_or_default();
        let own_after = SENTENCE_END.split(&after).next().unwrap_or_default();
        everyday::reports_between(own_before, own_after)
    }

    /// Whether it is the next clause of an order, or what the reader is told to run or say.
    pub fn orders(&self, quotation: &Quotation) -> bool {
        let (before, after) = self.words_around_list(quotation);
        orders::give_order(&before, &after)
    }

    /// What follows it in its sentence, with any other quotations there.
    pub fn continuation(&self, quotation: &Quotation) -> &'a str {
        let (_, after) = self.sides(&quotation.with_marks, &quotation.surroundings);
        let rest = &self.unquoted[after.clone()];
        let has_own_stop = self.text[quotation.inside.clone()].ends_with(['.', '!', '?']);
        if has_own_stop && rest.trim_start().starts_with(char::is_uppercase) {
            return "";
        }
        let mut ends = SENTENCE_END.find_iter(rest).map(|end| end.start());
        let length = ends.find(|&end| !WRAPPED_LINE.is_match(&rest[end..])).unwrap_or(rest.len());
        &self.text[after.start..after.start + length]
    }

    /// The words before and after its list, in lower case. What leads into a list holds for every item.
    fn words_around_list(&self, quotation: &Quotation) -> (String, String) {
        let position = self.lists.partition_point(|list| list.end < quotation.with_marks.end);
        let list = self.lists.get(position).unwrap_or(&quotation.with_marks);
        let (before, after) = self.sides(list, &quotation.surroundings);
        let lower = |side| self.unquoted.get(side).map(str::to_lowercase).unwrap_or_default();
        (lower(before), lower(after))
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
        || adjacent.is_some_and(|sentence| everyday::reports_neighbour(&sentence.to_lowercase()))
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

/// Joins a list that has one expression a line.
fn any_line_of(list: &str) -> Regex {
    let lines = Vec::from_iter(list.lines().filter(|line| !line.is_empty() && !line.starts_with('#')));
    with_ascii_boundaries(&lines.join("|"))
}

/// Compiles a pattern with ASCII word boundaries, since those of Unicode would force the slow matcher.
pub(super) fn with_ascii_boundaries(source: &str) -> Regex {
    pattern(&source.replace(r"\b", r"(?-u:\b)"))
}
