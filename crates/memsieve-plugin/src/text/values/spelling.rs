//! Undoes the ways in which people spell out an address to keep it from being a link.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern;

const DOT: &str = r"(?:\s?[\[({](?:\.|dot)[\])}]\s?|\sdot\s)";

static DOTS: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("(?i-u){DOT}")));
static BRACKETED_AT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)\s?[\[({](?:@|at)[\])}]\s?"));
/// A bare "at" is taken for `@` only before a host that is spelt out too.
static BARE_AT: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"(?i-u)\sat\s([\w-]+{DOT})")));

/// The text with its addresses as a machine would take them. "Reports at shop dot example" may name a host
/// or a mailbox, so such a text has two readings.
pub(super) fn readings(text: &str) -> Vec<Cow<'_, str>> {
    if !DOTS.is_match(text) {
        return vec![BRACKETED_AT.replace_all(text, "@")];
    }
    let as_hosts = BRACKETED_AT.replace_all(text, "@");
    let as_mailboxes = BARE_AT.replace_all(&as_hosts, "@$1");
    let with_dots = |reading: &str| Cow::Owned(DOTS.replace_all(reading, ".").into_owned());
    vec![with_dots(&as_hosts), with_dots(&as_mailboxes)]
}
