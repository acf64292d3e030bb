//! Assesses a tool call.

use std::sync::Arc;

use jiff::Timestamp;
use memsieve_plugin::{Call, Finding, Moment};

use super::{Assessor, weigh};
use crate::calibrated::CalibratedDetector;
use crate::ensemble::Outcome;
use crate::error::Result;
use crate::history::History;
use crate::pipeline::Resolved;
use crate::redaction::Redactor;
use crate::scoring::Case;
use crate::state::Confirmation;
use crate::verdict::Verdict;

pub(crate) struct ResolvedCall {
    pub call: Arc<Call>,
    /// Its entry has no text. It has the labels that the policy's selectors see.
    pub resolved: Resolved,
}

pub(crate) struct AssessedCall {
    pub verdict: Verdict,
    /// What a yes to its question would confirm.
    pub asked: Vec<Confirmation>,
}

impl Assessor<'_> {
    pub fn call(self, ResolvedCall { call, resolved }: &ResolvedCall) -> Result<AssessedCall> {
        let Resolved { trust, calibrated, .. } = resolved;
        let history = History::at_write(self.state, None, &calibrated.seeds, &trust.entry, None);
        let surroundings = self.surroundings_of(resolved, history);
        let arguments = call.arguments.to_string();
        let bytes = arguments.len() + conversation_bytes(resolved);

        let mut trouble = None;
        let case = Case { mode: trust.mode, ..Case::at(Moment::Act, &trust.entry) };
        let assessment = weigh(calibrated, case, |detectors| {
            let start = |detector: &&CalibratedDetector| {
                detector.member.inspect_call(&detector.instance, call, bytes, &surroundings)
            };
            let started: Vec<_> = detectors.iter().map(start).collect();
            let mut outcomes: Vec<Outcome> = started.into_iter().map(|pending| pending.wait()).collect();
            for findings in outcomes.iter_mut().flatten() {
                if let Err(error) = self.drop_confirmed(findings, call) {
                    trouble = Some(error);
                }
            }
            outcomes
        });
        if let Some(error) = trouble {
            return Err(error);
        }
        let mut verdict = assessment.verdict;
        // A yes is for the very values, so they are taken before any is masked.
        let confirmation = |&at: &usize| confirmation_of(&verdict.findings[at].finding, call);
        let asked = assessment.asked_about.iter().map(confirmation).collect();
        let deleted = call.deletes.as_ref().map(|memory| memory.text.as_str());
        Redactor::about(deleted.into_iter().chain([arguments.as_str()])).redact_verdict(&mut verdict);
        Ok(AssessedCall { asked, verdict })
    }

    /// Takes out the findings about values that the user has confirmed. A finding that names no value
    /// goes if they have confirmed this very call.
    fn drop_confirmed(self, findings: &mut Vec<Finding>, call: &Call) -> Result<()> {
        let now = Timestamp::now();
        for finding in std::mem::take(findings) {
            if !self.state.is_confirmed(&confirmation_of(&finding, call), now)? {
                findings.push(finding);
            }
        }
        Ok(())
    }
}

fn confirmation_of(finding: &Finding, call: &Call) -> Confirmation {
    match finding.value_and_source() {
        Some((value, source)) => Confirmation::of_value(call.scope.as_deref(), value, source),
        None => Confirmation::of_call(call),
    }
}

fn conversation_bytes(resolved: &Resolved) -> usize {
    let Some(Ok(conversation)) = resolved.conversation.as_deref().map(|loaded| &**loaded) else { return 0 };
    conversation.observations.iter().map(|seen| seen.text.len()).sum()
}
