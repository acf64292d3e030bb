//! Identifiers made by hashing.

use serde::Serialize;
use sha2::{Digest, Sha256};

/// The SHA-256 of some bytes, in hexadecimal.
pub(crate) fn of_bytes(bytes: &[u8]) -> String {
    // Each write makes several of these, and `hex::encode` is slower than the hash.
    let mut digits = [0; 64];
    _ = hex::encode_to_slice(Sha256::digest(bytes), &mut digits);
    String::from_utf8_lossy(&digits).into_owned()
}

/// The SHA-256 of a value's JSON, in which no field can run into the next.
#[expect(clippy::expect_used, reason = "only maps with other keys than strings fail, and none is hashed")]
pub(crate) fn of_value(value: &impl Serialize) -> String {
    of_bytes(&serde_json::to_vec(value).expect("a value that JSON can hold"))
}

/// The name by which a deletion finds a text of a scope. Histories and detectors keep only the start of a text, so
/// only that counts.
pub(crate) fn of_text(scope: &str, text: &str) -> String {
    of_value(&(scope, memsieve_plugin::text::excerpt(text)))[..24].to_owned()
}
