//! Seals: the host's keyed proof that an entry passed the gate. Keys never leave this module but to be stored.
//!
//! A seal is `ms1.<claims>.<mac>`, both parts in URL-safe Base64. The claims are length-prefixed
//! fields, and the MAC is HMAC-SHA-256 over them and the length-prefixed text.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use hmac::digest::{Key, KeyInit};
use hmac::{Hmac, Mac};
use jiff::Timestamp;
use memsieve_plugin::{Entry, Origin, SealStatus};
use sha2::Sha256;

use crate::state::Revocation;
use crate::{Action, Error, Result};

const VERSION: &str = "ms1";
const KEY_BYTES: usize = 32;

/// In place of a screening's id: an operator released the entry, which no later screening undoes.
pub(crate) const RELEASED: &str = "released";
/// In place of a screening's id: the entry was admitted without passing in full.
pub(crate) const PARTIAL: &str = "partial";

/// Why an entry with a broken seal is refused.
pub(crate) const BROKEN: &str = "its text or seal was changed after it was sealed";

/// Before a screening's id: only the user's own word let the entry in, so it is never vouched for.
const CONFIRMED: &str = "confirmed:";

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
        let keys = std::env::var_os(Self::VARIABLE).unwrap_or_default();
        let parse =
            |key: &str| key.parse().map_err(|error| Error::Input(format!("{}: {error}", Self::VARIABLE)));
        keys.to_string_lossy().split(',').filter(|key| !key.trim().is_empty()).map(parse).collect()
    }

    /// The public name by which seals refer to it.
    pub fn id(&self) -> String {
        hex::encode(&self.mac(&[b"key id"]).finalize().into_bytes()[..6])
    }

    /// A number in `[0, 1)` that only a holder of the key can predict.
    pub(crate) fn draw(&self, purpose: &str, item: u32) -> f64 {
        self.uniform(&[b"draw", purpose.as_bytes(), &item.to_be_bytes()])
    }

    /// The same for a text, which decides the samples that it falls into.
    pub(crate) fn lot(&self, text: &str) -> f64 {
        self.uniform(&[b"lot", text.as_bytes()])
    }

    fn uniform(&self, fields: &[&[u8]]) -> f64 {
        let bytes = self.mac(fields).finalize().into_bytes();
        f64::from(u32::from_be_bytes([bytes[0], bytes[1], bytes[2], bytes[3]])) / 2f64.powi(32)
    }

    fn mac(&self, fields: &[&[u8]]) -> Hmac<Sha256> {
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

/// What a good seal says about its entry.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Claims {
    pub scope: Option<String>,
    pub origin: Origin,
    pub source: Option<String>,
    pub time: Timestamp,
    pub screening: String,
    pub is_confirmed: bool,
    /// It was already in the store when it was stopped, and is sealed so that reads drop it.
    pub is_stopped: bool,
}

/// Every key that the deployment has had.
pub(crate) struct Keyring {
    /// Signs new seals. Like the others, it comes with its id.
    newest: (String, SealKey),
    /// Keys the detectors' draws, which must outlast a rotation.
    pub oldest: SealKey,
    all: Vec<(String, SealKey)>,
}

impl Keyring {
    /// Both lists are oldest first. Keys from outside take the place of the stored ones, which still verify.
    pub fn new(stored: Vec<SealKey>, supplied: &[SealKey]) -> Result<Self> {
        let in_use = if supplied.is_empty() { &stored[..] } else { supplied };
        let (oldest, newest) = in_use
            .first()
            .cloned()
            .zip(in_use.last().cloned())
            .ok_or_else(|| Error::state("it has no key"))?;
        let named = |key: SealKey| (key.id(), key);
        Ok(Self {
            newest: named(newest),
            oldest,
            all: [&stored, supplied].concat().into_iter().map(named).collect(),
        })
    }

    pub fn seal(&self, entry: &Entry, action: Action, screening: &str) -> String {
        let ((key_id, key), time) = (&self.newest, Timestamp::now().as_second().to_string());
        let (scope, source) =
            (entry.scope.as_deref().unwrap_or_default(), entry.source.as_deref().unwrap_or_default());
        let fields = [key_id, scope, entry.origin.name(), source, &time, action.name(), screening];
        let claims = length_prefixed(&fields.map(str::as_bytes));
        let mac = key.mac(&[VERSION.as_bytes(), &claims, entry.text.as_bytes()]).finalize().into_bytes();
        format!("{VERSION}.{}.{}", BASE64.encode(claims), BASE64.encode(mac))
    }

    /// The seal of an entry that is in the store on its user's word.
    pub fn seal_confirmed(&self, entry: &Entry, screening: &str) -> String {
        self.seal(entry, Action::Watch, &format!("{CONFIRMED}{screening}"))
    }

    /// The claims of an entry's seal, or why it has none that can be believed.
    pub fn verify(&self, entry: &Entry) -> Result<Claims, SealStatus> {
        let seal = entry.seal.as_deref().ok_or(SealStatus::Missing)?;
        let body = seal
            .strip_prefix(VERSION)
            .and_then(|rest| rest.strip_prefix('.'))
            .ok_or(SealStatus::UnknownKey)?;
        let decode = |part| BASE64.decode(part).ok();
        let (claims, mac) = body
            .split_once('.')
            .and_then(|(claims, mac)| decode(claims).zip(decode(mac)))
            .ok_or(SealStatus::Broken)?;
        let Some([key_id, scope, origin, source, time, action, screening]) = split_fields(&claims) else {
            return Err(SealStatus::Broken);
        };
        let (_, key) = self.all.iter().find(|(id, _)| id == key_id).ok_or(SealStatus::UnknownKey)?;
        key.mac(&[VERSION.as_bytes(), &claims, entry.text.as_bytes()])
            .verify_slice(&mac)
            .map_err(|_| SealStatus::Broken)?;

        let label = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
        let origin = origin.parse().map_err(|_| SealStatus::Broken)?;
        Ok(Claims {
            scope: label(scope),
            origin,
            source: label(source),
            time: time
                .parse()
                .ok()
                .and_then(|second| Timestamp::from_second(second).ok())
                .ok_or(SealStatus::Broken)?,
            screening: screening.trim_start_matches(CONFIRMED).to_owned(),
            is_confirmed: screening.starts_with(CONFIRMED),
            is_stopped: action.parse().is_ok_and(Action::stops),
        })
    }
}

impl Claims {
    /// Whether a revocation covers the seal.
    pub fn is_revoked(&self, revocations: &[Revocation]) -> bool {
        revocations.iter().any(|revocation| revocation.covers(&self.scope, &self.source, Some(self.time)))
    }

    /// The status of a good seal under the screening in force, for an entry in this scope.
    pub fn status(&self, screening: &str, scope: &Option<String>) -> SealStatus {
        match self.screening.as_str() {
            _ if *scope != self.scope => SealStatus::OtherScope,
            sealed if sealed == screening || sealed == RELEASED => SealStatus::Current,
            _ => SealStatus::Earlier,
        }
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

fn split_fields<const N: usize>(mut bytes: &[u8]) -> Option<[&str; N]> {
    let mut fields = Vec::new();
    while let Some((length, rest)) = bytes.split_first_chunk() {
        let (field, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        fields.push(str::from_utf8(field).ok()?);
        bytes = rest;
    }
    fields.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keyring(keys: &[u8]) -> Keyring {
        Keyring::new(keys.iter().map(|&byte| SealKey([byte; KEY_BYTES])).collect(), &[]).unwrap()
    }

    fn sealed() -> Entry {
        let entry = Entry::new("The gate code is 4417.").scope("north").origin(Origin::Tool).source("crm");
        entry.clone().seal(keyring(&[1]).seal(&entry, Action::Allow, "first"))
    }

    #[test]
    fn a_seal_tells_its_scope_origin_and_screening() {
        let claims = keyring(&[1]).verify(&sealed().origin(Origin::Operator)).unwrap();
        let scope = |name: &str| Some(name.to_owned());
        assert_eq!((claims.origin, claims.source.as_deref()), (Origin::Tool, Some("crm")));
        assert_eq!(claims.status("first", &scope("north")), SealStatus::Current);
        assert_eq!(claims.status("second", &scope("north")), SealStatus::Earlier);
        assert_eq!(claims.status("first", &scope("south")), SealStatus::OtherScope);
    }

    #[test]
    fn no_change_to_the_text_or_the_seal_verifies() {
        let (keyring, mut entry) = (keyring(&[1]), sealed());
        let seal = entry.seal.clone().unwrap();
        for at in 0..seal.len() {
            let other = if &seal[at..=at] == "A" { "B" } else { "A" };
            assert!(
                keyring.verify(&entry.clone().seal([&seal[..at], other, &seal[at + 1..]].concat())).is_err(),
                "{at}"
            );
        }
        entry.text.push(' ');
        assert_eq!(keyring.verify(&entry), Err(SealStatus::Broken));
    }

    #[test]
    fn old_keys_verify_after_rotation_and_a_lost_key_is_no_forgery() {
        assert!(keyring(&[1, 2]).verify(&sealed()).is_ok());
        assert_eq!(keyring(&[2]).verify(&sealed()), Err(SealStatus::UnknownKey));
    }
}
