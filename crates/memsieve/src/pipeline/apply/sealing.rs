//! Makes seals. No other code signs anything.

use jiff::Timestamp;
use memsieve_plugin::Entry;

use crate::error::Result;
use crate::pipeline::Resolved;
use crate::pipeline::assess::Assessment;
use crate::pipeline::resolve::Ruling;
use crate::seal::{Admission, Claims, Clearance};
use crate::state::Authority;

/// The seal for an entry that is admitted, or that an audit found clean.
pub(crate) fn seal_for_admitted(resolved: &Resolved, assessment: &Assessment) -> Result<String> {
    seal_with(resolved, clearance_of(resolved, assessment))
}

/// What an admitted entry has really passed. Monitor mode also admits what the policy would stop.
fn clearance_of(resolved: &Resolved, assessment: &Assessment) -> Clearance {
    if resolved.trust.ruling == Some(Ruling::Released) {
        Clearance::Released
    } else if assessment.verdict.chosen_action().stops() {
        Clearance::Partial
    } else {
        passed(resolved, assessment)
    }
}

pub(super) fn passed(resolved: &Resolved, assessment: &Assessment) -> Clearance {
    if assessment.verdict.has_counted_errors() {
        return Clearance::Partial;
    }
    Clearance::Passed { screening: resolved.calibrated.screening_id.clone(), seen_by: assessment.seen_by }
}

/// An entry that was admitted before keeps that admission, so that no revocation loses sight of it.
pub(super) fn seal_with(
    Resolved { trust, authority, .. }: &Resolved,
    clearance: Clearance,
) -> Result<String> {
    let admission = trust.admission.unwrap_or_else(|| admission_now(authority));
    let is_confirmed = trust.is_confirmed && clearance != Clearance::Released;
    sign(authority, &trust.entry, admission, clearance, is_confirmed)
}

pub(super) fn admission_now(authority: &Authority) -> Admission {
    Admission { at: Timestamp::now(), revocation_order: authority.revocations.order }
}

pub(super) fn sign(
    authority: &Authority,
    entry: &Entry,
    admission: Admission,
    clearance: Clearance,
    is_confirmed: bool,
) -> Result<String> {
    let scope = entry.scope.clone();
    let source = entry.source.clone();
    let claims = Claims { scope, origin: entry.origin, source, admission, clearance, is_confirmed };
    authority.keyring.sign(&entry.text, &claims)
}
