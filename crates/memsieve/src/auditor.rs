//! The host's part in an audit: judging one stored entry, sealing it, and lending its encoder.

use std::sync::{Arc, OnceLock};

use memsieve_plugin::{Entry, Moment, Neighbourhood, Query, SealStatus, Vector};
use ndarray::Array1;
use serde::{Deserialize, Serialize};

use crate::calibrated::CalibratedPolicy;
use crate::calibration::{MIN_ENTRIES, Reference};
use crate::error::Result;
use crate::gate::{Gate, keeps_its_seal};
use crate::input;
use crate::models::Models;
use crate::pipeline::assess::Assessment;
use crate::pipeline::{Resolved, apply};
use crate::policy::Policy;
use crate::scoring::Profile;
use crate::vectors::StoredVector;
use crate::verdict::Verdict;

/// What an audit is to do besides judging each entry.
#[derive(Debug, Clone, Copy, Default)]
pub struct AuditPlan {
    /// Clean entries get a seal. This loads all of the policy's detectors, since a seal names them.
    pub is_to_seal: bool,
    /// Entries are compared with trusted answers. This loads three more models.
    pub has_trusted_answers: bool,
}

/// Judges stored entries. It holds and logs nothing. See [`GuardBuilder::auditor`](crate::GuardBuilder::auditor).
pub struct Auditor {
    gate: Gate,
    policy: Policy,
    plan: AuditPlan,
    /// This is fitted to the audited store itself, for the scopes that have no baseline.
    stand_in: Option<CalibratedPolicy>,
    /// This is for a policy whose detectors need no encoder.
    spare_encoder: OnceLock<Models>,
}

/// What an audit makes of one entry.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Audited {
    /// What its seal showed.
    pub seal: SealStatus,
    /// The policy's verdict, whether or not that would be enforced.
    pub verdict: Verdict,
    /// The position among the verdict's findings of the one that its reason is from.
    pub deciding_finding: Option<usize>,
    /// If the audit is to seal, the seal for an entry that is clean and lacks a current one.
    pub new_seal: Option<String>,
}

impl Auditor {
    pub(crate) fn new(gate: Gate, policy: Policy, plan: AuditPlan) -> Self {
        Self { gate, policy, plan, stand_in: None, spare_encoder: OnceLock::new() }
    }

    /// Refuses an entry that [`judge`](Self::judge) would.
    pub fn accept(&self, entry: &Entry) -> Result<()> {
        input::entry(&self.policy.schema, entry).map(drop)
    }

    /// If the deployment has no baseline, takes the unsuspicious part of this sample of the store
    /// for one. Returns how many entries that has, or `None` if there is a real baseline.
    pub fn learn(&mut self, sample: &[Entry]) -> Result<Option<usize>> {
        if self.gate.state.baseline_id(None)?.is_some() {
            return Ok(None);
        }
        let memories = self.gate.presumably_honest(sample)?;
        if memories.len() < MIN_ENTRIES {
            return Ok(Some(0));
        }
        let candidate = self.gate.calibrator().fit(&Reference { memories, ..Reference::default() })?;
        self.stand_in = Some(candidate.calibrated);
        Ok(Some(candidate.report.entries))
    }

    /// Judges an entry, given its place among the others of its scope.
    pub fn judge(&self, entry: &Entry, neighbourhood: Neighbourhood) -> Result<Audited> {
        let stored = self.gate.resolve_stored(entry)?;
        let stand_in = self.stand_in_for(stored.trust.entry.scope.as_deref())?;
        let calibrated = stand_in.unwrap_or(&stored.calibrated);
        let assessment =
            self.gate.assessor().stored(&stored.trust, calibrated, Some(Arc::new(neighbourhood)));

        let mut new_seal = None;
        if self.plan.is_to_seal && !assessment.verdict.chosen_action().stops() && !keeps_its_seal(&stored) {
            new_seal = match stand_in {
                // A seal names the screening in force, so the entry must also pass that one.
                Some(_) => seal_if_clean(
                    &stored,
                    &self.gate.assessor().stored(&stored.trust, &stored.calibrated, None),
                )?,
                None => seal_if_clean(&stored, &assessment)?,
            };
        }
        let Assessment { verdict, deciding_finding, .. } = assessment;
        Ok(Audited {
            seal: stored.trust.seal_status(&stored.calibrated.screening_id),
            verdict: Verdict { action: verdict.chosen_action(), would_have: None, question: None, ..verdict },
            deciding_finding,
            new_seal,
        })
    }

    /// The score above which the policy stops a write in the deployment's scope, if any does.
    pub fn rung(&self) -> Result<Option<f64>> {
        let in_force = self.gate.calibrated(None)?;
        let budgets = self.stand_in_for(None)?.unwrap_or(&in_force).budgets.at(Moment::Write);
        let rungs = Profile::base(&self.policy.schema, Moment::Write).thresholds(budgets);
        Ok(rungs.into_iter().find(|(action, _)| action.stops()).map(|(_, score)| score))
    }

    /// An entry's unit vector. A blank text has none, and neither has one past the size limit.
    pub fn embed_entry(&self, entry: &Entry) -> Result<Option<Array1<f32>>> {
        if entry.text.trim().is_empty() || entry.text.len() > self.policy.schema.limits.max_entry_bytes {
            return Ok(None);
        }
        self.embed(&entry.text, entry.vector.as_ref()).map(Some)
    }

    /// A query's unit vector.
    pub fn embed_query(&self, query: &Query) -> Result<Array1<f32>> {
        self.embed(&query.text, query.vector.as_ref())
    }

    /// The caller's own vector if there is one, or else that of the policy's encoder.
    fn embed(&self, text: &str, given: Option<&Vector>) -> Result<Array1<f32>> {
        let schema = &self.policy.schema;
        input::require_vector(schema, text, given, "text")?;
        if let Some(given) = given {
            return Ok(StoredVector::of_caller(given).values.into_flat());
        }
        if let Some(retriever) = &schema.retriever {
            return Ok(Array1::zeros(usize::from(retriever.dimensions)));
        }
        let models =
            self.gate.ensemble.with_encoder(&self.policy, &self.spare_encoder, &*self.gate.progress)?;
        Ok(models.embed(text)?.whole())
    }

    fn stand_in_for(&self, scope: Option<&str>) -> Result<Option<&CalibratedPolicy>> {
        match &self.stand_in {
            Some(stand_in) if self.gate.state.baseline_id(scope)?.is_none() => Ok(Some(stand_in)),
            _ => Ok(None),
        }
    }
}

fn seal_if_clean(stored: &Resolved, assessment: &Assessment) -> Result<Option<String>> {
    if assessment.verdict.chosen_action().stops() {
        return Ok(None);
    }
    apply::seal_for_stored(stored, assessment).map(Some)
}
