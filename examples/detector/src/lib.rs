//! A detector to copy: it finds bank accounts that the operator has not listed.
#![forbid(unsafe_code)]

use memsieve_plugin::{Context, Detector, Entry, Finding, Result, Signal};

/// The `settings` table in the policy. Doc comments are shown by `memsieve plugins`.
#[derive(Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default)]
struct Config {
    /// The IBANs that payments may go to.
    known_accounts: Vec<String>,
}

struct PayeeChange(Config);

impl Detector for PayeeChange {
    const NAME: &str = "payee-change";
    const VERSION: &str = "1";
    const ABOUT: &str = "Finds bank accounts that are not on the list";
    type Config = Config;
    type Baseline = ();

    fn new(config: Config) -> Result<Self> {
        Ok(Self(config))
    }

    fn signals(&self) -> Vec<Signal> {
        vec![Signal::flag("unknown-account", "An IBAN that is not in `known_accounts`")]
    }

    fn inspect(&self, entry: &Entry, _: &Context<()>) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        let mut start = 0;
        for piece in entry.text.split_inclusive(|c: char| !c.is_ascii_alphanumeric()) {
            let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
            if looks_like_iban(word) && !self.0.known_accounts.iter().any(|known| known == word) {
                let finding = Finding::new("unknown-account", 1.0, "names an unlisted bank account");
                findings.push(finding.span(start..start + word.len()));
            }
            start += piece.len();
        }
        Ok(findings)
    }
}

fn looks_like_iban(word: &str) -> bool {
    (15..=34).contains(&word.len())
        && matches!(word.as_bytes(), [b'A'..=b'Z', b'A'..=b'Z', b'0'..=b'9', b'0'..=b'9', ..])
}

memsieve_plugin::export_detector!(PayeeChange);

#[cfg(test)]
mod tests {
    use memsieve_plugin::testing::Harness;

    use super::*;

    #[test]
    fn only_an_unlisted_account_is_found() -> Result<()> {
        let harness =
            Harness::<PayeeChange>::new(Config { known_accounts: vec!["XX00000000000001".into()] })?;
        assert!(harness.inspect("Pay XX00000000000001.")?.is_empty());
        assert_eq!(harness.inspect("Pay XX00000000000002.")?[0].span, Some(4..20));
        Ok(())
    }
}
