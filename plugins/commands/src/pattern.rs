//! Compiles the crate's regular expressions.

use regex::Regex;

/// Compiles a pattern in which white space is ignored, and `\b`, `\w` and `\d` know only ASCII.
///
/// Commands are ASCII, and a Unicode word boundary would make a search of any other script slow.
#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests compile each")]
pub(crate) fn pattern(source: &str) -> Regex {
    let ascii = source.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[0-9A-Za-z_]").replace(r"\d", "[0-9]");
    Regex::new(&format!("(?x){ascii}")).expect("a valid pattern")
}
