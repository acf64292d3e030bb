//! Applies what a reviewer, a user, a collector or the passing of time does to a held entry.

use jiff::Timestamp;
use memsieve_plugin::Entry;

use super::sealing;
use crate::action::Action;
use crate::error::Result;
use crate::held::{Event, Grounds, HeldEntry, HeldStatus};
use crate::seal::{Admissions, Clearance};
use crate::state::{Authority, State};

/// Returns the entry as it now is, or `None` if the event does not apply to its status by now.
pub(crate) fn decision(
    state: &State,
    mut held: HeldEntry,
    event: Event,
    reviewer: Option<&str>,
) -> Result<Option<Entry>> {
    match event {
        Event::ReleasedByReviewer => held.entry.seal = seal_for_release(state, &held)?,
        Event::ConfirmedByUser => {
            held.entry.seal = Some(seal_for_confirmation(state, &held)?);
            overrule(&mut held, Action::Watch, "the user confirmed it");
        }
        Event::Expired => mark_unanswered(&mut held),
        _ => {}
    }
    // A delivered entry keeps the time of its seal, by which a revocation finds it.
    if event != Event::Acknowledged {
        held.since = Timestamp::now();
    }
    let Some(status) = state.advance(&held, event, reviewer)? else { return Ok(None) };
    tracing::info!(held = held.id, status = status.name(), ?event, "a held entry moved on");
    Ok(Some(held.entry))
}

/// As a `decision` on each with [`Event::Expired`], but in one transaction.
pub(crate) fn expiries(state: &State, mut overdue: Vec<HeldEntry>, now: Timestamp) -> Result<()> {
    overdue.iter_mut().for_each(mark_unanswered);
    tracing::info!(count = overdue.len(), "challenges expired");
    state.expire_all(&overdue, now)
}

fn mark_unanswered(held: &mut HeldEntry) {
    overrule(held, Action::Quarantine, "the user did not answer the challenge");
}

fn seal_for_release(state: &State, held: &HeldEntry) -> Result<Option<String>> {
    // A cleared entry passed a screening, and keeps the seal from that.
    if held.status == HeldStatus::Cleared {
        return Ok(held.verdict.seal.clone());
    }
    state.require_keys()?;
    let authority = state.authority()?;
    // The reviewer overrules the revocations so far. Later ones still find the entry by its earlier admissions.
    let mut admissions = admitted_now(&authority, held);
    for earlier in admissions.first.iter_mut().chain(&mut admissions.ancestors) {
        earlier.revocation_order = authority.revocations.order;
    }
    Ok(Some(sealing::sign(&authority, &held.entry, admissions, Clearance::Released, false)?))
}

fn seal_for_confirmation(state: &State, held: &HeldEntry) -> Result<String> {
    state.require_keys()?;
    let authority = state.authority()?;
    let admissions = admitted_now(&authority, held);
    sealing::sign(&authority, &held.entry, admissions, held.grounds.clearance.clone(), true)
}

fn admitted_now(authority: &Authority, held: &HeldEntry) -> Admissions {
    let Grounds { first_admission, ancestors, .. } = &held.grounds;
    sealing::admitted_now(authority, &held.entry, first_admission.clone(), ancestors)
}

fn overrule(held: &mut HeldEntry, action: Action, decided_by: &str) {
    held.verdict.action = action;
    held.verdict.decided_by = decided_by.to_owned();
    held.verdict.question = None;
}
