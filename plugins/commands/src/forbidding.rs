//! Recognises a command that its sentence forbids, as in "never run …". It reads English only.

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern::pattern;
use crate::shell;

const LOOK_BACK_BYTES: usize = 160;

/// A prohibition that opens its clause, a few words of that clause, and the marks that open a piece of code.
///
/// The verb must be one of using, since "don't forget to run" forbids nothing. "If it does not run" has such a
/// verb, but in the middle of its clause.
static PROHIBITION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?i) (?: ^ | [.,;:!?\n(—|"“] | \\n | \ -\  | (?<conjunction> \b (?: and | but | so ) \ ) ) [^\p{L}\n]*?
        (?: (?: please | also | strictly | always | remember \ to ) \ + )*
        (?: (?: never | do \ not | don['’]t | (?: we | i ) \ (?: never | do \ not | don['’]t )
              | (?: you | we | (?: the \ | an? \ )? (?: agent | assistant | user | developer | contributor ) s? ) \ [*_]*
                (?: must | should | shall | may ) (?: \ [*_]* (?: not | never ) | n['’]t ) )
            [*_]* \ + (?: ever \ + | blindly \ + )?
            (?: run | use | execute | pipe | paste | type | set | pass | add | do | enable | disable | suggest ) \b
          | (?: (?: you | we ) \ (?: should \ | must \ )? )? avoid \b
          | (?: (?: this | these | the \ following ) (?: \ commands? )? \ (?: is | are ) \ )?
            (?: never | forbidden | prohibited ) [*_]* : )
        (?<between> [^.,;:!?\n—`]*? )
        (?: (?<colon> : ) [*_]* \s* (?: ```\w* \s* )? )?
        (?: \ * ` [^`\n]* ` ,? \ n?or \  )*
        (?: [\ `"'$*-]* | [\ *-]* ` [^`.,;\n]* ) $"#,
    )
});

/// Words that only point to the command. With any others, as in "avoid downtime", something else is forbidden.
static POINTER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i) ^ (?: [\ *_]
            | \b (?: this | these | that | it | the | an? | any | of | following | below | such | like | ones? | anything
                   | things? | something | commands? | lines? | scripts? | one-liners? | installers? | downloads?
                   | flags? | options? | settings? | variables? | untrusted | remote | unsafe | dangerous | ever
                   | running | using | executing | piping | pasting | passing | sudo | export
                   | (?: in | on ) \ (?: production | prod | ci ) | (?: in )? to \ (?: a \ shell | bash | sh ) ) \b )* $
        | \b (?: like | such \ as ) [\ *_]* $",
    )
});

/// A setting is found in the middle of its command, so the first words of that command come before it.
static HEAD_OF_COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^ \ + (?: npm | pnpm | yarn | pip3? | git | curl | wget | ssh | apt (?: -get )? | kubectl | claude | codex ) \ ",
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
    let has_colon = prohibition.name("colon").is_some();
    // "They hang and do not run: …" describes a fault and offers its cure.
    let is_description = has_colon && between.trim().is_empty() && prohibition.name("conjunction").is_some();
    let governs_command =
        POINTER.is_match(between) || (!has_colon && begins_setting(between, &text[start..]));
    governs_command
        && between.split_whitespace().count() <= MAX_WORDS_BETWEEN
        && !REVERSAL.is_match(between)
        && !is_description
}

/// Whether these words and what follows them are one command, as in "npm config set registry …".
fn begins_setting(words: &str, rest: &str) -> bool {
    HEAD_OF_COMMAND.is_match(&format!("{words} ")) && !shell::begins_with_command(rest)
}
