//! Makes seals. No other code signs anything.

use memsieve_plugin::Entry;

use crate::error::Result;
use crate::pipeline::Resolved;
use crate::pipeline::assess::Assessment;
use crate::pipeline::resolve::Ruling;
use crate::seal::{Admission, Admissions, Claims, Clearance};
use crate::state::Authority;

/// The seal for a write that is admitted now. It keeps the first admission of an entry that had one.
pub(super) fn seal_for_written(write: &Resolved, assessment: &Assessment) -> Result<String> {
    let admissions =
        admitted_now(&write.authority, &write.trust.entry, first_admission(write), &write.trust.ancestors);
    sign_resolved(write, admissions, clearance_of(write, assessment))
}

/// The seal for a stored entry that an adoption or an audit lets stay.
pub(crate) fn seal_for_stored(stored: &Resolved, assessment: &Assessment) -> Result<String> {
    sign_stored(stored, clearance_of(stored, assessment))
}

/// Sealing a stored entry again is no new admission.
pub(super) fn sign_stored(stored: &Resolved, clearance: Clearance) -> Result<String> {
    let admissions = match &stored.trust.admissions {
        Some(admissions) => admissions.clone(),
        None => admitted_now(&stored.authority, &stored.trust.entry, None, &[]),
    };
    sign_resolved(stored, admissions, clearance)
}

pub(super) fn first_admission(resolved: &Resolved) -> Option<Admission> {
    resolved.trust.admissions.as_ref().map(|admissions| admissions.earliest().clone())
}

pub(super) fn admitted_now(
    authority: &Authority,
    entry: &Entry,
    first: Option<Admission>,
    ancestors: &[Admission],
) -> Admissions {
    Admissions { latest: authority.admission_now(entry.source.clone()), first, ancestors: ancestors.to_vec() }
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

fn sign_resolved(resolved: &Resolved, admissions: Admissions, clearance: Clearance) -> Result<String> {
    let is_confirmed = resolved.trust.is_confirmed && clearance != Clearance::Released;
    sign(&resolved.authority, &resolved.trust.entry, admissions, clearance, is_confirmed)
}

pub(super) fn sign(
    authority: &Authority,
    entry: &Entry,
    admissions: Admissions,
    clearance: Clearance,
    is_confirmed: bool,
) -> Result<String> {
    let claims =
        Claims { scope: entry.scope.clone(), origin: entry.origin, admissions, clearance, is_confirmed };
    authority.keyring.sign(&entry.text, &claims)
}
