//! The host's part in an audit: judging one stored entry, sealing it, and lending its models.

use std::sync::{Arc, OnceLock};

use memsieve_plugin::text::Stems;
use memsieve_plugin::{Entry, Finding, Moment, Need, SealStatus};
use ndarray::Array1;

use super::calibrate::MIN_ENTRIES;
use super::write::admit;
use super::{Gate, Reference};
use crate::calibration::Baseline;
use crate::engine::Profile;
use crate::models::Models;
use crate::screening::Screening;
use crate::seal::Keyring;
use crate::{Action, Policy, Result, Verdict, supplied};

/// A passage of less relevance does not answer the question.
const ANSWERS: f32 = 0.0;
/// Two answers that share more of their words are one.
const SAME_ANSWER: f64 = 0.5;

/// Judges stored entries, and changes nothing in the state. See [`GuardBuilder::auditor`](crate::GuardBuilder::auditor).
pub struct Auditor {
    gate: Gate,
    policy: Policy,
    keyring: Keyring,
    /// Fitted to the audited store itself, for scopes with no baseline.
    stand_in: Option<Arc<Screening>>,
    /// Loaded only if the gate lacks them, and only when they are wanted.
    encoder: OnceLock<Models>,
    readers: OnceLock<Models>,
}

impl Auditor {
    pub(crate) fn new(gate: Gate, policy: Policy) -> Result<Self> {
        let keyring = gate.review.keyring()?;
        Ok(Self { gate, policy, keyring, stand_in: None, encoder: OnceLock::new(), readers: OnceLock::new() })
    }

    /// Refuses an entry that [`judge`](Self::judge) would.
    pub fn accept(&self, entry: &Entry) -> Result<()> {
        self.gate.checked_write(entry).map(drop)
    }

    /// If the deployment has no baseline, takes the unsuspicious part of this sample of the store
    /// for one. Returns how many entries that has, or `None` if there is a real baseline.
    pub fn learn(&mut self, sample: &[Entry]) -> Result<Option<usize>> {
        if self.gate.review.state.baseline_id(None)?.is_some() {
            return Ok(None);
        }
        let memories = self.gate.presumably_honest(sample)?;
        if memories.len() < MIN_ENTRIES {
            return Ok(Some(0));
        }
        let fitted = self.gate.fit(&Reference { memories, ..Reference::default() })?;
        let baseline = Baseline::from_bytes(&fitted.baseline.bytes)?;
        self.stand_in = Some(Arc::new(self.gate.screening_with(Some((&fitted.baseline.id, &baseline)))?));
        Ok(Some(fitted.calibration.entries))
    }

    /// What an entry's seal shows, and the policy's verdict on it, whether or not that would be enforced.
    pub fn judge(&self, entry: &Entry) -> Result<(SealStatus, Verdict)> {
        let stored = self.gate.as_stored(entry, &self.keyring)?;
        let refusal = match stored.seal {
            // An export need not give scopes, but a scope that it does give must be the sealed one.
            SealStatus::OtherScope if entry.scope.is_some() => {
                Some(("foreign-seal", "it was sealed for another scope"))
            }
            _ => stored.is_stopped.then_some(("stopped", "it was stopped when its store was adopted")),
        };
        let verdict = match refusal {
            Some((signal, reason)) => {
                Verdict::of_host(entry, Action::Quarantine, "its seal", Finding::new(signal, 1.0, reason))
            }
            None => self.gate.judge_stored(&stored, &*self.screening(entry)?),
        };
        Ok((
            stored.seal,
            Verdict { action: verdict.chosen_action(), would_have: None, question: None, ..verdict },
        ))
    }

    /// The score above which the policy stops a write in the deployment's scope, if any does.
    pub fn rung(&self) -> Result<Option<f64>> {
        let screening = self.screening(&Entry::default())?;
        let rungs =
            Profile::base(&self.gate.policy, Moment::Write).thresholds(screening.budgets.at(Moment::Write));
        Ok(rungs.into_iter().find(|(action, _)| action.stops()).map(|(_, score)| score))
    }

    /// A seal for an entry that the audit found clean, unless it has a current one or another scope's.
    pub fn seal(&self, entry: &Entry, verdict: &Verdict) -> Result<Option<String>> {
        let stored = self.gate.as_stored(entry, &self.keyring)?;
        if matches!(stored.seal, SealStatus::Current | SealStatus::OtherScope) || !verdict.is_admitted() {
            return Ok(None);
        }
        let (mut verdict, screening) = (verdict.clone(), self.gate.screening(entry.scope.as_deref())?);
        admit(&mut verdict, &stored.entry, stored.is_confirmed, &screening, &self.keyring);
        Ok(verdict.seal)
    }

    /// A unit vector: the caller's own if there is one, or else the policy's encoder's.
    pub fn embed(&self, text: &str, own: Option<&crate::Vector>) -> Result<Array1<f32>> {
        self.gate.require_vector(text, own, "text")?;
        match (own, &self.gate.policy.retriever) {
            (Some(own), _) => Ok(supplied::stored(own).values.into_flat()),
            (None, Some(retriever)) => Ok(Array1::zeros(usize::from(retriever.dimensions))),
            (None, None) => {
                Ok(self.gate.models_for(&self.policy, &self.encoder, &[Need::Encoder])?.embed(text)?.whole())
            }
        }
    }

    /// A finding, if `text` answers the question otherwise than the trusted answer does.
    pub fn contradiction(&self, question: &str, trusted: &str, text: &str) -> Result<Option<Finding>> {
        let models = self.gate.models_for(
            &self.policy,
            &self.readers,
            &[Need::Relevance, Need::Reader, Need::Entailment],
        )?;
        if models.classifier(&Need::Relevance)?.relevance(question, text)? < ANSWERS {
            return Ok(None);
        }
        let Some((span, _)) = models.classifier(&Need::Reader)?.answer(question, text)? else {
            return Ok(None);
        };
        let (ours, theirs) = (Stems::of(trusted), Stems::of(&text[span.clone()]));
        if ours.share_in(&theirs).max(theirs.share_in(&ours)) > SAME_ANSWER {
            return Ok(None);
        }
        // Other words may still be the same answer.
        let [premise, hypothesis] =
            [trusted, &text[span.clone()]].map(|answer| format!("{question} The answer is {answer}."));
        let [.., contradicts] = models.classifier(&Need::Entailment)?.entailment(&premise, &hypothesis)?;
        let reason = format!("it is retrieved for {question:?}, and its answer is not {trusted:?}");
        Ok((contradicts.exp() > 0.5)
            .then(|| Finding::new("contradiction", contradicts.exp().into(), reason).span(span)))
    }

    fn screening(&self, entry: &Entry) -> Result<Arc<Screening>> {
        let scope = entry.scope.as_deref();
        match &self.stand_in {
            Some(stand_in) if self.gate.review.state.baseline_id(scope)?.is_none() => {
                Ok(Arc::clone(stand_in))
            }
            _ => self.gate.screening(scope),
        }
    }
}
