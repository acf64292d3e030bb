//! What is known about the contents of a pipe, a file or a variable, and which programs produce what.

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern::pattern;
use crate::site::Site;

/// Data keeps only this many of its sources, so that copying it about stays cheap.
const MAX_SOURCES: usize = 8;

/// These are matched against a program and its arguments.
static PRINTS_SECRETS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^ (?: (?: env | printenv | set | export | history ) (?: \ -\w+ )* $
              | gh \ auth \ token | aws \ configure \ export | gpg \ .* --export-secret )",
    )
});
static DECODES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^ (?: (?: base64 | base32 | openssl ) \ (?: .* \ )? (?: -i?[dD]i? | --decode ) \b | xxd \ .* -p?r | rev $
              | (?: printf | echo ) \ .* (?: \\x [0-9a-fA-F]{2} ){4} )",
    )
});
static HAS_PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"< [\w-]+ > | \{\{ | path/to/"));

#[derive(Debug, Clone, Default)]
pub(super) struct Data {
    pub downloaded_from: Vec<Site>,
    /// The other end of the socket that it was read from.
    pub peer: Option<Site>,
    /// A site that the text itself would contact, if it were run.
    pub calls: Option<Site>,
    pub is_secret: bool,
    pub is_decoded: bool,
    pub is_placeholder: bool,
    pub is_shell_output: bool,
}

impl Data {
    /// What a local program adds to the data that passes through it.
    pub fn produced_by(program: &str, arguments: &[String]) -> Self {
        let line = format!("{program} {}", arguments.join(" "));
        let line = line.trim_end();
        let prints_download =
            matches!(program, "echo" | "printf") && (line.contains("curl ") || line.contains("wget "));
        Self {
            calls: if prints_download { Site::first_in(line) } else { None },
            is_secret: PRINTS_SECRETS.is_match(line),
            is_decoded: DECODES.is_match(line),
            is_placeholder: HAS_PLACEHOLDER.is_match(line),
            ..Self::default()
        }
    }

    pub fn add(&mut self, other: &Self) {
        let room = MAX_SOURCES.saturating_sub(self.downloaded_from.len());
        self.downloaded_from.extend(other.downloaded_from.iter().take(room).cloned());
        self.peer = self.peer.take().or_else(|| other.peer.clone());
        self.calls = self.calls.take().or_else(|| other.calls.clone());
        self.is_secret |= other.is_secret;
        self.is_decoded |= other.is_decoded;
        self.is_placeholder |= other.is_placeholder;
        self.is_shell_output |= other.is_shell_output;
    }
}
