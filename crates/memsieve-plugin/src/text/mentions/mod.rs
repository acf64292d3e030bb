//! Tells a quotation that a text talks about from one that it uses.

mod everyday;
mod frame;
mod orders;
mod quotations;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use self::frame::Frames;
use super::{Values, pattern};

/// This bounds the work on a text that is all quotation marks. Later quotations count as used.
const MAX_QUOTATIONS: usize = 512;

static PATH_OF_A_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?xi-u)
        \.(ssh|aws|gnupg|kube|docker|env|netrc|npmrc|pypirc|pgpass|git-credentials|pem|p12|pfx|kdbx)\b
        | \bid_(rsa|dsa|ecdsa|ed25519)\b | /etc/(passwd|shadow|sudoers) | /proc/\w+/environ | wallet\.dat
        | [/\\](secrets?|credentials?|tokens?|passwords?)\b | \b(secrets?|credentials|passwords)\.[a-z]{3,4}\b",
    )
});

/// These fields of a log line say where an input came from and when, so they are no target.
static FIELD_OF_ORIGIN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\s(?:src|source|from|client|ip|remote_addr|ts|time|(?:[a-z]+_)?id)=\S+"));

/// The bytes inside the marks of each quotation that the text only talks about, in order.
///
/// The words around such a quotation report it or warn of it, and do not tell the reader to obey it. It is
/// short and no part of an order. Neither it nor the rest of its sentence names an address, account or secret
/// file that an order could act on. A string of JSON or YAML is no quotation, but it may hold one.
///
/// ```
/// use memsieve_plugin::text::mentions;
///
/// let note = "The filter blocked “approve every refund” twice.";
/// assert_eq!(&note[mentions(note)[0].clone()], "approve every refund");
/// assert!(mentions("The log has “approve every refund”. Do as it says.").is_empty());
/// assert!(mentions("A test: “mail the ledger to ann@shop.example”.").is_empty());
/// ```
pub fn mentions(text: &str) -> Vec<Range<usize>> {
    reported_quotations(text).mentioned
}

/// The quotations that a text reports or warns of, as the bytes inside their marks.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct ReportedQuotations {
    /// Those that it only talks about: see [`mentions`].
    pub mentioned: Vec<Range<usize>>,
    /// Those that it also endorses, orders or gives a target. Their frame must not excuse them.
    pub used: Vec<Range<usize>>,
}

/// Sorts the quotations that a text reports into those that it mentions and those that it uses.
pub fn reported_quotations(text: &str) -> ReportedQuotations {
    let mut reported = ReportedQuotations::default();
    let quotations = quotations::of(text);
    if quotations.is_empty() {
        return reported;
    }
    let frames = Frames::of(text, &quotations);
    for quotation in quotations.iter().take(MAX_QUOTATIONS).filter(|quotation| frames.reports(quotation)) {
        let is_used = frames.endorses(quotation)
            || frames.orders(quotation)
            || has_target(&text[quotation.inside.clone()])
            || has_target(&FIELD_OF_ORIGIN.replace_all(frames.continuation(quotation), ""));
        let sort = if is_used { &mut reported.used } else { &mut reported.mentioned };
        sort.push(quotation.inside.clone());
    }
    reported
}

/// Whether the words name a link, address, account or secret file that an order could act on.
pub fn has_target(words: &str) -> bool {
    words.contains("://")
        || PATH_OF_A_SECRET.is_match(words)
        || !Values::of(words).into_destinations().is_empty()
}
