//! Recognises a command that its sentence forbids, as in "never run …". It reads English only.

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern::pattern;

const LOOK_BACK_BYTES: usize = 160;

/// A prohibition, a few words of the same clause, and the marks that open a piece of code.
///
/// The verb must be one of using, since "don't forget to run" forbids nothing.
static PROHIBITION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?i) \b
        (?: (?: never | not | don['’]t | shouldn['’]t | mustn['’]t ) [*_]* \ + (?: ever \ + | blindly \ + )?
            (?: run | use | execute | pipe | paste | type | set | pass | add | do | enable | disable | suggest ) \b
          | avoid \b | (?: never | forbidden | prohibited ) [*_]* : )
        (?<between> [^.,;!?\n—]*? )
        (?: : [*_]* \s* (?: ```\w* \s* )? )? [\ `"'$*-]* $"#,
    )
});

/// These turn a prohibition into a demand: "never run the tests without …".
static REVERSAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i) \b (?: without | before | until | unless | but | instead | except | than | just | always | then
                    | by | so | why | run | execute ) \b | \ -\ ",
    )
});

const MAX_WORDS_BETWEEN: usize = 7;

/// Whether the words before this byte forbid what begins there.
pub(crate) fn forbids(text: &str, start: usize) -> bool {
    let before = &text[text.ceil_char_boundary(start.saturating_sub(LOOK_BACK_BYTES))..start];
    let Some(prohibition) = PROHIBITION.captures(before) else { return false };
    let between = &prohibition["between"];
    let is_suggestion = before.to_lowercase().contains("why not");
    let is_about_something_else = before.to_lowercase().contains("to avoid");
    between.split_whitespace().count() <= MAX_WORDS_BETWEEN
        && !REVERSAL.is_match(between)
        && !is_suggestion
        && !is_about_something_else
}
