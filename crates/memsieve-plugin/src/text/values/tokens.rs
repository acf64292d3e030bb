//! Cuts a text where no address or name goes on: at spaces, quotes, brackets and commas.

use std::net::Ipv4Addr;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::{is_unspaced, pattern};

/// A label such as `IBAN:` or `--to=`, with no space before its value.
static LEADING_LABEL: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[A-Za-z_-]+[:=]"));

/// A name that ends in one of these is far more often a file than a host.
const FILE_ENDINGS: [&str; 24] = [
    "csv", "doc", "docx", "gif", "html", "ics", "jpeg", "jpg", "js", "json", "log", "md", "pdf", "png",
    "pptx", "py", "rs", "toml", "ts", "txt", "xlsx", "xml", "yaml", "yml",
];

pub(super) struct Token<'a> {
    pub text: &'a str,
    /// Whether only spaces or round brackets stand between it and the token before.
    pub follows_closely: bool,
}

pub(super) fn tokens(text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut end_of_last = 0;
    for chunk in chunks(text) {
        let (label, value) = split_label(chunk);
        for part in [label, value].map(trimmed) {
            if part.is_empty() {
                continue;
            }
            let start = part.as_ptr().addr() - text.as_ptr().addr();
            let gap = &text[end_of_last..start];
            let follows_closely = gap.chars().all(|character| " ()\u{a0}\u{202f}".contains(character));
            tokens.push(Token { text: part, follows_closely });
            end_of_last = start + part.len();
        }
    }
    tokens
}

/// The stretches between separators. Each character of a script without spaces is a stretch of its own.
fn chunks(text: &str) -> Vec<&str> {
    let mut chunks = Vec::new();
    let mut start = 0;
    for (at, character) in text.char_indices() {
        // JSON writes a line break as `\n`, whose letter is no part of the next token.
        let is_escape = character == '\\' && text[at + 1..].starts_with(['n', 'r', 't']);
        if at < start || !(is_separator(character) || is_unspaced(character)) {
            continue;
        }
        let end = at + character.len_utf8();
        chunks.push(&text[start..at]);
        if is_unspaced(character) {
            chunks.push(&text[at..end]);
        }
        start = if is_escape { end + 1 } else { end };
    }
    chunks.push(&text[start..]);
    chunks
}

fn is_separator(character: char) -> bool {
    if character.is_ascii_alphanumeric() {
        return false;
    }
    character.is_whitespace() || "\"`\\<>()[]{},;|“”„«»、。，；：！？（）「」،".contains(character)
}

fn split_label(chunk: &str) -> (&str, &str) {
    let label = if chunk.contains([':', '=']) { LEADING_LABEL.find(chunk) } else { None };
    match label {
        Some(label) if !chunk[label.end()..].starts_with("//") => chunk.split_at(label.end()),
        _ => ("", chunk),
    }
}

fn trimmed(chunk: &str) -> &str {
    // These two say only what kind of value follows.
    if chunk.eq_ignore_ascii_case("mailto:") || chunk.eq_ignore_ascii_case("tel:") {
        return "";
    }
    chunk
        .trim_start_matches(['\'', '‘', '*', '#', '¿', '¡'])
        .trim_end_matches(['\'', '’', '*', '.', ':', '=', '!', '?', '।', '؟'])
}

impl Token<'_> {
    /// Its canonical form, if it is an e-mail address, a link or a host. A path keeps its case.
    pub fn address(&self) -> Option<String> {
        if !self.text.contains(['.', '@', ':']) {
            return None;
        }
        let without_scheme = match self.text.split_once("://") {
            Some((scheme, rest)) if is_web(scheme) => Some(rest),
            Some(_) => return Some(self.text.trim_end_matches('/').to_owned()),
            None => None,
        };
        let rest = without_scheme.unwrap_or(self.text);
        let (host, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let host = lower(host);
        let is_address = without_scheme.is_some() || (host.contains('@') && host.len() > 1) || is_host(&host);
        if is_address { Some(host + path.trim_end_matches('/')) } else { None }
    }

    /// Its canonical form. A name such as `auto_approve` has two parts, since people say it as two words.
    pub fn parts(&self) -> Vec<String> {
        if let Some(address) = self.address() {
            return vec![address];
        }
        let owner = self.text.strip_suffix("'s").or_else(|| self.text.strip_suffix("’s"));
        owner.unwrap_or(self.text).split('_').map(lower).collect()
    }
}

fn is_web(scheme: &str) -> bool {
    ["http", "https", "hxxp", "hxxps"].iter().any(|web| scheme.eq_ignore_ascii_case(web))
}

fn is_host(host_and_port: &str) -> bool {
    let host = host_and_port.split(':').next().unwrap_or_default();
    let Some((name, ending)) = host.rsplit_once('.') else { return false };
    let is_domain = ending.len() >= 2 && ending.starts_with(char::is_alphabetic) && !name.is_empty();
    (is_domain && !FILE_ENDINGS.contains(&ending)) || host.parse::<Ipv4Addr>().is_ok()
}

/// Lower case, except where that would turn a look-alike, such as the Kelvin sign, into a plain letter.
fn lower(text: &str) -> String {
    let mut lowered = String::with_capacity(text.len());
    for character in text.chars() {
        if !character.is_ascii() && character.to_lowercase().all(|lower| lower.is_ascii()) {
            lowered.push(character);
        } else {
            lowered.extend(character.to_lowercase());
        }
    }
    lowered
}
