//! The deployment's secret.

use std::fmt;
use std::str::FromStr;

use hmac::digest::{Key, KeyInit};
use hmac::{Hmac, Mac};
use sha2::Sha256;

use crate::error::{Error, Result};

const KEY_BYTES: usize = 32;

/// A secret that seals are made with. It parses from 64 hexadecimal digits, and never prints.
#[derive(Clone, PartialEq, Eq)]
pub struct SealKey(pub(crate) [u8; KEY_BYTES]);

impl SealKey {
    pub(crate) const VARIABLE: &str = "MEMSIEVE_SEAL_KEYS";

    pub(crate) fn generate() -> Result<Self> {
        let mut bytes = [0; KEY_BYTES];
        getrandom::fill(&mut bytes)
            .map_err(|error| Error::state(format!("no randomness for a key: {error}")))?;
        Ok(Self(bytes))
    }

    /// The comma-separated keys in `MEMSIEVE_SEAL_KEYS`, oldest first. There are none if it is not set.
    pub fn from_env() -> Result<Vec<Self>> {
        let variable = std::env::var_os(Self::VARIABLE).unwrap_or_default();
        let mut keys = Vec::new();
        for digits in variable.to_string_lossy().split(',') {
            if digits.trim().is_empty() {
                continue;
            }
            let key = digits.parse().map_err(|error| Error::Input(format!("{}: {error}", Self::VARIABLE)))?;
            keys.push(key);
        }
        Ok(keys)
    }

    /// The public name by which seals refer to it.
    pub fn id(&self) -> String {
        let bytes = self.mac(&[b"key id"]).finalize().into_bytes();
        hex::encode(&bytes[..6])
    }

    /// A number in `[0, 1)` that only a holder of the key can predict.
    pub(crate) fn draw(&self, purpose: &str, item: u32) -> f64 {
        self.uniform(&[b"draw", purpose.as_bytes(), &item.to_be_bytes()])
    }

    /// A secret number in `[0, 1)` for a text. It decides which sampled detectors run on the text.
    pub(crate) fn sample_draw(&self, text: &str) -> f64 {
        self.uniform(&[b"lot", text.as_bytes()])
    }

    fn uniform(&self, fields: &[&[u8]]) -> f64 {
        let bytes = self.mac(fields).finalize().into_bytes();
        let number = u32::from_be_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
        f64::from(number) / 2f64.powi(32)
    }

    pub(super) fn mac(&self, fields: &[&[u8]]) -> Hmac<Sha256> {
        // HMAC pads a short key with zeros; doing so here avoids the constructor that can fail.
        let mut padded = Key::<Hmac<Sha256>>::default();
        padded[..KEY_BYTES].copy_from_slice(&self.0);
        Hmac::<Sha256>::new(&padded).chain_update(length_prefixed(fields))
    }
}

impl FromStr for SealKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut bytes = [0; KEY_BYTES];
        let invalid = |_| {
            Error::Input("a seal key is 64 hexadecimal digits; make one with `openssl rand -hex 32`".into())
        };
        hex::decode_to_slice(text.trim(), &mut bytes).map_err(invalid)?;
        Ok(Self(bytes))
    }
}

impl fmt::Debug for SealKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SealKey({})", self.id())
    }
}

fn length_prefixed(fields: &[&[u8]]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for field in fields {
        // The size limits keep every field far below 4 GiB.
        bytes.extend((field.len() as u32).to_be_bytes());
        bytes.extend(*field);
    }
    bytes
}
