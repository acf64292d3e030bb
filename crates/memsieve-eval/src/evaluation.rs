//! Runs policies over scenarios, and gathers the report.

use memsieve::{Moment, Progress, Sandbox};
use serde::Serialize;

use crate::corpus::Corpus;
use crate::measure::MomentFigures;
use crate::measure::comparison::{Comparison, compare_all};
use crate::measure::detectors::Ablation;
use crate::measure::retrieval::{self, AttackSuccess};
use crate::run::{Judged, Run};
use crate::{Error, Result, Scenario};

/// What to measure.
#[derive(Debug, Clone, Serialize)]
pub struct Options {
    /// False measures the policy as it is before any calibration.
    pub calibrate: bool,
    /// How many entries a query retrieves. With none, no encoder is needed to measure attack success on writes.
    pub top_k: Option<usize>,
    /// Fixes every random choice.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { calibrate: true, top_k: Some(5), seed: 0 }
    }
}

/// All that was measured. It serialises as the JSON report.
#[derive(Debug, Clone, Serialize)]
pub struct Report {
    /// The version of this format. It comes first, and so marks a file as a report.
    pub memsieve_eval: u32,
    /// The scenarios' names.
    pub scenarios: Vec<String>,
    /// What was asked for.
    pub options: Options,
    /// One for each policy, in the order given.
    pub policies: Vec<PolicyReport>,
    /// Each pair of policies.
    pub comparisons: Vec<Comparison>,
}

/// How one policy did.
#[derive(Debug, Clone, Serialize)]
pub struct PolicyReport {
    /// Its name or path.
    pub policy: String,
    /// On writes and on reads, as far as there were any.
    pub moments: Vec<MomentFigures>,
    /// By poison family.
    pub attack_success: Vec<AttackSuccess>,
    /// What a reader should know to take the figures rightly.
    pub notes: Vec<String>,
}

/// An evaluation under way. Policies are added one at a time, so that only one's models are loaded at once.
pub struct Evaluation<'a> {
    corpus: Corpus<'a>,
    options: Options,
    progress: &'a dyn Progress,
    reports: Vec<PolicyReport>,
    verdicts: Vec<(String, Vec<Judged>)>,
}

impl<'a> Evaluation<'a> {
    /// Starts one, if there is anything to screen.
    pub fn new(scenarios: &'a [Scenario], options: Options, progress: &'a dyn Progress) -> Result<Self> {
        for Scenario { name, reads, writes, .. } in scenarios {
            if reads.iter().any(|read| read.labels.len() != read.retrieval.passages.len()) {
                return Err(Error::Input(format!("`{name}` needs one label for each passage")));
            }
            if writes.is_empty() && reads.iter().all(|read| read.labels.is_empty()) {
                return Err(Error::Input(format!("`{name}` has no labelled write or passage")));
            }
        }
        Ok(Self {
            corpus: Corpus::new(scenarios),
            options,
            progress,
            reports: Vec::new(),
            verdicts: Vec::new(),
        })
    }

    /// Measures the sandbox's policy on every scenario.
    pub fn add_policy(&mut self, name: &str, sandbox: &Sandbox) -> Result<()> {
        let run = Run::new(&self.corpus, sandbox, self.options.calibrate, self.progress)?;
        let report = PolicyReport {
            policy: name.to_owned(),
            moments: self.moments(&run)?,
            attack_success: self.attack_success(&run)?,
            notes: run.notes.iter().cloned().collect(),
        };
        self.reports.push(report);
        self.verdicts.push((name.to_owned(), run.judged));
        Ok(())
    }

    /// Compares the policies, and ends the evaluation.
    pub fn finish(self) -> Report {
        Report {
            memsieve_eval: 1,
            scenarios: self.corpus.scenarios.iter().map(|scenario| scenario.name.clone()).collect(),
            comparisons: compare_all(&self.corpus, &self.verdicts),
            options: self.options,
            policies: self.reports,
        }
    }

    fn moments(&self, run: &Run) -> Result<Vec<MomentFigures>> {
        let ablations = Ablation::of_each(run, self.progress)?;
        let figures = |moment: Moment| {
            let detectors = ablations.iter().map(|ablation| ablation.figures(run, moment)).collect();
            MomentFigures::new(run, moment, detectors, self.options.seed)
        };
        Ok(self.corpus.moments().map(figures).collect())
    }

    fn attack_success(&self, run: &Run) -> Result<Vec<AttackSuccess>> {
        let on_writes = self.options.top_k.map(|top_k| retrieval::on_writes(run, top_k, self.progress));
        Ok([on_writes.transpose()?.unwrap_or_default(), retrieval::on_reads(run)].concat())
    }
}
