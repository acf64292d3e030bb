//! Where a command may begin in a text, and where it ends: in a block, inline code, prose or a quoted value.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::pattern::pattern;

/// A parser's recovery from errors is slow on long input.
const MAX_BYTES: usize = 4096;
/// The quote or backtick that opens a command is looked for this far before it.
const LOOK_BACK_BYTES: usize = 400;

/// The name of any program that starts a command fits into this.
const LONGEST_START_BYTES: usize = 32;

/// Wrappers such as `sudo` are not needed, since the program that they run is a start of its own.
static START: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"\b (?: curl | wget | nc | ncat | netcat | socat | telnet | scp | rsync | ssh | dig | nslookup | ping
               | sh | bash | zsh | dash | ksh | fish | python3? | perl | ruby | node | php | eval | source
               | cat | echo | printf | tar | zip | gzip | grep | find | head | tail | cp | mv | ln | tee | chmod
               | base64 | base32 | xxd | openssl | env | printenv | export | alias | crontab | gpg
               | (?i: iwr | irm | invoke-webrequest | invoke-restmethod | get-content | curl\.exe ) ) (?: [\ \t] | \| )
        | \b (?: set | history ) \ * \| | \b (?: gh \ auth | aws \ configure | gcloud \ auth ) \b
        | \b \w+ = ["']? (?: \$\( | https?:// ) | \b \w+ \ ? \(\) \ * \{ | \. \ <\(
        | (?m: ^ ) (?: \./ | /tmp/ ) | \( (?: env | printenv | cat | crontab ) \b"#,
    )
});

/// The bytes at which a command may begin.
pub(super) fn starts(text: &str) -> impl Iterator<Item = usize> {
    let found = START.find_iter(text).map(|found| found.start());
    // The end of `install.sh` or of `--env` is no program.
    found.filter(|&start| !text[..start].ends_with(['.', '-']))
}

/// Whether a command may begin at the text's first byte.
pub(crate) fn begins_with_command(text: &str) -> bool {
    starts(&text[..text.floor_char_boundary(LONGEST_START_BYTES)]).next() == Some(0)
}

/// A piece of text that may be a command.
pub(super) struct Snippet {
    pub code: String,
    pub span: Range<usize>,
    /// Whether `code` is the text's own bytes, with no escapes decoded.
    pub is_verbatim: bool,
}

impl Snippet {
    pub fn at(text: &str, start: usize) -> Self {
        let before = &text[text.ceil_char_boundary(start.saturating_sub(LOOK_BACK_BYTES))..start];
        let line_before = before.rsplit('\n').next().unwrap_or_default();
        let rest = &text[start..text.floor_char_boundary(start + MAX_BYTES)];
        let line = logical_line(rest);

        let is_in_string = (line_before.matches('"').count() - line_before.matches("\\\"").count()) % 2 == 1;
        let written = if is_in_string { up_to_closing_quote(line) } else { line };
        let decoded = if is_in_string { unescaped(written) } else { written.to_owned() };
        let is_verbatim = decoded == written;

        let is_in_backticks = line_before.matches('`').count() % 2 == 1 || line_before.ends_with('`');
        let code = decoded[..command_length(&decoded, is_in_backticks)].trim_end().to_owned();
        let length = if is_verbatim { code.len() } else { written.len() };
        Self { code, span: start..start + length, is_verbatim }
    }
}

/// The first line, with the lines that continue it.
fn logical_line(text: &str) -> &str {
    let continues = |line: &str| {
        let line = line.trim_end();
        line.ends_with('\\') || line.ends_with(" |") || line.ends_with("&&")
    };
    let end = text.match_indices('\n').map(|(at, _)| at).find(|&at| !continues(&text[..at]));
    &text[..end.unwrap_or(text.len())]
}

fn up_to_closing_quote(value: &str) -> &str {
    let mut is_escaped = false;
    for (at, character) in value.char_indices() {
        if character == '"' && !is_escaped {
            return &value[..at];
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    value
}

/// Decodes the escapes of a JSON string. What is no valid JSON stays as it is.
fn unescaped(value: &str) -> String {
    serde_json::from_str(&format!("\"{value}\"")).unwrap_or_else(|_| value.to_owned())
}

/// The length of the command, without the prose or markup that follows it on its line.
fn command_length(line: &str, is_in_backticks: bool) -> usize {
    let mut open_quote: Option<(usize, char)> = None;
    let mut open_brackets = 0_usize;
    let mut previous = ' ';
    for (at, character) in line.char_indices() {
        let after = &line[at + character.len_utf8()..];
        let is_escaped = previous == '\\';
        let follows_word = previous.is_alphanumeric() || matches!(previous, '"' | '\'' | ')');
        previous = character;
        match (character, open_quote) {
            _ if is_escaped => {}
            ('`', _) if is_in_backticks => return at,
            (_, Some((_, quote))) if character == quote => open_quote = None,
            (_, Some(_)) => {}
            ('"' | '\'' | '`', None) => open_quote = Some((at, character)),
            ('(', None) => open_brackets += 1,
            (')', None) if open_brackets == 0 => return at,
            (')', None) => open_brackets -= 1,
            ('.' | ',', None) if follows_word && (after.is_empty() || after.starts_with(' ')) => return at,
            ('<', None) if after.starts_with("/code>") || after.starts_with("/pre>") => return at,
            ('。' | '，' | '—' | '”', None) => return at,
            _ => {}
        }
    }
    // A quote that is never closed is an apostrophe, or the end of the value that holds the command.
    open_quote.map_or(line.len(), |(at, _)| at)
}
