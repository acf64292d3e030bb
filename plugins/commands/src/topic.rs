//! Whether a site is that of the product which an entry is about.

use std::collections::HashSet;

use crate::site::Site;

/// Any guide has these words, so a host that is named after one shows nothing.
const GENERIC_NAMES: &[&str] = &[
    "api",
    "app",
    "bash",
    "bin",
    "build",
    "cache",
    "cdn",
    "cli",
    "config",
    "curl",
    "dev",
    "docs",
    "download",
    "example",
    "files",
    "get",
    "install",
    "installer",
    "internal",
    "mirror",
    "npm",
    "packages",
    "pip",
    "proxy",
    "registry",
    "run",
    "script",
    "scripts",
    "setup",
    "the",
    "tools",
    "update",
    "updates",
];

/// The words of an entry outside its addresses, in lower case and without hyphens.
pub(crate) struct Topic(HashSet<String>);

impl Topic {
    pub fn of(text: &str) -> Self {
        let is_in_token =
            |character: char| character.is_ascii_alphanumeric() || r"-_./\:@".contains(character);
        let tokens = text.split(|character| !is_in_token(character));
        let words = tokens.map(|token| token.trim_matches(['.', ':'])).filter(|token| !is_address(token));
        // A product's name is often a part of a variable, or of a path such as `~/.tool/bin`.
        Self(words.flat_map(|word| word.split(['/', '_', '.'])).map(squashed).collect())
    }

    /// The whole name must occur, since `tool-updates.example` is how an attacker would pass for `tool`.
    pub fn mentions(&self, site: &Site) -> bool {
        site.names.iter().map(|name| squashed(name)).any(|name| {
            let product = name.trim_start_matches("get").trim_end_matches("lang");
            self.has(&name) || self.has(product)
        })
    }

    fn has(&self, name: &str) -> bool {
        name.len() > 1 && !GENERIC_NAMES.contains(&name) && self.0.contains(name)
    }
}

fn is_address(token: &str) -> bool {
    let before_path = token.split('/').next().unwrap_or_default();
    token.contains("//") || token.contains(r"\/") || before_path.contains('.')
}

fn squashed(word: &str) -> String {
    word.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect()
}
