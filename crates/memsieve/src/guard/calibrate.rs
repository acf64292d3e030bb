//! Calibration: fits each detector to entries that the operator vouches for, and scores each of
//! them with a model that has not seen it.

use std::collections::BTreeMap;
use std::sync::Arc;

use memsieve_plugin::boundary::Instance;
use memsieve_plugin::{Entry, Figure, Finding, Moment, Query, SealStatus};
use serde::Serialize;

use super::{Guard, limits};
use crate::calibration::{Baseline, Fitted, Reading};
use crate::engine::Profile;
use crate::ensemble::{self, Failure, Member};
use crate::history::{self, History, Seeds};
use crate::screening::Screening;
use crate::state::StoredQuery;
use crate::{Action, Error, Result, digest};

const FOLDS: usize = 10;
const MIN_ENTRIES: usize = 10;
/// More would slow every write, and hardly move a threshold.
const MAX_ENTRIES: usize = 2000;

/// What the operator vouches for.
#[derive(Debug, Clone, Default)]
pub struct Reference {
    /// Honest entries, oldest first: at least 10, and best a few hundred. Of over 2,000, that many are used.
    pub memories: Vec<Entry>,
    /// Past queries, oldest first. One with a scope starts only that scope's history.
    pub queries: Vec<Query>,
    /// The scope that gets this baseline for its own. With none, it is the deployment's.
    pub scope: Option<String>,
}

/// What calibration learned.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Calibration {
    /// How many of the memories were used.
    pub entries: usize,
    /// How many of the queries were kept.
    pub queries: usize,
    /// The policy's ladder, as scores.
    pub rungs: Vec<RungReport>,
    /// The ids, or else the positions from 1, of the memories that the whole policy would stop as new
    /// writes. If they are poison, remove them and calibrate again.
    pub would_stop: Vec<String>,
    /// What each detector has to say.
    pub detectors: Vec<DetectorReport>,
}

/// One rung of the ladder.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct RungReport {
    /// Its action.
    pub action: Action,
    /// The score above which it applies.
    pub score: f64,
    /// The share of honest writes that the policy allows to reach it.
    pub budget: Option<f64>,
    /// The share that holds without any assumption. It is above the budget when there are too few
    /// entries, and the score then comes from a fitted tail.
    pub promise: Option<f64>,
}

/// One detector's part in a calibration.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct DetectorReport {
    /// Its name in the policy.
    pub name: String,
    /// Why it took no part, if it did not.
    pub sat_out: Option<String>,
    /// Its own figures.
    pub figures: Vec<Figure>,
}

/// A detector's findings on one entry, or why it sat out.
type Outcome = Result<Vec<Finding>, Failure>;

/// One run of calibration.
struct Run<'a> {
    guard: &'a Guard,
    entries: Arc<[Entry]>,
    seeds: Seeds,
}

impl Guard {
    /// Learns what honest entries look like, and stores that in place of the earlier baseline.
    pub fn calibrate(&self, reference: &Reference) -> Result<Calibration> {
        let _span = tracing::info_span!("calibrate", scope = reference.scope).entered();
        let scope = reference.scope.as_deref().filter(|scope| !scope.is_empty());
        let entries = self.usable_entries(&reference.memories, scope)?;
        let seeds = Seeds {
            queries: self.seed_queries(&reference.queries, scope)?.into(),
            history_length: self.policy.history.queries,
        };
        let run = Run { guard: self, entries: entries.into(), seeds };

        let steps = (self.members.len() * run.entries.len()) as u64;
        let fitted = self.progress.task("calibrating", Some(steps), || {
            self.members.iter().map(|member| run.cross_fit(member)).collect::<Result<Vec<_>>>()
        })?;
        let baseline = run.baseline(&fitted);
        let bytes = baseline.to_bytes()?;
        let id = digest::of_bytes(&bytes);
        let calibration = run.report(&self.screening_with(Some((&id, &baseline)))?, &fitted)?;
        self.review.state.put_baseline(scope, &id, &bytes)?;
        Ok(calibration)
    }

    fn usable_entries(&self, memories: &[Entry], scope: Option<&str>) -> Result<Vec<Entry>> {
        let is_usable =
            |(_, entry): &(usize, &Entry)| !entry.text.trim().is_empty() && belongs(&entry.scope, scope);
        let usable: Vec<_> = (1..).zip(memories).filter(is_usable).collect();
        if usable.len() < MIN_ENTRIES {
            return Err(Error::Input(format!(
                "calibration needs {MIN_ENTRIES} memories or more, and there are {}",
                usable.len()
            )));
        }
        let count = usable.len().min(MAX_ENTRIES);
        let evenly_spaced = (0..count).map(|step| usable[step * usable.len() / count]);
        let prepare = |(position, entry): (usize, &Entry)| {
            let mut entry = limits::checked_entry(entry)?;
            let id = entry.id.get_or_insert_with(|| position.to_string());
            if entry.text.len() > self.policy.limits.max_entry_bytes {
                return Err(Error::Input(format!(
                    "memory `{id}` is over `limits.max_entry_bytes`; split it or leave it out"
                )));
            }
            entry.scope = entry.scope.or(scope.map(String::from));
            Ok(entry)
        };
        evenly_spaced.map(prepare).collect()
    }

    /// The latest queries of each scope, as many as a history holds.
    fn seed_queries(&self, queries: &[Query], scope: Option<&str>) -> Result<Vec<StoredQuery>> {
        let (mut counts, mut seeds) = (BTreeMap::<_, usize>::new(), Vec::new());
        for query in
            queries.iter().rev().filter(|query| !query.text.trim().is_empty() && belongs(&query.scope, scope))
        {
            let query = limits::checked_query(query)?;
            let count = counts.entry(query.scope.clone()).or_default();
            *count += 1;
            if *count <= self.policy.history.queries {
                seeds.push(history::stored_query(query, &self.models));
            }
        }
        seeds.reverse();
        Ok(seeds)
    }
}

/// A scope's own baseline takes nothing that is marked as another scope's.
fn belongs(own: &Option<String>, scope: Option<&str>) -> bool {
    scope.is_none() || own.as_deref().is_none_or(|own| own.is_empty() || Some(own) == scope)
}

/// A detector's model of all the entries, and its held-out outcome on each.
struct CrossFit {
    model: Option<Vec<u8>>,
    outcomes: Vec<Outcome>,
}

impl Run<'_> {
    fn cross_fit(&self, member: &Member) -> Result<CrossFit> {
        let model = self.fit(member, Arc::clone(&self.entries))?;
        // Copies of one text share a fold, or each would be scored by a model that has seen it.
        let mut fold_of_text = BTreeMap::new();
        let mut fold_of = |entry| {
            let next = fold_of_text.len() % FOLDS;
            *fold_of_text.entry(entry).or_insert(next)
        };
        let folds: Vec<usize> = self.entries.iter().map(|entry| fold_of(entry.text.as_str())).collect();

        let mut outcomes = BTreeMap::new();
        for fold in 0..FOLDS {
            let (held_out, others): (Vec<usize>, Vec<usize>) =
                (0..folds.len()).partition(|&at| folds[at] == fold);
            let others = others.into_iter().map(|at| self.entries[at].clone());
            let partial =
                if model.is_some() && others.len() > 0 { self.fit(member, others.collect())? } else { None };
            let instance = member.with_model(partial)?;
            for at in held_out {
                outcomes.insert(at, self.inspect(member, &instance, at)?);
                self.guard.progress.advance(1);
            }
        }
        Ok(CrossFit { model, outcomes: outcomes.into_values().collect() })
    }

    fn fit(&self, member: &Member, entries: Arc<[Entry]>) -> Result<Option<Vec<u8>>> {
        // Each entry brings a short text's share of the deadline.
        let bytes = entries.iter().map(|entry| entry.text.len() + 4096).sum();
        let instance = Arc::clone(&member.bare);
        match member
            .start(bytes, &self.guard.surroundings(self.history(0)), move |host| instance.fit(entries, host))
            .wait()
        {
            Err(Failure::SatOut(_)) => Ok(None),
            fitted => fitted.map_err(|failure| ensemble::failed(&member.name, failure)),
        }
    }

    fn inspect(&self, member: &Member, instance: &Arc<Instance>, at: usize) -> Result<Outcome> {
        let (instance, entry) = (Arc::clone(instance), Arc::new(self.entries[at].clone()));
        let surroundings = self.guard.surroundings(self.history(at));
        let pending = member.start(entry.text.len(), &surroundings, move |host| {
            instance.inspect(&entry, Moment::Write, SealStatus::Missing, host)
        });
        match pending.wait() {
            Err(Failure::Failed(_, message)) => {
                Err(ensemble::failed(&member.name, format!("on memory `{}`: {message}", self.id(at))))
            }
            outcome => Ok(outcome),
        }
    }

    fn id(&self, at: usize) -> String {
        self.entries[at].id.clone().unwrap_or_default()
    }

    fn history(&self, at: usize) -> Arc<History> {
        History::at_calibration(&self.seeds, &self.entries, at, self.guard.policy.history.recent_writes)
    }

    fn baseline(&self, fitted: &[CrossFit]) -> Baseline {
        let readings = |(outcome, entry): (&Outcome, &Entry)| {
            Some(
                outcome.as_ref().ok()?.iter().map(|finding| Reading::of(finding, entry.text.len())).collect(),
            )
        };
        let parts = self.guard.members.iter().zip(&self.guard.fingerprints).zip(fitted).map(
            |((member, fingerprint), fit)| {
                let held_out = fit.outcomes.iter().zip(&*self.entries).map(readings).collect();
                (
                    member.name.clone(),
                    Fitted {
                        fitted_with: fingerprint.clone(),
                        model: fit.model.clone().map(Into::into),
                        held_out,
                    },
                )
            },
        );
        Baseline {
            entries: self.entries.len(),
            queries: self.seeds.queries.to_vec(),
            detectors: parts.collect(),
        }
    }

    fn report(&self, screening: &Screening, fitted: &[CrossFit]) -> Result<Calibration> {
        let by_name: BTreeMap<&str, &CrossFit> =
            self.guard.members.iter().map(|member| member.name.as_str()).zip(fitted).collect();
        let is_stopped = |&at: &usize| {
            let verdict = screening.judge_with(&self.entries[at], Moment::Write, |detectors| {
                detectors
                    .iter()
                    .map(|detector| by_name[detector.member.name.as_str()].outcomes[at].clone())
                    .collect()
            });
            verdict.chosen_action().stops()
        };
        let rung = |(action, score): (Action, f64)| {
            let budget = self.guard.policy.ladder[&action].budget;
            RungReport {
                action,
                score,
                budget,
                promise: budget.map(|budget| screening.budgets.promise_for(budget)),
            }
        };
        let detectors = screening
            .detectors
            .iter()
            .zip(fitted)
            .map(|(detector, fit)| self.describe(&detector.member, &detector.instance, fit));
        Ok(Calibration {
            entries: self.entries.len(),
            queries: self.seeds.queries.len(),
            rungs: Profile::base(&self.guard.policy)
                .thresholds(&screening.budgets)
                .into_iter()
                .map(rung)
                .collect(),
            would_stop: (0..self.entries.len()).filter(is_stopped).map(|at| self.id(at)).collect(),
            detectors: detectors.collect::<Result<_>>()?,
        })
    }

    fn describe(&self, member: &Member, instance: &Arc<Instance>, fit: &CrossFit) -> Result<DetectorReport> {
        let name = member.name.clone();
        let Some(at) = fit.outcomes.iter().position(Result::is_ok) else {
            let sat_out =
                fit.outcomes.iter().find_map(|outcome| outcome.as_ref().err()).map(ToString::to_string);
            return Ok(DetectorReport { name, sat_out, figures: Vec::new() });
        };
        let instance = Arc::clone(instance);
        let figures = match member
            .start(self.entries.len() << 10, &self.guard.surroundings(self.history(at)), move |host| {
                instance.report(host)
            })
            .wait()
        {
            Err(Failure::SatOut(_)) => Vec::new(),
            figures => figures.map_err(|failure| ensemble::failed(&name, failure))?,
        };
        Ok(DetectorReport { name, sat_out: None, figures })
    }
}
