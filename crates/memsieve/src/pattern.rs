//! Patterns for scopes and sources. Policies, tokens and selections all use these.

use wildmatch::WildMatchPattern;

/// It stands for any text, also none. `?` is no wildcard, since it is common in URLs.
const WILDCARD: char = '*';

pub(crate) fn has_wildcard(pattern: &str) -> bool {
    pattern.contains(WILDCARD)
}

pub(crate) fn matches(pattern: &str, label: &str) -> bool {
    if !has_wildcard(pattern) {
        return pattern == label;
    }
    // The library needs a wildcard for a single character too, and NUL stands in for that.
    WildMatchPattern::<WILDCARD, '\0'>::new(pattern).matches(label)
}

pub(crate) fn matches_any(patterns: &[String], label: &str) -> bool {
    patterns.iter().any(|pattern| matches(pattern, label))
}
