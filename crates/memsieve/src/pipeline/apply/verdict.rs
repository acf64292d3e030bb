//! Applies the assessment of one entry: it gets its seal or its place in the held queue, and is logged.

use jiff::Timestamp;

use super::sealing::{self, seal_for_stored, seal_for_written};
use crate::action::Action;
use crate::ensemble::Ensemble;
use crate::error::Result;
use crate::held::{Event, Grounds, WaitsFor};
use crate::history;
use crate::pipeline::assess::Assessment;
use crate::pipeline::resolve::Ruling;
use crate::pipeline::{Resolved, WriteNames};
use crate::policy::schema::{OnError, Schema};
use crate::redaction::redact;
use crate::seal::Clearance;
use crate::state::{Commit, State, StoredWrite};
use crate::verdict::Verdict;

/// The writer waits for this verdict, and stores the entry if it is admitted.
pub(crate) fn write(
    state: &State,
    ensemble: &Ensemble,
    write: &Resolved,
    names: &WriteNames,
    mut assessment: Assessment,
) -> Result<Verdict> {
    let verdict = &assessment.verdict;
    let event = if verdict.is_admitted() {
        assessment.verdict.seal = seal_to_return(write, &assessment)?;
        Event::Admitted
    } else {
        Event::Stopped(match waits_for(&ensemble.policy, verdict) {
            WaitsFor::Reviewer if verdict.action == Action::Challenge => WaitsFor::User,
            other => other,
        })
    };
    let recent = recent_write(ensemble, write, names, &assessment.verdict);
    record(state, ensemble, write, names, assessment, event, recent)
}

/// Nobody waits for this verdict. The entry was held because a detector failed, and stays in the queue.
pub(crate) fn rescreening(
    state: &State,
    ensemble: &Ensemble,
    waiting: &Resolved,
    names: &WriteNames,
    mut assessment: Assessment,
) -> Result<Verdict> {
    // Monitor mode admits everything, which clears nothing.
    let event = if assessment.verdict.chosen_action().stops() {
        Event::FailedRescreening(waits_for(&ensemble.policy, &assessment.verdict))
    } else {
        assessment.verdict.seal = Some(seal_for_written(waiting, &assessment)?);
        Event::PassedRescreening
    };
    let recent = recent_write(ensemble, waiting, names, &assessment.verdict);
    record(state, ensemble, waiting, names, assessment, event, recent)
}

/// What an adoption does with one entry.
pub(crate) struct Adopted {
    /// It is `None` if the entry keeps the seal that it has.
    pub seal: Option<String>,
    /// It is set if the entry is now in the held queue.
    pub stopped: Option<Verdict>,
}

/// The entry is already in its store. If it is stopped, it gets a seal that makes reads drop it.
pub(crate) fn adoption(
    state: &State,
    ensemble: &Ensemble,
    stored: &Resolved,
    assessment: Assessment,
) -> Result<Adopted> {
    let verdict = &assessment.verdict;
    if verdict.is_admitted() {
        // Monitor mode holds nothing. But a new seal would hide what is wrong with the old one.
        let is_refused = stored.trust.ruling.is_some() && verdict.chosen_action().stops();
        let seal = if is_refused { None } else { Some(seal_for_stored(stored, &assessment)?) };
        return Ok(Adopted { seal, stopped: None });
    }
    let seal = sealing::sign_stored(stored, Clearance::Stopped)?;
    let event = Event::Stopped(waits_for(&ensemble.policy, verdict));
    let names = WriteNames::of_stored(&stored.trust.entry);
    let verdict = record(state, ensemble, stored, &names, assessment, event, None)?;
    Ok(Adopted { seal: Some(seal), stopped: Some(verdict) })
}

fn seal_to_return(write: &Resolved, assessment: &Assessment) -> Result<Option<String>> {
    let trust = &write.trust;
    // Only monitor mode admits a revoked entry. It stays revoked by the seal that it has, or by its ancestors.
    if matches!(trust.ruling, Some(Ruling::Revoked { .. }))
        && (trust.admissions.is_some() || trust.ancestors.is_empty())
    {
        return Ok(trust.entry.seal.clone());
    }
    Ok(Some(seal_for_written(write, assessment)?))
}

/// Who must act on a stopped entry, where there is no user to ask.
fn waits_for(policy: &Schema, verdict: &Verdict) -> WaitsFor {
    let harshest = verdict.errors.iter().map(|error| policy.on_error_of(&error.detector)).max();
    if harshest == Some(OnError::Hold) { WaitsFor::Detector } else { WaitsFor::Reviewer }
}

/// What later writes of the scope are compared with. An entry that the host ruled on is left out of that.
fn recent_write(
    ensemble: &Ensemble,
    write: &Resolved,
    names: &WriteNames,
    verdict: &Verdict,
) -> Option<StoredWrite> {
    let trust = &write.trust;
    if trust.ruling.is_some() {
        return None;
    }
    let is_distrusted = verdict.chosen_action().stops() || trust.is_confirmed;
    // An embedding is much of a write's time, so it is made only for a detector that will compare it.
    let embedder = ensemble.compares_embedded_writes().then_some(&*ensemble.models);
    Some(history::stored_write(&trust.entry, names.history_key(), is_distrusted, verdict.score, embedder))
}

/// Stores all that follows from a verdict. If a retry was quicker, its verdict stands.
fn record(
    state: &State,
    ensemble: &Ensemble,
    resolved: &Resolved,
    names: &WriteNames,
    assessment: Assessment,
    event: Event,
    recent: Option<StoredWrite>,
) -> Result<Verdict> {
    let Resolved { trust, calibrated, .. } = resolved;
    let policy = &ensemble.policy;
    let grounds = Grounds {
        clearance: sealing::passed(resolved, &assessment),
        first_admission: sealing::first_admission(resolved),
        ancestors: trust.ancestors.clone(),
    };
    let mut verdict = assessment.verdict;
    if event != Event::Admitted {
        verdict.held = Some(names.held_id.clone());
    }
    if event != Event::Stopped(WaitsFor::User) {
        verdict.question = None;
    }
    // A retry of a write that waits for a detector gives that detector another try.
    let is_final = event != Event::Stopped(WaitsFor::Detector);
    let now = Timestamp::now();
    let earlier = state.commit(&Commit {
        at: now,
        entry: &trust.entry,
        verdict: &verdict,
        retry_key: if is_final { names.retry_key.as_deref() } else { None },
        is_unusual: if recent.is_some() { calibrated.is_unusual(verdict.score) } else { None },
        recent,
        held_id: &names.held_id,
        event,
        grounds,
        is_confirmed: trust.is_confirmed,
        ensemble_id: &ensemble.id,
        answer_by: policy.challenge.answer_by(now),
        max_recent_writes: policy.history.recent_writes,
        retention: policy.retention(),
        quota: resolved.quota.as_ref(),
    })?;
    let text = if policy.log.trace_text { Some(redact(&trust.entry.text)) } else { None };
    tracing::info!(
        action = verdict.action.name(),
        score = verdict.score,
        held = verdict.held,
        text,
        "verdict"
    );
    Ok(earlier.unwrap_or(verdict))
}
