//! Assesses the passages of a read: each on its own, and all of them as a set.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use memsieve_plugin::{Entry, Moment, PassageFinding, Retrieval, SealStatus};

use super::entry::Inspection;
use super::remembered::{Found, Slot};
use super::{Assessor, Judge, rulings};
use crate::calibrated::{CalibratedDetector, CalibratedPolicy};
use crate::ensemble::{Failure, Outcome, Pending, Surroundings};
use crate::filtered::{Filtered, PassageVerdict};
use crate::history::{History, OnePassage, SharedConversation};
use crate::pipeline::resolve::Trust;
use crate::redaction::Redactor;
use crate::scoring::Case;
use crate::verdict::Verdict;

/// How the passages of a read are looked at.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum View {
    /// They answer a user's search. So they are also compared with each other, and the query joins the history.
    AsASet,
    OneByOne,
}

pub(crate) struct Passage {
    pub trust: Trust,
    /// What is in force for its own scope, which its seal must name. A shared scope may have its own baseline.
    pub of_own_scope: Arc<CalibratedPolicy>,
}

impl Passage {
    fn seal_status(&self) -> SealStatus {
        self.trust.seal_status(&self.of_own_scope.screening_id)
    }
}

/// One detector's findings on all passages of a set, or why it has none.
type SetOutcome = Result<Vec<PassageFinding>, Failure>;

impl Assessor<'_> {
    /// `calibrated` is for the query's scope, and `passages` has one item for each of the retrieval's.
    pub fn retrieval(
        self,
        retrieval: &Retrieval,
        passages: &[Passage],
        calibrated: &CalibratedPolicy,
        view: View,
        conversation: Option<SharedConversation>,
        judge: &mut impl Judge,
    ) -> Filtered {
        let shown = Arc::new(without_refused(retrieval, passages));
        let mut set =
            Set { assessor: self, shown, calibrated, view, conversation, outcomes: BTreeMap::new() };
        // A finding on one passage may quote another, or the query. Most reads of sealed passages have none.
        let texts = retrieval.passages.iter().map(|passage| passage.text.as_str());
        let redactor = LazyCell::new(|| Redactor::about(texts.chain([retrieval.query.text.as_str()])));
        let mut filtered = Filtered::default();
        let mut position_in_set = 0;
        for passage in passages {
            let trust = &passage.trust;
            let verdict = match &trust.ruling {
                Some(ruling) => Verdict {
                    decided_by: rulings::reason(ruling),
                    findings: Vec::new(),
                    ..rulings::assessment(trust, ruling).verdict
                },
                None => {
                    let case = Case {
                        mode: trust.mode,
                        has_passed: trust.has_passed(),
                        is_answered: trust.is_answered,
                        ..Case::at(Moment::Read, &trust.entry)
                    };
                    let mut assessment = judge.judge(calibrated, case, &mut |detectors| {
                        set.inspect(passage, position_in_set, detectors)
                    });
                    position_in_set += 1;
                    if assessment.verdict.has_words_of_a_detector() {
                        redactor.redact_verdict(&mut assessment.verdict);
                    }
                    assessment.verdict
                }
            };
            add(&mut filtered, verdict, passage);
        }
        filtered
    }
}

/// What the detectors see of a retrieval. Its passages have the labels that they are trusted as.
fn without_refused(retrieval: &Retrieval, passages: &[Passage]) -> Retrieval {
    let positions: Vec<usize> =
        (0..passages.len()).filter(|&at| passages[at].trust.ruling.is_none()).collect();
    let mut shown = retrieval.select(&positions);
    shown.passages = positions.iter().map(|&at| Entry::clone(&passages[at].trust.entry)).collect();
    shown
}

fn add(filtered: &mut Filtered, verdict: Verdict, passage: &Passage) {
    let kept = verdict.is_admitted();
    let is_stopped_by_policy = verdict.chosen_action().stops();
    let Verdict { id, source, score, decided_by, reason, findings, errors, sat_out, .. } = verdict;
    filtered.passages.push(PassageVerdict {
        id,
        kept,
        would_drop: kept && is_stopped_by_policy,
        origin: passage.trust.origin_of_memory(),
        source,
        seal: passage.seal_status(),
        score,
        decided_by,
        reason: if is_stopped_by_policy { reason } else { None },
        findings,
    });
    extend_with_new(&mut filtered.errors, errors);
    extend_with_new(&mut filtered.sat_out, sat_out);
}

fn extend_with_new<T: PartialEq>(all: &mut Vec<T>, more: Vec<T>) {
    for item in more {
        if !all.contains(&item) {
            all.push(item);
        }
    }
}

/// The passages that the detectors see, and what they have said of the set so far.
struct Set<'a> {
    assessor: Assessor<'a>,
    shown: Arc<Retrieval>,
    calibrated: &'a CalibratedPolicy,
    view: View,
    conversation: Option<SharedConversation>,
    /// The key is a detector's position. It is filled on demand, since a costly detector may never be wanted.
    outcomes: BTreeMap<usize, SetOutcome>,
}

impl Set<'_> {
    fn inspect(
        &mut self,
        passage: &Passage,
        position: usize,
        detectors: &[&CalibratedDetector],
    ) -> Vec<Outcome> {
        if self.view == View::AsASet {
            self.inspect_together(detectors);
        }
        let alone = self.inspect_alone(passage, detectors);
        let join = |(detector, alone): (&&CalibratedDetector, Outcome)| match self
            .outcomes
            .get(&detector.position)
        {
            Some(in_set) => joined(alone, in_set, position),
            None => alone,
        };
        detectors.iter().zip(alone).map(join).collect()
    }

    fn inspect_together(&mut self, detectors: &[&CalibratedDetector]) {
        let unheard: Vec<_> =
            detectors.iter().filter(|detector| !self.outcomes.contains_key(&detector.position)).collect();
        if unheard.is_empty() {
            return;
        }
        let surroundings = self.surroundings(None);
        let mut calls = Vec::new();
        for CalibratedDetector { member, instance, position, .. } in unheard {
            calls.push((*position, member.inspect_retrieval(instance, &self.shown, &surroundings)));
        }
        for (position, call) in calls {
            self.outcomes.insert(position, call.wait());
        }
    }

    /// A detector that the passage's seal speaks for is not run, and finds nothing.
    fn inspect_alone(&self, passage: &Passage, detectors: &[&CalibratedDetector]) -> Vec<Outcome> {
        let Passage { trust, of_own_scope } = passage;
        let one = OnePassage { entry: Arc::clone(&trust.entry), has_passed: trust.has_passed() };
        let mut inspection = Inspection {
            entry: &trust.entry,
            moment: Moment::Read,
            seal: passage.seal_status(),
            surroundings: self.surroundings(Some(one)),
        };
        let is_stale = trust.has_passed() && inspection.seal == SealStatus::Earlier;
        let slot =
            is_stale.then(|| self.assessor.remembered.slot(&self.calibrated.screening_id, &trust.entry));
        let remembered = slot.as_ref().map(Slot::found).unwrap_or_default();

        let mut calls = Vec::new();
        for detector in detectors {
            // Each call gets a flag of its own.
            inspection.surroundings.was_consulted = Arc::default();
            let call = if trust.is_spared(detector, &of_own_scope.screening_id) {
                Pending::needless(Vec::new())
            } else if let Some(findings) = remembered.get(&detector.position) {
                Pending::needless(findings.clone())
            } else {
                inspection.start(detector)
            };
            calls.push((detector, call, Arc::clone(&inspection.surroundings.was_consulted)));
        }

        let mut outcomes = Vec::new();
        let mut lasting = Found::new();
        for (detector, call, was_consulted) in calls {
            let outcome = call.wait();
            let is_new = is_stale && !remembered.contains_key(&detector.position);
            let can_change =
                was_consulted.load(Ordering::SeqCst) || detector.member.needs_more_than_an_entry();
            if is_new
                && !can_change
                && let Ok(findings) = &outcome
            {
                lasting.insert(detector.position, findings.clone());
            }
            outcomes.push(outcome);
        }
        if let Some(slot) = slot {
            slot.add(lasting);
        }
        outcomes
    }

    fn surroundings(&self, passage: Option<OnePassage>) -> Surroundings {
        let history =
            History::at_read(Some(self.assessor.state), &self.calibrated.seeds, &self.shown, passage);
        Surroundings {
            conversation: self.conversation.clone(),
            ..self.assessor.ensemble.surroundings(history)
        }
    }
}

/// One detector's outcome on a passage, from looking at it alone and at its set.
pub(crate) fn joined(alone: Outcome, in_set: &SetOutcome, position: usize) -> Outcome {
    let in_set: Outcome = match in_set {
        Ok(all) => {
            let on_passage = all.iter().filter(|found| found.passage == position);
            Ok(on_passage.map(|found| found.finding.clone()).collect())
        }
        Err(failure) => Err(failure.clone()),
    };
    match (alone, in_set) {
        (Ok(alone), Ok(in_set)) => Ok([alone, in_set].concat()),
        (Err(failure @ Failure::Failed(..)), _) | (_, Err(failure @ Failure::Failed(..))) => Err(failure),
        (Ok(findings), Err(_)) | (Err(_), Ok(findings)) if !findings.is_empty() => Ok(findings),
        (Err(sat_out), _) | (_, Err(sat_out)) => Err(sat_out),
    }
}
