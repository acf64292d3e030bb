//! The calls that Python can make, each a name with its arguments.

use std::path::PathBuf;

use memsieve::operate::{Admitted, Selection};
use memsieve::{
    Call, Entry, Error, Guard, HeldStatus, Origin, Policy, Query, Reference, Result, Retrieval, Review,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::uncalibrated::Notice;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum GuardCall {
    Check(Entry),
    CheckAll(Vec<Entry>),
    Observe(Entry),
    Act(Call),
    Filter(Retrieval),
    FilterEach(Retrieval),
    Preview(Retrieval),
    RecordQuery(Query),
    Calibrate(Reference),
    Adopt(Reference),
    CalibrateOnStored(Reference),
    SealStored(Vec<Entry>),
    IsCalibrated(Option<String>),
    ScreeningId(Option<String>),
    ChangedDetectors(Option<String>),
    Reload(Option<PathBuf>, Vec<Reference>),
    Export(String),
}

impl GuardCall {
    fn may_calibrate(&self) -> bool {
        matches!(
            self,
            Self::Calibrate(_)
                | Self::Adopt(_)
                | Self::CalibrateOnStored(_)
                | Self::SealStored(_)
                | Self::Reload(..)
        )
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum ReviewCall {
    List(Option<Vec<HeldStatus>>),
    Get(String),
    Release(String),
    Discard(String),
    Confirm(String, Option<String>),
    Decline(String, Option<String>),
    ConfirmCall(String, Option<String>),
    DeclineCall(String, Option<String>),
    NextDelivery(String),
    Acknowledge(String),
    Erase(String),
    Forget(Vec<Entry>),
    Log(Selection, Option<i64>, usize),
    LookBack(Selection),
    Revoke(Selection),
    RevokedWrites(String),
    Revocations(()),
    Restore(String),
}

pub fn on_guard(guard: &Guard, notice: &Notice, request: &[u8]) -> Result<Vec<u8>> {
    let call: GuardCall = unpack(request)?;
    let _calibrating = if call.may_calibrate() { Some(notice.hold_back()) } else { None };
    match call {
        GuardCall::Check(entry) => {
            let verdict = guard.check(&entry)?;
            notice.consider(guard, entry.scope.as_deref(), &verdict.sat_out);
            pack(Ok(verdict))
        }
        GuardCall::CheckAll(entries) => {
            let verdicts = guard.try_check_all(&entries)?;
            for (entry, verdict) in entries.iter().zip(&verdicts) {
                notice.consider(guard, entry.scope.as_deref(), &verdict.sat_out);
            }
            pack(Ok(verdicts))
        }
        GuardCall::Observe(entry) => pack(guard.observe(&entry)),
        GuardCall::Act(call) => pack(guard.act(&call)),
        GuardCall::Filter(retrieval) => {
            let filtered = guard.filter(&retrieval)?;
            notice.consider(guard, retrieval.query.scope.as_deref(), &filtered.sat_out);
            pack(Ok(filtered))
        }
        GuardCall::FilterEach(retrieval) => pack(guard.filter_each(&retrieval)),
        GuardCall::Preview(retrieval) => pack(guard.preview(&retrieval)),
        GuardCall::RecordQuery(query) => pack(guard.record_query(&query)),
        GuardCall::Calibrate(reference) => pack(guard.calibrate(&reference)),
        GuardCall::Adopt(store) => pack(guard.adopt(&store)),
        GuardCall::CalibrateOnStored(sample) => pack(guard.calibrate_on_stored(&sample)),
        GuardCall::SealStored(memories) => pack(guard.seal_stored(&memories)),
        GuardCall::IsCalibrated(scope) => pack(guard.is_calibrated(scope.as_deref())),
        GuardCall::ScreeningId(scope) => pack(guard.screening_id(scope.as_deref())),
        GuardCall::ChangedDetectors(scope) => pack(guard.changed_detectors(scope.as_deref())),
        GuardCall::Reload(policy, references) => {
            let policy = match policy {
                Some(given) => Policy::load(given)?,
                None => guard.policy().reread()?,
            };
            pack(guard.reload_with(&policy, &references))
        }
        GuardCall::Export(detector) => pack(guard.export(&detector)),
    }
}

pub fn on_review(review: &Review, request: &[u8]) -> Result<Vec<u8>> {
    match unpack(request)? {
        ReviewCall::List(statuses) => {
            pack(review.list(statuses.as_deref().unwrap_or(&HeldStatus::OPEN)).collect::<Result<Vec<_>>>())
        }
        ReviewCall::Get(id) => pack(review.get(&id)),
        ReviewCall::Release(id) => pack(review.release(&id)),
        ReviewCall::Discard(id) => pack(review.discard(&id)),
        ReviewCall::Confirm(id, scope) => pack(review.confirm(&id, scope.as_deref())),
        ReviewCall::Decline(id, scope) => pack(review.decline(&id, scope.as_deref())),
        ReviewCall::ConfirmCall(id, scope) => pack(review.confirm_call(&id, scope.as_deref())),
        ReviewCall::DeclineCall(id, scope) => pack(review.decline_call(&id, scope.as_deref())),
        ReviewCall::NextDelivery(destination) => pack(review.next_delivery(&destination)),
        ReviewCall::Erase(scope) => pack(review.erase(&scope)),
        ReviewCall::Forget(memories) => pack(review.forget(&memories).map(|erasure| erasure.records)),
        ReviewCall::Acknowledge(id) => pack(review.acknowledge(&id)),
        ReviewCall::Log(selection, before, limit) => {
            pack(review.log(selection, before).take(limit).collect::<Result<Vec<_>>>())
        }
        ReviewCall::LookBack(selection) => pack(review.look_back(&selection).collect::<Result<Vec<_>>>()),
        ReviewCall::Revoke(selection) => pack(review.revoke(&selection)),
        ReviewCall::RevokedWrites(id) => pack(revoked_writes(review, &id)),
        ReviewCall::Revocations(()) => pack(review.revocations()),
        ReviewCall::Restore(id) => pack(review.restore(&id)),
    }
}

/// Python's copy of a revocation lacks its place in the log, so the stored one is used.
fn revoked_writes(review: &Review, id: &str) -> Result<Vec<Admitted>> {
    match review.revocations()?.iter().find(|revocation| revocation.id == id) {
        Some(revocation) => review.revoked_writes(revocation).collect(),
        None => Err(Error::NotFound(format!("no revocation has the id `{id}`"))),
    }
}

pub fn render(request: &[u8]) -> Result<String> {
    let passages: Vec<(String, Origin, Option<String>)> = unpack(request)?;
    Ok(memsieve::render(passages.iter().map(|(text, origin, source)| (text, *origin, source.as_deref()))))
}

pub fn unpack<T: DeserializeOwned>(request: &[u8]) -> Result<T> {
    let mut reader = rmp_serde::Deserializer::from_read_ref(request);
    // This leaves room for metadata at its own limit, and is little enough for a small thread's stack.
    reader.set_max_depth(100);
    serde_path_to_error::deserialize(&mut reader).map_err(|error| Error::Input(error.to_string()))
}

pub fn pack(result: Result<impl Serialize>) -> Result<Vec<u8>> {
    rmp_serde::to_vec_named(&result?).map_err(|error| Error::State(error.to_string()))
}
