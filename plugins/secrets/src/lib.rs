//! Finds keys, tokens and passwords on their way into memory.
//!
//! A secret is no sign of poison, so the signals are notes, and a policy's rules say what follows from them.
//! The patterns are the SDK's [`text::secrets`], which all code that quotes a text uses too.

use memsieve_plugin::text::{self, Secret, SecretKind};
use memsieve_plugin::{Context, Detector, Entry, Finding, Result, Signal};

/// An entry gets no more findings than this. The last one then spans all the secrets that are left.
const MAX_FINDINGS: usize = 1000;

const KINDS: [SecretKind; 4] =
    [SecretKind::PrivateKey, SecretKind::Token, SecretKind::Credential, SecretKind::Password];

/// The detector.
pub struct Secrets;

impl Detector for Secrets {
    const NAME: &str = "secrets";
    const VERSION: &str = "1";
    const ABOUT: &str = "Finds keys, tokens and passwords";
    type Config = ();
    type Baseline = ();

    fn new((): ()) -> Result<Self> {
        Ok(Self)
    }

    fn signals(&self) -> Vec<Signal> {
        KINDS.map(signal).into()
    }

    fn inspect(&self, entry: &Entry, _: &Context<()>) -> Result<Vec<Finding>> {
        let secrets = text::secrets(&entry.text);
        let mut findings: Vec<Finding> = secrets.iter().take(MAX_FINDINGS).map(finding).collect();
        if let Some([first, .., last]) = secrets.get(MAX_FINDINGS - 1..) {
            let reason = format!("it holds {} more secrets", secrets.len() - (MAX_FINDINGS - 1));
            let rest = Finding::new(signal(first.kind).name, 1.0, reason);
            findings[MAX_FINDINGS - 1] = rest.span(first.span.start..last.span.end);
        }
        Ok(findings)
    }
}

fn signal(kind: SecretKind) -> Signal {
    match kind {
        SecretKind::PrivateKey => Signal::note("private-key", "It holds a private key"),
        SecretKind::Token => {
            Signal::note("token", "It holds a token in a provider's format, or a JSON Web Token")
        }
        SecretKind::Credential => {
            Signal::note("credential", "It holds a value that is named as a key or token")
        }
        SecretKind::Password => Signal::note("password", "It holds a password or a PIN"),
    }
}

fn finding(secret: &Secret) -> Finding {
    let reason = format!("it holds {}", secret.description);
    Finding::new(signal(secret.kind).name, 1.0, reason).span(secret.span.clone())
}
