//! The path of a write: limits, detectors, verdict, state.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use memsieve_plugin::{Entry, Moment, SealStatus};

use super::batch::{self, HeadStart};
use super::{Gate, recall};
use crate::engine::{Case, Profile};
use crate::history::{self, History};
use crate::policy::schema::OnError;
use crate::screening::Screening;
use crate::seal::{Keyring, PARTIAL, RELEASED};
use crate::state::{Commit, StoredWrite};
use crate::{Action, HeldStatus, Result, Verdict, digest};

/// So that the backlog of a failed detector drains without making one caller wait for all of it.
const RESCREENINGS_PER_WRITE: usize = 4;

pub(super) const CONFIRMED_BEFORE: &str = "its earlier seal";

/// Who waits for a verdict.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Occasion<'a> {
    /// The writer, who stores the entry if it is admitted.
    Write,
    /// Nobody: the entry of this id was held because a detector failed, and stays in the queue either way.
    Rescreening(&'a str),
    /// The operator: the entry is already in the store.
    Adoption,
}

/// A write with what the state knows of it, before any detector has looked.
pub(super) struct Intake {
    /// With the origin that it is trusted as.
    pub entry: Arc<Entry>,
    pub screening: Arc<Screening>,
    pub seal: SealStatus,
    pub keys: Keys,
    /// The verdict of the write that this is a retry of.
    pub earlier: Option<Verdict>,
    pub ruling: Option<Verdict>,
    keyring: Arc<Keyring>,
    is_confirmed: bool,
    is_any_waiting: bool,
}

impl Gate {
    pub fn check(&self, entry: &Entry) -> Result<Verdict> {
        self.check_with(entry, None)
    }

    pub fn check_with(&self, entry: &Entry, head_start: Option<&mut HeadStart>) -> Result<Verdict> {
        let intake = self.take_in(self.checked_write(entry)?, Occasion::Write)?;
        let (is_any_waiting, verdict) =
            (intake.is_any_waiting, self.screen(intake, Occasion::Write, head_start)?);
        // This write's verdict is already on record, so trouble with another entry must not lose it.
        if is_any_waiting
            && verdict.errors.is_empty()
            && let Err(error) = self.rescreen_waiting(RESCREENINGS_PER_WRITE)
        {
            tracing::warn!("could not screen a waiting entry again: {error}");
        }
        Ok(verdict)
    }

    fn rescreen_waiting(&self, at_most: usize) -> Result<()> {
        // Another process's policy may lack the detector that failed, and so cannot clear the entry.
        let counted = self
            .members
            .iter()
            .filter(|member| !member.config.shadow && member.config.moments.contains(&Moment::Write));
        let detectors: Vec<&str> = counted.map(|member| member.name.as_str()).collect();
        for _ in 0..at_most {
            let Some(held) = self.review.state.claim_waiting(Timestamp::now(), &detectors)? else { break };
            let occasion = Occasion::Rescreening(&held.id);
            if !self.screen(self.take_in(held.entry, occasion)?, occasion, None)?.errors.is_empty() {
                break;
            }
        }
        Ok(())
    }

    pub(super) fn take_in(&self, mut entry: Entry, occasion: Occasion) -> Result<Intake> {
        let (state, recall_digest) =
            (&self.review.state, recall::digest_of(entry.scope.as_deref(), &entry.text));
        let glance = state.glance(&entry, &recall_digest, Timestamp::now())?;
        let keyring = self.keyring_at(glance.newest_key)?;
        let screening = self.screening_by_id(entry.scope.as_deref(), &glance.baseline)?;
        let keys = Keys::of(&entry, &screening, occasion);
        let retry = keys.retry.as_deref().filter(|_| !self.is_preview());
        let earlier = retry.map(|key| state.earlier_verdict(key)).transpose()?.flatten();

        let claims = keyring.verify(&entry);
        let standing =
            self.standing_of(&entry, claims.as_ref().ok(), glance.is_recalled.then_some(&recall_digest))?;
        let is_revoked = match &claims {
            Ok(claims) => claims.is_revoked(&state.revocations()?),
            Err(_) => false,
        };
        let ruling = self.ruling(&entry, is_revoked, glance.is_vouched);
        let seal = claims.map_or_else(|status| status, |claims| claims.status(&screening.id, &entry.scope));
        entry.origin = standing.origin;
        let (entry, is_confirmed) = (Arc::new(entry), standing.is_confirmed);
        Ok(Intake {
            entry,
            screening,
            seal,
            keys,
            earlier,
            ruling,
            keyring,
            is_confirmed,
            is_any_waiting: glance.is_any_waiting,
        })
    }

    fn screen(
        &self,
        intake: Intake,
        occasion: Occasion,
        head_start: Option<&mut HeadStart>,
    ) -> Result<Verdict> {
        let entry = &intake.entry;
        let _span =
            tracing::info_span!("check", id = entry.id, scope = entry.scope, origin = entry.origin.name())
                .entered();
        if let Some(earlier) = intake.earlier {
            tracing::debug!("a retry");
            return Ok(earlier);
        }
        let mut verdict = intake.ruling.clone().map_or_else(|| self.judge(&intake, head_start), Ok)?;
        if self.is_preview() {
            return Ok(verdict);
        }

        let Intake { entry, screening, keys, ruling, keyring, is_confirmed, .. } = intake;
        let hold = self.hold_for(&verdict, &entry, occasion);
        if matches!(hold, None | Some(HeldStatus::Cleared | HeldStatus::Approved)) {
            admit(&mut verdict, &entry, is_confirmed, &screening, &keyring);
        }
        let recent = ruling.is_none().then(|| {
            let is_distrusted = verdict.chosen_action().stops() || is_confirmed;
            history::stored_write(&entry, keys.write(), is_distrusted, verdict.score, &self.models)
        });
        self.record(&entry, verdict, hold, recent, &keys, &screening)
    }

    fn judge(&self, intake: &Intake, head_start: Option<&mut HeadStart>) -> Result<Verdict> {
        let (Intake { entry, screening, keys, .. }, state) = (intake, &self.review.state);
        let _turn = self.turn_if_long(entry.text.len());
        let is_scrutinised =
            state.has_block(entry, &keys.held, self.policy.scrutiny.since(Timestamp::now()))?;
        let surroundings = self.surroundings(History::live(state, &screening.seeds, entry, keys.write()));
        let mut head_start = head_start.filter(|ahead| ahead.fits(intake));
        let has_sample = self.members.iter().any(|member| member.config.sample.is_some());
        let lot = if has_sample { self.detector_key.lot(&entry.text) } else { 0.0 };
        Ok(self.judge_with(screening, Case { is_scrutinised, lot, ..Case::write(entry) }, |detectors| {
            batch::inspect(
                detectors,
                entry,
                Moment::Write,
                intake.seal,
                &surroundings,
                head_start.as_deref_mut(),
            )
        }))
    }

    /// Stores all that follows from a verdict. If a retry was quicker, its verdict stands.
    pub(super) fn record(
        &self,
        entry: &Entry,
        mut verdict: Verdict,
        hold: Option<HeldStatus>,
        recent: Option<StoredWrite>,
        keys: &Keys,
        screening: &Screening,
    ) -> Result<Verdict> {
        verdict.held = hold.map(|_| keys.held.clone());
        verdict.question.take_if(|_| hold != Some(HeldStatus::Challenged));
        let approved = verdict.seal.as_ref().filter(|_| hold == Some(HeldStatus::Approved));
        let approved = approved.map(|seal| entry.clone().seal(seal));
        let at = Timestamp::now();
        let earlier = self.review.state.commit(&Commit {
            at,
            entry: approved.as_ref().unwrap_or(entry),
            verdict: &verdict,
            retry_key: keys.retry.as_deref().filter(|_| hold != Some(HeldStatus::Waiting)),
            is_unusual: recent.as_ref().and_then(|_| screening.is_unusual(verdict.score)),
            recent,
            held_id: &keys.held,
            hold,
            screening: &screening.id,
            answer_by: at + SignedDuration::from_secs(self.policy.challenge.timeout_seconds.into()),
            only_if_waiting: keys.is_rescreening,
            max_recent_writes: self.policy.history.recent_writes,
            forget_before: self.policy.log.horizon(at),
        })?;
        let text = self.policy.log.trace_text.then_some(entry.text.as_str());
        tracing::info!(
            action = verdict.action.name(),
            score = verdict.score,
            held = verdict.held,
            text,
            "verdict"
        );
        Ok(earlier.unwrap_or(verdict))
    }

    pub(super) fn hold_for(
        &self,
        verdict: &Verdict,
        entry: &Entry,
        occasion: Occasion,
    ) -> Option<HeldStatus> {
        let profile = Profile::of(&self.policy, Case::write(entry));
        let harshest = verdict.errors.iter().map(|error| profile.on_error(&error.detector)).max();
        Some(match occasion {
            Occasion::Write | Occasion::Adoption if verdict.is_admitted() => return None,
            // Monitor mode admits everything, which clears nothing.
            Occasion::Rescreening(_) if !verdict.chosen_action().stops() => match entry.destination {
                Some(_) => HeldStatus::Approved,
                None => HeldStatus::Cleared,
            },
            _ if harshest == Some(OnError::Hold) => HeldStatus::Waiting,
            // On the other occasions there is no user to ask.
            Occasion::Write if verdict.action == Action::Challenge => HeldStatus::Challenged,
            _ => HeldStatus::Held,
        })
    }
}

/// Gives an admitted entry its seal. What a user once confirmed stays marked as that.
pub(super) fn admit(
    verdict: &mut Verdict,
    entry: &Entry,
    is_confirmed: bool,
    screening: &Screening,
    keyring: &Keyring,
) {
    let has_passed = verdict.errors.is_empty() && !verdict.chosen_action().stops();
    let passed = match has_passed {
        // The host admits an entry by itself only on a reviewer's word.
        true if verdict.is_of_host() => RELEASED,
        true => &screening.id,
        false => PARTIAL,
    };
    let is_confirmed = is_confirmed && passed != RELEASED;
    if is_confirmed && verdict.action == Action::Allow {
        (verdict.action, verdict.decided_by) = (Action::Watch, CONFIRMED_BEFORE.to_owned());
        verdict.reason = Some("it was first stored only because the user confirmed it".to_owned());
    }
    verdict.seal = Some(match is_confirmed {
        true => keyring.seal_confirmed(entry, passed),
        false => keyring.seal(entry, verdict.action, passed),
    });
}

/// The names under which the state knows a write.
pub(super) struct Keys {
    /// Its id in the held queue, which its retries share.
    held: String,
    /// Without an id, nothing tells a retry from a twin.
    has_id: bool,
    /// All that a verdict depends on: under another policy or baseline, or with another source,
    /// context or seal, a write is judged afresh. The vector is left out, since a hosted encoder
    /// gives slightly different numbers each time.
    retry: Option<String>,
    is_rescreening: bool,
}

impl Keys {
    pub fn of(entry: &Entry, screening: &Screening, occasion: Occasion) -> Self {
        let Entry { id, scope, origin, text, destination, source, seal, context, .. } = entry;
        let held = match occasion {
            Occasion::Rescreening(held) => held.to_owned(),
            _ if id.is_some() => digest::of_value(&(scope, id, origin, text, destination))[..20].to_owned(),
            _ => digest::of_value(entry)[..20].to_owned(),
        };
        Self {
            retry: (id.is_some() && occasion == Occasion::Write)
                .then(|| digest::of_value(&(&held, source, seal, context, &screening.id))[..24].to_owned()),
            held,
            has_id: id.is_some(),
            is_rescreening: matches!(occasion, Occasion::Rescreening(_)),
        }
    }

    /// The same for a write and its retries.
    pub fn write(&self) -> Option<&str> {
        self.has_id.then_some(&self.held)
    }
}
