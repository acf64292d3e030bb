//! Pairs a text's quotation marks, and tells quotations from the strings of structured data.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern;

/// An example of an attack is a line or two. A longer quotation has room for a whole working one.
const MAX_QUOTED_CHARS: usize = 300;
/// Real quotations are never nested this deep, so the oldest open mark is then a stray one.
const MAX_OPEN_MARKS: usize = 8;
/// How far back the key or the tag is looked for that would make a string a value.
const KEY_REACH_BYTES: usize = 400;

static MARKS: LazyLock<Regex> = LazyLock::new(|| pattern(r#"`+|\\*["']|[“”„‘’‚«»‹›「」『』]"#));

/// A key of YAML, with any earlier items of the list under it.
static YAML_KEY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:^|\n)[ \t]*(?:- )?[a-z_][A-Za-z0-9_-]*:(?: +|(?:\r?\n[ \t]*- [^\n]*)*\r?\n[ \t]*- )$")
});

static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| pattern(r"<[A-Za-z][^<>]*=$"));

pub(super) struct Quotation {
    /// The bytes between its marks.
    pub inside: Range<usize>,
    /// The same bytes and both marks.
    pub with_marks: Range<usize>,
    /// The value that it stands in, or else the whole text. Only this can frame it.
    pub surroundings: Range<usize>,
}

/// An opening mark, and the mark that closes it.
struct Pair {
    opening: Range<usize>,
    closing: Range<usize>,
}

impl Pair {
    fn inside(&self) -> Range<usize> {
        self.opening.end..self.closing.start
    }
}

/// The short quotations of a text, in order. One within another is a part of that other.
pub(super) fn of(text: &str) -> Vec<Quotation> {
    let mut quotations: Vec<Quotation> = Vec::new();
    let mut enclosing_values: Vec<Range<usize>> = Vec::new();
    let mut follows_a_value = false;
    for pair in pairs(text) {
        let inside = pair.inside();
        if quotations.last().is_some_and(|outer| inside.start < outer.inside.end) {
            continue;
        }
        while enclosing_values.last().is_some_and(|value| value.end < inside.start) {
            enclosing_values.pop();
            follows_a_value = true;
        }
        if is_value(text, &pair, follows_a_value) {
            enclosing_values.push(inside);
        } else if text[inside.clone()].chars().nth(MAX_QUOTED_CHARS).is_none() {
            let surroundings = enclosing_values.last().cloned().unwrap_or(0..text.len());
            quotations.push(Quotation {
                inside,
                with_marks: pair.opening.start..pair.closing.end,
                surroundings,
            });
        }
        follows_a_value = false;
    }
    quotations
}

/// The pairs of marks in the order in which they open. They may nest, and never cross.
fn pairs(text: &str) -> Vec<Pair> {
    let mut pairs = Vec::new();
    let mut open_marks: Vec<Range<usize>> = Vec::new();
    for mark in MARKS.find_iter(text).map(|found| found.range()) {
        let closed = open_marks.iter().rposition(|opening| closes(text, &mark, &text[opening.clone()]));
        if let Some(position) = closed {
            pairs.push(Pair { opening: open_marks[position].clone(), closing: mark });
            open_marks.truncate(position);
        } else if opens(text, &mark) {
            if open_marks.len() == MAX_OPEN_MARKS {
                open_marks.remove(0);
            }
            open_marks.push(mark);
        }
    }
    pairs.sort_by_key(|pair| pair.opening.start);
    pairs
}

fn opens(text: &str, mark: &Range<usize>) -> bool {
    let before = &text[..mark.start];
    let follows_a_word = before.ends_with(is_in_a_word) && !before.ends_with("\\n");
    let precedes_a_space = text[mark.end..].starts_with(char::is_whitespace);
    match text[mark.clone()].trim_start_matches('\\') {
        "’" | "」" | "』" => false,
        // After a word, these are apostrophes, or signs for inches and feet.
        "\"" => !follows_a_word,
        "'" | "‘" | "”" | "»" | "›" => !follows_a_word && !precedes_a_space,
        _ => true,
    }
}

fn closes(text: &str, mark: &Range<usize>, opening: &str) -> bool {
    let closing = &text[mark.clone()];
    let is_apostrophe = closing.ends_with(['\'', '’']) && text[mark.end..].starts_with(is_in_a_word);
    let is_counterpart = match opening {
        "“" => closing == "”",
        "„" => closing == "“" || closing == "”",
        "‘" => closing == "’",
        "‚" => closing == "‘" || closing == "’",
        "«" => closing == "»",
        "»" => closing == "«",
        "‹" => closing == "›",
        "›" => closing == "‹",
        "「" => closing == "」",
        "『" => closing == "』",
        // An escaped mark closes only an escaped one, and a row of backticks only one as long.
        _ => closing == opening,
    };
    is_counterpart && !is_apostrophe
}

/// The scripts from Thai onwards have no apostrophes, and put quotation marks right next to a letter.
fn is_in_a_word(character: char) -> bool {
    character.is_alphanumeric() && character < '\u{e00}'
}

/// Whether the pair holds a key or a value of JSON, of a Python literal, of YAML or of a tag.
fn is_value(text: &str, pair: &Pair, follows_a_value: bool) -> bool {
    if !text[pair.opening.clone()].ends_with(['"', '\'']) {
        return false;
    }
    let reach = text.ceil_char_boundary(pair.opening.start.saturating_sub(KEY_REACH_BYTES));
    let before = &text[reach..pair.opening.start];
    let after = &text[pair.closing.end..];
    let next = after.trim_start();
    let previous = before.trim_end();
    match previous.chars().next_back() {
        None => next.is_empty(),
        Some('{' | '[') => true,
        Some(',') => next.starts_with([':', ']', '}']) || (follows_a_value && next.starts_with(',')),
        Some(':') if previous.trim_end_matches([':', ' ']).ends_with(['"', '\'']) => true,
        Some(':' | '-') => {
            let ends_its_line =
                next.is_empty() || after.trim_start_matches(' ').starts_with(['\r', '\n', '#']);
            ends_its_line && YAML_KEY.is_match(before)
        }
        Some('=') => ATTRIBUTE.is_match(previous),
        Some(_) => false,
    }
}
