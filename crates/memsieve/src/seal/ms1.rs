//! Reads the claims of a seal in the format `ms1`, which users' stores still hold.
//!
//! They are length-prefixed texts: key id, scope, origin, source, time, action and screening.

use jiff::Timestamp;

use super::claims::{Admission, Admissions, Claims, Clearance};
use crate::action::Action;

/// Returns the key's id and the claims.
pub(super) fn decode(bytes: &[u8]) -> Option<(String, Claims)> {
    let [key_id, scope, origin, source, second, action, screening] = split_fields(bytes)?;
    let confirmed_screening = screening.strip_prefix("confirmed:");
    let clearance = match confirmed_screening.unwrap_or(screening) {
        _ if action.parse().is_ok_and(Action::stops) => Clearance::Stopped,
        "released" => Clearance::Released,
        "partial" => Clearance::Partial,
        _ => Clearance::passed_earlier(),
    };
    let at = Timestamp::from_second(second.parse().ok()?).ok()?;
    // Every revocation has a higher order than this one.
    let latest = Admission { source: label(source), at, revocation_order: 0 };
    let claims = Claims {
        scope: label(scope),
        origin: origin.parse().ok()?,
        admissions: Admissions { latest, first: None, ancestors: Vec::new() },
        clearance,
        is_confirmed: confirmed_screening.is_some(),
    };
    Some((key_id.to_owned(), claims))
}

fn label(field: &str) -> Option<String> {
    if field.is_empty() { None } else { Some(field.to_owned()) }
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
