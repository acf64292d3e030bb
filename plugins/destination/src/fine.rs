//! The values that a policy lists as always fine.

use memsieve_plugin::text::canonical;

use crate::arguments::matches;

/// A `*` stays within one part of an address, so that `*.corp.example` does not take in
/// `evil.example/a.corp.example`. Only one in a path reaches to the end.
pub(crate) fn is_always_fine(value: &str, patterns: &[String]) -> bool {
    if patterns.is_empty() {
        return false;
    }
    let value = canonical(value);
    let (host, path) = value.split_once('/').unwrap_or((&value, ""));
    patterns.iter().any(|pattern| {
        let pattern = canonical_pattern(pattern);
        let (host_pattern, path_pattern) = pattern.split_once('/').unwrap_or((&pattern, ""));
        let has_same_parts = ['@', ':', '?', '#', ' ']
            .iter()
            .all(|&mark| host.matches(mark).count() == host_pattern.matches(mark).count());
        let leaves_its_folder = path.contains("..") || path.to_ascii_lowercase().contains("%2e");
        has_same_parts && !leaves_its_folder && matches(host_pattern, host) && matches(path_pattern, path)
    })
}

/// A `*` would be trimmed off as punctuation, so a digit and some letters stand in for it meanwhile.
fn canonical_pattern(pattern: &str) -> String {
    const STAND_IN: &str = "wild0card";
    canonical(&pattern.replace('*', STAND_IN)).replace(STAND_IN, "*")
}
