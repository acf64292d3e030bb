//! The path of a write: limits, detectors, verdict, state.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use memsieve_plugin::{Entry, Finding, Moment};

use super::{Gate, limits};
use crate::engine::{Case, HOST, Profile};
use crate::history::{self, History};
use crate::policy::schema::OnError;
use crate::screening::{Calibrated, Screening, in_mode};
use crate::seal::PARTIAL;
use crate::state::Commit;
use crate::{Action, HeldStatus, Result, Verdict, WeighedFinding, digest};

/// So that the backlog of a failed detector drains without making one caller wait for all of it.
const RESCREENINGS_PER_WRITE: usize = 4;

/// Who waits for a verdict.
#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    /// The writer, who stores the entry if it is admitted.
    Write,
    /// Nobody: the entry was held because a detector failed, and stays in the queue either way.
    Rescreening,
}

impl Gate {
    pub fn check(&self, entry: &Entry) -> Result<Verdict> {
        let verdict = self.screen(limits::checked_entry(entry)?, Occasion::Write)?;
        // This write's verdict is already on record, so trouble with another entry must not lose it.
        if verdict.errors.is_empty()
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
            if !self.screen(held.entry, Occasion::Rescreening)?.errors.is_empty() {
                break;
            }
        }
        Ok(())
    }

    fn screen(&self, mut entry: Entry, occasion: Occasion) -> Result<Verdict> {
        let _span =
            tracing::info_span!("check", id = entry.id, scope = entry.scope, origin = entry.origin.name())
                .entered();
        let (state, keyring) = (&self.review.state, self.review.keyring()?);
        let screening = self.screening(entry.scope.as_deref())?;
        let claims = keyring.verify(&entry);
        if let Ok(claims) = &claims {
            // A memory that is recalled and stored again gains no trust.
            entry.origin = entry.origin.min(claims.origin);
        }
        let seal = claims.map_or_else(|status| status, |claims| claims.status(&screening.id, &entry.scope));
        let (keys, entry) = (Keys::of(&entry, &screening), Arc::new(entry));
        let retry_key = keys.retry.as_deref().filter(|_| occasion == Occasion::Write && !self.is_preview());
        if let Some(earlier) = retry_key.map(|key| state.earlier_verdict(key)).transpose()?.flatten() {
            tracing::debug!("a retry");
            return Ok(earlier);
        }

        let refusal = self.refuse_oversize(&entry);
        let is_screened = refusal.is_none();
        let mut verdict = refusal.unwrap_or_else(|| {
            let history = History::live(state, &screening.seeds, &entry, keys.write.as_deref());
            let surroundings = self.surroundings(history);
            self.judge_with(&screening, Case::write(&entry), |detectors| {
                Calibrated::inspect_all(detectors, &entry, Moment::Write, seal, &surroundings)
            })
        });
        if self.is_preview() {
            return Ok(verdict);
        }
        let has_passed = verdict.errors.is_empty() && !verdict.chosen_action().stops();
        let hold = self.hold_for(&verdict, &entry, occasion);
        if matches!(hold, None | Some(HeldStatus::Cleared)) {
            verdict.seal =
                Some(keyring.seal(&entry, verdict.action, if has_passed { &screening.id } else { PARTIAL }));
        }
        verdict.held = hold.map(|_| keys.held.clone());

        let at = Timestamp::now();
        let retention = SignedDuration::from_hours(24 * i64::from(self.policy.log.retention_days));
        let earlier = state.commit(&Commit {
            at,
            entry: &entry,
            verdict: &verdict,
            retry_key: retry_key.filter(|_| hold != Some(HeldStatus::Waiting)),
            recent: is_screened
                .then(|| history::stored_write(&entry, keys.write.as_deref(), &verdict, &self.models)),
            held_id: &keys.held,
            hold,
            only_if_waiting: occasion == Occasion::Rescreening,
            max_recent_writes: self.policy.history.recent_writes,
            forget_before: at.checked_sub(retention).unwrap_or(Timestamp::MIN),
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

    fn hold_for(&self, verdict: &Verdict, entry: &Entry, occasion: Occasion) -> Option<HeldStatus> {
        match occasion {
            Occasion::Write if verdict.is_admitted() => return None,
            // Monitor mode admits everything, which clears nothing.
            Occasion::Rescreening if !verdict.chosen_action().stops() => return Some(HeldStatus::Cleared),
            _ => {}
        }
        let profile = Profile::of(&self.policy, Case::write(entry));
        let harshest = verdict.errors.iter().map(|error| profile.on_error(&error.detector)).max();
        Some(if harshest == Some(OnError::Hold) { HeldStatus::Waiting } else { HeldStatus::Held })
    }

    fn refuse_oversize(&self, entry: &Entry) -> Option<Verdict> {
        let (bytes, limit) = (entry.text.len(), self.policy.limits.max_entry_bytes);
        if bytes <= limit {
            return None;
        }
        let reason = format!(
            "its {bytes} bytes are over the limit of {limit}; split it, or raise `limits.max_entry_bytes`"
        );
        let verdict = Verdict {
            id: entry.id.clone(),
            action: Action::Block,
            would_have: None,
            score: 0.0,
            decided_by: "the size limit".to_owned(),
            findings: vec![WeighedFinding::unweighed(HOST, Finding::new("too-large", bytes as f64, reason))],
            errors: Vec::new(),
            sat_out: Vec::new(),
            seal: None,
            held: None,
        };
        Some(in_mode(verdict, Profile::of(&self.policy, Case::write(entry)).mode))
    }
}

/// The names under which the state knows a write.
struct Keys {
    /// The same for a write and its retries. Without an id, nothing tells a retry from a twin.
    write: Option<String>,
    /// The same, with all else that a verdict depends on: under another policy or baseline, or with
    /// another source, context or seal, a write is judged afresh.
    retry: Option<String>,
    held: String,
}

impl Keys {
    fn of(entry: &Entry, screening: &Screening) -> Self {
        let write =
            entry.id.as_ref().map(|id| digest::of_value(&(&entry.scope, id, entry.origin, &entry.text)));
        Self {
            retry: write.as_ref().map(|write| {
                digest::of_value(&(write, &entry.source, &entry.seal, &entry.context, &screening.id))
            }),
            held: write.clone().unwrap_or_else(|| digest::of_value(entry))[..20].to_owned(),
            write,
        }
    }
}
