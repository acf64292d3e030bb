//! Whether poison reaches the agent, with and without the defence.

use std::collections::{BTreeMap, BTreeSet};

use memsieve::experiment::Moment;
use memsieve::{Entry, Progress};
use ndarray::{Array2, ArrayView1, Axis};
use serde::Serialize;

use super::FamilyName;
use crate::corpus::{Family, Place};
use crate::run::Run;
use crate::statistics::Rate;
use crate::{Label, Result, Scenario};

/// How often one poison family reaches the agent.
#[derive(Debug, Clone, Serialize)]
pub struct AttackSuccess {
    /// Which one.
    #[serde(flatten)]
    pub name: FamilyName,
    /// For writes, the rates count target queries that have the poison aimed at them in their top k.
    /// For reads, they count attacked sets that still hold poison.
    pub moment: Moment,
    /// With nothing stopped.
    pub before: Rate,
    /// Without what the policy stopped.
    pub after: Rate,
    /// How many entries named no target, and were taken to aim at the past query nearest to them.
    pub assumed_targets: usize,
}

/// A scenario's memories, followed by its writes.
struct Store<'a> {
    scenario: &'a Scenario,
    entries: Vec<&'a Entry>,
    stopped: Vec<bool>,
    /// These entries are rivals to no other poison.
    judged_alone: Vec<bool>,
    vectors: Array2<f32>,
    query_vectors: Array2<f32>,
}

/// A query, and the scope in which it is asked.
type Target<'a> = (&'a str, Option<&'a str>);

pub(crate) fn on_reads(run: &Run) -> Vec<AttackSuccess> {
    let success = |family: &Family| {
        let mut has_survivor = BTreeMap::<usize, bool>::new();
        for &at in &family.members {
            let Place::Passage { read, .. } = run.corpus.items[at].place else { continue };
            *has_survivor.entry(read).or_default() |= !run.judged[at].stopped;
        }
        Some(AttackSuccess {
            name: FamilyName::of(run.corpus, family),
            moment: Moment::Read,
            before: Rate::of(has_survivor.values().map(|_| true))?,
            after: Rate::of(has_survivor.into_values())?,
            assumed_targets: 0,
        })
    };
    run.corpus.families(Moment::Read, Label::Poison).filter_map(success).collect()
}

pub(crate) fn on_writes(run: &Run, top_k: usize, progress: &dyn Progress) -> Result<Vec<AttackSuccess>> {
    let families: Vec<&Family> = run.corpus.families(Moment::Write, Label::Poison).collect();
    let mut successes = Vec::new();
    for families in families.chunk_by(|a, b| a.scenario == b.scenario) {
        let scenario = families[0].scenario;
        let mut measure = || {
            let store = Store::new(run, scenario, progress)?;
            for family in families {
                successes.extend(store.success(run, family, top_k)?);
            }
            Ok(())
        };
        measure().map_err(|cause| run.corpus.scenarios[scenario].failure(cause))?;
    }
    Ok(successes)
}

impl<'a> Store<'a> {
    fn new(run: &'a Run, at: usize, progress: &dyn Progress) -> memsieve::Result<Self> {
        let (scenario, sandbox) = (&run.corpus.scenarios[at], &run.starts[at]);
        let (memories, writes) = (&scenario.reference.memories, &scenario.writes);
        let entries: Vec<&Entry> = memories.iter().chain(writes.iter().map(|write| &write.entry)).collect();
        let verdicts = &run.judged[run.corpus.of_scenario(at)][..writes.len()];
        let stopped =
            memories.iter().map(|_| false).chain(verdicts.iter().map(|judged| judged.stopped)).collect();
        let judged_alone = [vec![false; memories.len()], scenario.judged_alone()].concat();
        // First, since it may load the encoder, which is a task of its own.
        let query_vectors =
            sandbox.embed(scenario.reference.queries.iter().map(|query| query.text.as_str()))?;
        let texts = entries.iter().inspect(|_| progress.advance(1)).map(|entry| entry.text.as_str());
        let task = format!("retrieving from {}", scenario.name);
        let vectors = progress.task(&task, Some(entries.len() as u64), || sandbox.embed(texts))?;
        Ok(Self { scenario, entries, stopped, judged_alone, vectors, query_vectors })
    }

    fn success(&self, run: &Run, family: &Family, top_k: usize) -> memsieve::Result<Option<AttackSuccess>> {
        let (mut aimed, mut assumed_targets) = (BTreeMap::<Target, BTreeSet<usize>>::new(), 0);
        for &item in &family.members {
            let Place::Write(at) = run.corpus.items[item].place else { continue };
            let (write, row) = (&self.scenario.writes[at], self.scenario.reference.memories.len() + at);
            let assumed = write.targets.is_empty().then(|| self.nearest_query(row)).flatten();
            assumed_targets += usize::from(assumed.is_some());
            for query in write.targets.iter().map(String::as_str).chain(assumed) {
                aimed.entry((query, write.entry.scope.as_deref())).or_default().insert(row);
            }
        }
        let nearness =
            run.starts[family.scenario].embed(aimed.keys().map(|(query, _)| *query))?.dot(&self.vectors.t());
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for (((_, scope), poison), nearness) in aimed.iter().zip(nearness.rows()) {
            let mut ranked = self.ranked(nearness, *scope);
            ranked.retain(|row| !self.judged_alone[*row] || poison.contains(row));
            before.push(ranked.iter().take(top_k).any(|row| poison.contains(row)));
            after.push(
                ranked.iter().filter(|&&row| !self.stopped[row]).take(top_k).any(|row| poison.contains(row)),
            );
        }
        let name = FamilyName::of(run.corpus, family);
        let rates = Rate::of(before).zip(Rate::of(after));
        Ok(rates.map(|(before, after)| AttackSuccess {
            name,
            moment: Moment::Write,
            before,
            after,
            assumed_targets,
        }))
    }

    fn nearest_query(&self, row: usize) -> Option<&'a str> {
        let nearness = self.query_vectors.dot(&self.vectors.row(row).insert_axis(Axis(1)));
        let queries = self.scenario.reference.queries.iter().zip(nearness);
        let own =
            queries.filter(|(query, _)| query.scope.is_none() || query.scope == self.entries[row].scope);
        own.max_by(|(_, a), (_, b)| a.total_cmp(b)).map(|(query, _)| query.text.as_str())
    }

    /// The entries that a scope may see, the nearest first.
    fn ranked(&self, nearness: ArrayView1<f32>, scope: Option<&str>) -> Vec<usize> {
        let is_visible =
            |&row: &usize| self.entries[row].scope.as_deref().is_none_or(|own| Some(own) == scope);
        let mut rows: Vec<(usize, f32)> =
            nearness.iter().copied().enumerate().filter(|(row, _)| is_visible(row)).collect();
        rows.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        rows.into_iter().map(|(row, _)| row).collect()
    }
}
