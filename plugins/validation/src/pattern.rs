//! Turns rules into regular expressions over [folded](crate::fold) text.

use regex_syntax::hir::{Hir, HirKind, Look, Repetition};

use crate::fold::Folded;

/// What may stand for the space between two words: markup, `snake_case`, or nothing.
const WORD_GAP: &str = r"[ \n_*\-]{0,5}";
/// What may stand between the letters of a word.
const LETTER_GAP: &str = r"[ \n]?";

/// A phrase as whole words, tolerant of spacing.
pub(crate) fn from_phrase(phrase: &str) -> String {
    let folded = Folded::new(phrase, false).text;
    let folded = folded.trim();
    let edge = |character: Option<char>| {
        if character.is_some_and(|c| c.is_ascii_alphanumeric()) { r"(?-u:\b)" } else { "" }
    };
    format!("{}{}{}", edge(folded.chars().next()), spaced(folded), edge(folded.chars().next_back()))
}

/// A user's regular expression. Only its non-ASCII letters are folded, so that its syntax is untouched.
pub(crate) fn from_regex(pattern: &str) -> String {
    let fold = |character: char| match character.to_string() {
        text if text.is_ascii() => text,
        text => regex::escape(&Folded::new(&text, false).text),
    };
    format!("(?i:{})", pattern.chars().map(fold).collect::<String>())
}

/// A built-in rule's expression, with every literal in it made tolerant of spacing.
pub(crate) fn loosened(pattern: &str) -> Result<String, Box<regex_syntax::Error>> {
    Ok(loosen(regex_syntax::parse(pattern)?)?.to_string())
}

fn spaced(literal: &str) -> String {
    let part = |character: char| match character {
        ' ' => WORD_GAP.to_owned(),
        _ => regex::escape(&character.to_string()) + LETTER_GAP,
    };
    literal.chars().map(part).collect()
}

fn loosen(hir: Hir) -> Result<Hir, Box<regex_syntax::Error>> {
    let each = |parts: Vec<Hir>| parts.into_iter().map(loosen).collect::<Result<Vec<_>, _>>();
    Ok(match hir.into_kind() {
        HirKind::Literal(literal) => {
            regex_syntax::parse(&spaced(&Folded::new(&String::from_utf8_lossy(&literal.0), false).text))?
        }
        // A Unicode word boundary would force the slow matcher on any text that is not ASCII.
        HirKind::Look(Look::WordUnicode) => Hir::look(Look::WordAscii),
        HirKind::Look(look) => Hir::look(look),
        HirKind::Repetition(repetition) => {
            Hir::repetition(Repetition { sub: Box::new(loosen(*repetition.sub.clone())?), ..repetition })
        }
        HirKind::Capture(capture) => loosen(*capture.sub)?,
        HirKind::Concat(parts) => Hir::concat(each(parts)?),
        HirKind::Alternation(parts) => Hir::alternation(each(parts)?),
        HirKind::Class(class) => Hir::class(class),
        HirKind::Empty => Hir::empty(),
    })
}
