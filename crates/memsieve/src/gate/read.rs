//! The path of a read: seals, then the detectors on each passage and on the set as a whole.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use memsieve_plugin::{Entry, Moment, PassageFinding, Retrieval, SealStatus};

use super::Gate;
use crate::engine::Case;
use crate::ensemble::{Failure, Outcome, Pending, Surroundings};
use crate::history::History;
use crate::policy::schema::Mode;
use crate::screening::{Calibrated, Screening};
use crate::seal::{Keyring, PARTIAL};
use crate::state::{Revocation, Standing};
use crate::{Filtered, PassageVerdict, Result, Verdict};

/// How the passages of a read are looked at.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum View {
    /// As the answer to a user's search: together too, and the query joins the history.
    AsASet,
    OneByOne,
}

/// A passage once its seal has been checked.
struct Passage {
    /// With the origin and source that its seal vouches for.
    entry: Arc<Entry>,
    seal: SealStatus,
    /// Whether it once passed a screening in full.
    has_passed: bool,
    is_confirmed: bool,
    /// Why it is dropped without being shown to any detector.
    refusal: Option<String>,
}

/// The passages that the detectors see, and what they have said of the set so far.
struct Set<'a> {
    retrieval: Arc<Retrieval>,
    screening: &'a Screening,
    gate: &'a Gate,
    view: View,
    /// Filled on demand, since a costly detector may never be wanted.
    findings: RefCell<BTreeMap<String, Result<Vec<PassageFinding>, Failure>>>,
}

impl Gate {
    pub fn filter(&self, retrieval: &Retrieval) -> Result<Filtered> {
        self.read(retrieval, View::AsASet)
    }

    pub fn read(&self, retrieval: &Retrieval, view: View) -> Result<Filtered> {
        let retrieval = self.checked_read(retrieval)?;
        if view == View::AsASet {
            self.checked_search(&retrieval.query)?;
        }
        let _span =
            tracing::info_span!("filter", scope = retrieval.query.scope, passages = retrieval.passages.len())
                .entered();
        let screening = self.screening(retrieval.query.scope.as_deref())?;
        let keyring = self.review.keyring()?;
        let revocations = self.review.revocations()?;
        let passages =
            retrieval.passages.iter().map(|entry| self.check_seal(entry, &retrieval, &keyring, &revocations));
        let passages = passages.collect::<Result<Vec<_>>>()?;

        let shown = Arc::new(without_refused(&retrieval, &passages));
        let _turn = self.turn_if_long(shown.passages.iter().map(|passage| passage.text.len()).sum());
        let set =
            Set { gate: self, view, retrieval: shown, screening: &screening, findings: RefCell::default() };
        let (mut filtered, mut position) = (Filtered::default(), 0);
        for passage in &passages {
            match &passage.refusal {
                Some(reason) => filtered.passages.push(self.refuse(passage, reason)),
                None => {
                    add(&mut filtered, set.judge(passage, position), passage.seal);
                    position += 1;
                }
            }
        }
        let kept = filtered.keep(&passages).into_iter().map(|Passage { entry, is_confirmed, .. }| {
            (entry.text.as_str(), Standing { origin: entry.origin, is_confirmed: *is_confirmed })
        });
        self.note_recalls(retrieval.query.scope.as_deref(), kept)?;
        if view == View::AsASet {
            self.record_query(&retrieval.query)?;
        }
        tracing::info!(
            dropped = filtered.passages.iter().filter(|passage| !passage.kept).count(),
            "filtered"
        );
        Ok(filtered)
    }

    fn check_seal(
        &self,
        given: &Entry,
        retrieval: &Retrieval,
        keyring: &Keyring,
        revocations: &[Revocation],
    ) -> Result<Passage> {
        let may_see = |scope: &Option<String>| {
            *scope == retrieval.query.scope
                || retrieval.scopes.iter().any(|other| other == scope.as_deref().unwrap_or_default())
        };
        let mut entry = given.clone();
        let claims = keyring.verify(given);
        let (is_confirmed, is_stopped) =
            claims.as_ref().map_or((false, false), |claims| (claims.is_confirmed, claims.is_stopped));
        let sealed_at = claims.as_ref().ok().map(|claims| claims.time);
        let (seal, has_passed) = match claims {
            Err(status) => (status, false),
            Ok(claims)
                if !may_see(&claims.scope) || (given.scope.is_some() && given.scope != claims.scope) =>
            {
                (SealStatus::OtherScope, false)
            }
            Ok(claims) => {
                // A shared scope may have a baseline of its own, and its seals name that one.
                let status = claims.status(&self.screening(claims.scope.as_deref())?.id, &claims.scope);
                (entry.origin, entry.source, entry.scope) = (claims.origin, claims.source, claims.scope);
                (status, claims.screening != PARTIAL)
            }
        };
        let limit = self.policy.limits.max_entry_bytes;
        let refusal = match seal {
            SealStatus::Broken => Some(crate::seal::BROKEN.to_owned()),
            SealStatus::OtherScope => Some("it was sealed for another scope".to_owned()),
            _ if entry.scope.is_some() && !may_see(&entry.scope) => {
                Some("it belongs to a scope that this read may not see".to_owned())
            }
            _ if let Some(revoked) =
                revocations.iter().find(|one| one.covers(&entry.scope, &entry.source, sealed_at)) =>
            {
                Some(format!("it is under the revocation {}", revoked.id))
            }
            _ if is_stopped => {
                Some("it was stopped when its store was adopted, and is not released".to_owned())
            }
            SealStatus::Current => None,
            _ => (entry.text.len() > limit).then(|| format!("it is over the limit of {limit} bytes")),
        };
        entry.scope = entry.scope.or_else(|| retrieval.query.scope.clone());
        Ok(Passage { entry: Arc::new(entry), seal, has_passed, is_confirmed, refusal })
    }

    fn refuse(&self, passage: &Passage, reason: &str) -> PassageVerdict {
        // The passage's own word on its scope or source must not pick the mode.
        let is_monitored = self.policy.mode == Mode::Monitor;
        let (id, decided_by) = (passage.entry.id.clone(), reason.to_owned());
        PassageVerdict {
            id,
            kept: is_monitored,
            would_drop: is_monitored,
            seal: passage.seal,
            score: 0.0,
            reason: Some(reason.to_owned()),
            decided_by,
            findings: Vec::new(),
        }
    }
}

fn without_refused(retrieval: &Retrieval, passages: &[Passage]) -> Retrieval {
    let shown: Vec<usize> = (0..passages.len()).filter(|&at| passages[at].refusal.is_none()).collect();
    let mut subset = retrieval.select(&shown);
    // Detectors get the origin and source that a seal vouches for, not those that were given.
    subset.passages = shown.iter().map(|&at| Entry::clone(&passages[at].entry)).collect();
    subset
}

fn add(filtered: &mut Filtered, verdict: Verdict, seal: SealStatus) {
    fn extend_new<T: PartialEq>(all: &mut Vec<T>, more: Vec<T>) {
        let new: Vec<T> = more.into_iter().filter(|item| !all.contains(item)).collect();
        all.extend(new);
    }
    let (kept, would_drop) = (verdict.is_admitted(), verdict.would_have.is_some_and(crate::Action::stops));
    let Verdict { id, score, decided_by, reason, findings, errors, sat_out, .. } = verdict;
    let reason = reason.filter(|_| would_drop || !kept);
    filtered.passages.push(PassageVerdict {
        id,
        kept,
        would_drop,
        seal,
        score,
        decided_by,
        reason,
        findings,
    });
    extend_new(&mut filtered.errors, errors);
    extend_new(&mut filtered.sat_out, sat_out);
}

impl Set<'_> {
    fn judge(&self, passage: &Passage, position: usize) -> Verdict {
        let case = Case { has_passed: passage.has_passed, ..Case::at(Moment::Read, &passage.entry) };
        self.gate.judge_with(self.screening, case, |detectors| {
            if self.view == View::AsASet {
                self.inspect_set(detectors);
            }
            // A seal speaks only for the detectors that ran on the write.
            let is_spared = |detector: &Calibrated| {
                passage.seal == SealStatus::Current && detector.member.config.moments.contains(&Moment::Write)
            };
            let surroundings = self.surroundings(Some(case));
            let start = |detector: &&Calibrated| {
                (!is_spared(detector)).then(|| {
                    detector.member.inspect(
                        &detector.instance,
                        &passage.entry,
                        Moment::Read,
                        passage.seal,
                        &surroundings,
                    )
                })
            };
            let pending: Vec<_> = detectors.iter().map(start).collect();
            let alone = pending.into_iter().map(|pending| pending.map_or(Ok(Vec::new()), Pending::wait));
            let findings = self.findings.borrow();
            detectors
                .iter()
                .zip(alone)
                .map(|(detector, alone)| match findings.get(&detector.member.name) {
                    Some(in_set) => joined(alone, in_set, position),
                    None => alone,
                })
                .collect()
        })
    }

    fn surroundings(&self, passage: Option<Case<'_>>) -> Surroundings {
        self.gate.surroundings(History::at_read(
            Some(&self.gate.review.state),
            &self.screening.seeds,
            &self.retrieval,
            passage,
        ))
    }

    fn inspect_set(&self, detectors: &[&Calibrated]) {
        let (mut findings, surroundings) = (self.findings.borrow_mut(), self.surroundings(None));
        let start = |detector: &&Calibrated| {
            (
                detector.member.name.clone(),
                detector.member.inspect_retrieval(&detector.instance, &self.retrieval, &surroundings),
            )
        };
        let pending: Vec<_> = detectors
            .iter()
            .filter(|detector| !findings.contains_key(&detector.member.name))
            .map(start)
            .collect();
        findings.extend(pending.into_iter().map(|(name, pending)| (name, pending.wait())));
    }
}

/// One detector's word on a passage, from looking at it alone and at its set.
pub(super) fn joined(
    alone: Outcome,
    in_set: &Result<Vec<PassageFinding>, Failure>,
    position: usize,
) -> Outcome {
    let own = |all: &Vec<PassageFinding>| {
        all.iter()
            .filter(|found| found.passage == position)
            .map(|found| found.finding.clone())
            .collect::<Vec<_>>()
    };
    match (alone, in_set.as_ref().map(own).map_err(Clone::clone)) {
        (Ok(alone), Ok(in_set)) => Ok([alone, in_set].concat()),
        (Err(failure @ Failure::Failed(..)), _) | (_, Err(failure @ Failure::Failed(..))) => Err(failure),
        (Ok(findings), Err(_)) | (Err(_), Ok(findings)) if !findings.is_empty() => Ok(findings),
        (Err(sat_out), _) | (_, Err(sat_out)) => Err(sat_out),
    }
}
