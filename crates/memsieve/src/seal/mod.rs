//! Seals: the host's keyed proof that an entry passed the gate.
//!
//! This module only signs and verifies. What a seal means for an entry is decided in `pipeline::resolve`.
//!
//! A seal is `ms2.<claims>.<mac>`, with both parts in URL-safe Base64. The first part is the key's id and
//! the [`Claims`], in MessagePack. The MAC is HMAC-SHA-256 over the format's name, that part and the text.

mod claims;
mod key;
mod ms1;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use hmac::Mac;
use memsieve_plugin::Entry;

pub(crate) use self::claims::{Admission, Admissions, Claims, Clearance, DetectorSet, fitting_ancestors};
pub use self::key::SealKey;
use crate::error::{Error, Result};

const FORMAT: &str = "ms2";

/// What verifying an entry's seal showed.
#[derive(Debug, PartialEq)]
pub(crate) enum Verification {
    Missing,
    UnknownFormat,
    Broken,
    /// The seal names a key that is not in the keyring, so anyone may have made these claims.
    UnknownKey(Claims),
    Good(Claims),
}

/// The keys that a deployment's seals are verified with.
pub(crate) struct Keyring {
    /// This key signs new seals.
    newest: NamedKey,
    /// This key decides the detectors' secret draws, which must outlast a rotation.
    pub oldest: SealKey,
    all: Vec<NamedKey>,
}

#[derive(Clone)]
struct NamedKey {
    id: String,
    key: SealKey,
}

impl Keyring {
    /// Takes the keys oldest first.
    pub fn new(keys: &[SealKey]) -> Result<Self> {
        let all: Vec<_> = keys.iter().map(|key| NamedKey { id: key.id(), key: key.clone() }).collect();
        let (Some(oldest), Some(newest)) = (all.first(), all.last()) else {
            return Err(Error::state("it has no key"));
        };
        Ok(Self { newest: newest.clone(), oldest: oldest.key.clone(), all })
    }

    /// The keys, oldest first.
    pub fn keys(&self) -> Vec<SealKey> {
        self.all.iter().map(|named| named.key.clone()).collect()
    }

    pub fn sign(&self, text: &str, claims: &Claims) -> Result<String> {
        let NamedKey { id, key } = &self.newest;
        let encoded = rmp_serde::to_vec(&(id, claims)).map_err(Error::state)?;
        let mac = key.mac(&[FORMAT.as_bytes(), &encoded, text.as_bytes()]).finalize().into_bytes();
        Ok(format!("{FORMAT}.{}.{}", BASE64.encode(encoded), BASE64.encode(mac)))
    }

    pub fn verify(&self, entry: &Entry) -> Verification {
        let Some(seal) = &entry.seal else { return Verification::Missing };
        let Some((format @ (FORMAT | "ms1"), body)) = seal.split_once('.') else {
            return Verification::UnknownFormat;
        };
        let Some((encoded, mac)) = split_body(body) else { return Verification::Broken };
        let Some((key_id, claims)) = decode(format, &encoded) else { return Verification::Broken };
        let Some(NamedKey { key, .. }) = self.all.iter().find(|named| named.id == key_id) else {
            return Verification::UnknownKey(claims);
        };
        match key.mac(&[format.as_bytes(), &encoded, entry.text.as_bytes()]).verify_slice(&mac) {
            Ok(()) => Verification::Good(claims),
            Err(_) => Verification::Broken,
        }
    }
}

/// The scope that a seal names, for a store that keeps it nowhere else. Nothing is verified.
///
/// An empty name stands for an entry with no scope, and `None` for a text that is no seal.
pub fn claimed_scope(seal: &str) -> Option<String> {
    let (format, body) = seal.split_once('.')?;
    let (encoded, _) = split_body(body)?;
    let (_, claims) = decode(format, &encoded)?;
    Some(claims.scope.unwrap_or_default())
}

/// Returns the key's id and the claims.
fn decode(format: &str, encoded: &[u8]) -> Option<(String, Claims)> {
    match format {
        FORMAT => rmp_serde::from_slice(encoded).ok(),
        "ms1" => ms1::decode(encoded),
        _ => None,
    }
}

/// Returns the encoded claims and the MAC.
fn split_body(body: &str) -> Option<(Vec<u8>, Vec<u8>)> {
    let (claims, mac) = body.split_once('.')?;
    Some((BASE64.decode(claims).ok()?, BASE64.decode(mac).ok()?))
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use memsieve_plugin::Origin;

    use super::*;

    fn keyring(keys: &[u8]) -> Keyring {
        Keyring::new(&Vec::from_iter(keys.iter().map(|&byte| SealKey([byte; 32])))).unwrap()
    }

    fn claims() -> Claims {
        let mut seen_by = DetectorSet::default();
        seen_by.insert(2);
        let at = Timestamp::from_second(1_800_000_000).unwrap();
        let admission =
            |source: &str, revocation_order| Admission { source: Some(source.into()), at, revocation_order };
        Claims {
            scope: Some("north".into()),
            origin: Origin::Tool,
            admissions: Admissions {
                latest: admission("chat", 9),
                first: Some(admission("crm", 7)),
                ancestors: vec![admission("page", 5)],
            },
            clearance: Clearance::Passed { screening: "first".into(), seen_by },
            is_confirmed: false,
        }
    }

    fn sealed() -> Entry {
        let text = "The gate code is 4417.";
        Entry::new(text).seal(keyring(&[1]).sign(text, &claims()).unwrap())
    }

    #[test]
    fn a_seal_gives_back_its_claims_whatever_the_entrys_labels() {
        assert_eq!(keyring(&[1]).verify(&sealed().origin(Origin::Operator)), Verification::Good(claims()));
    }

    #[test]
    fn the_format_stays_as_it_is() {
        assert_eq!(
            sealed().seal.unwrap(),
            "ms2.kqw3NjQ3OTFjZjg5NjCVpW5vcnRopHRvb2yTk6RjaGF0zmtJ0gAJk6Njcm3Oa0nSAAeRk6RwYWdlzmtJ0gAFgaZwYXNzZWSSpWZpcnN0BMI.1sr_1O7n6dYZgBYkiEVVSasrtbRCD8CpdW4tGUixjXk"
        );
    }

    #[test]
    fn no_change_to_the_text_or_the_seal_verifies() {
        let keyring = keyring(&[1]);
        let mut entry = sealed();
        let seal = entry.seal.clone().unwrap();
        for at in 0..seal.len() {
            let other = if &seal[at..=at] == "A" { "B" } else { "A" };
            let changed = entry.clone().seal([&seal[..at], other, &seal[at + 1..]].concat());
            assert!(!matches!(keyring.verify(&changed), Verification::Good(_)), "{at}");
        }
        entry.text.push(' ');
        assert_eq!(keyring.verify(&entry), Verification::Broken);
    }

    #[test]
    fn old_keys_verify_after_rotation_and_a_lost_key_is_no_forgery() {
        assert_eq!(keyring(&[1, 2]).verify(&sealed()), Verification::Good(claims()));
        assert_eq!(keyring(&[2]).verify(&sealed()), Verification::UnknownKey(claims()));
    }

    #[test]
    fn a_detector_past_the_last_bit_is_never_in_a_set() {
        let mut set = DetectorSet::default();
        [0, 63, 64].into_iter().for_each(|position| set.insert(position));
        assert_eq!([0, 1, 63, 64].map(|position| set.contains(position)), [true, false, true, false]);
    }
}
