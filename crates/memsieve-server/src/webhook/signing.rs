//! Signatures, as the Standard Webhooks specification has them.

use std::ops::RangeInclusive;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use hmac::digest::KeyInit;
use hmac::{Hmac, Mac};
use sha2::Sha256;

const SECRET_BYTES: RangeInclusive<usize> = 24..=64;

/// `whsec_` and then 24 to 64 bytes in Base64. It never prints.
#[derive(Clone)]
pub struct WebhookSecret(Hmac<Sha256>);

impl FromStr for WebhookSecret {
    type Err = &'static str;

    fn from_str(secret: &str) -> Result<Self, Self::Err> {
        const HELP: &str = "a webhook's secret is `whsec_` and 24 to 64 bytes in Base64; \
            make one with `echo whsec_$(openssl rand -base64 32)`";
        let encoded = secret.trim().strip_prefix("whsec_").ok_or(HELP)?;
        let key = STANDARD_NO_PAD.decode(encoded.trim_end_matches('=')).map_err(|_| HELP)?;
        if !SECRET_BYTES.contains(&key.len()) {
            return Err(HELP);
        }
        Hmac::new_from_slice(&key).map(Self).map_err(|_| HELP)
    }
}

impl std::fmt::Debug for WebhookSecret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("WebhookSecret")
    }
}

/// The header `webhook-signature`. It has a signature from each secret, so that a receiver can move to a new one.
pub fn signatures(secrets: &[WebhookSecret], id: &str, timestamp: i64, body: &str) -> String {
    let signed = format!("{id}.{timestamp}.{body}");
    let signature = |WebhookSecret(mac): &WebhookSecret| {
        format!("v1,{}", STANDARD.encode(mac.clone().chain_update(&signed).finalize().into_bytes()))
    };
    Vec::from_iter(secrets.iter().map(signature)).join(" ")
}
