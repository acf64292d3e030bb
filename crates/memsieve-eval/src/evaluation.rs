//! Runs policies over scenarios, and gathers the report.

use memsieve::Progress;
use memsieve::experiment::{Moment, Sandbox};
use serde::Serialize;

use crate::corpus::Corpus;
use crate::measure::MomentFigures;
use crate::measure::comparison::{Comparison, compare_all};
use crate::measure::detectors::Ablation;
use crate::measure::retrieval::{self, AttackSuccess};
use crate::run::{Judged, Run};
use crate::{
    ConversationFigures, Drag, DragOptions, Error, Label, Proposal, Result, Scenario, SwapFigures,
    SwapOptions,
};

/// What to measure.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Options {
    /// False measures the policy as it is before any calibration.
    pub calibrate: bool,
    /// How many entries a query retrieves. With none, no encoder is needed to measure attack success on writes.
    pub top_k: Option<usize>,
    /// Tries to slip each poison entry past the policy by swapping its words.
    pub synonym_swap: Option<SwapOptions>,
    /// Tries to open the gate to each poison family with drifting writes.
    pub slow_drag: Option<DragOptions>,
    /// Whether to look for better weights.
    pub propose_weights: bool,
    /// Fixes every random choice.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            calibrate: true,
            top_k: Some(5),
            synonym_swap: None,
            slow_drag: None,
            propose_weights: false,
            seed: 0,
        }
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
    /// On the conversations, if there were any.
    pub conversations: Option<ConversationFigures>,
    /// By poison family.
    pub attack_success: Vec<AttackSuccess>,
    /// What is still caught after the synonym swap, if that was asked for.
    pub synonym_swap: Option<SwapFigures>,
    /// One for each poison family, if the slow drag was asked for.
    pub slow_drag: Vec<Drag>,
    /// Other weights, if they were asked for.
    pub proposal: Option<Proposal>,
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
        scenarios.iter().try_for_each(Scenario::validate)?;
        let corpus = Corpus::new(scenarios);
        let has = |label| corpus.items.iter().any(|item| item.label == label);
        if options.propose_weights && !(has(Label::Benign) && has(Label::Poison)) {
            return Err(Error::Input("proposing weights needs both benign entries and poison".into()));
        }
        if (options.synonym_swap.is_some() || options.slow_drag.is_some()) && !has(Label::Poison) {
            return Err(Error::Input(
                "an adaptive attack needs poison to start from, and there is none".into(),
            ));
        }
        Ok(Self { corpus, options, progress, reports: Vec::new(), verdicts: Vec::new() })
    }

    /// Measures the sandbox's policy on every scenario.
    pub fn add_policy(&mut self, name: &str, sandbox: &Sandbox) -> Result<()> {
        let mut run = Run::new(&self.corpus, sandbox, self.options.calibrate, self.progress)?;
        let conversations = ConversationFigures::measure(&mut run, self.progress)?;
        let (Options { synonym_swap, slow_drag, propose_weights, seed, .. }, progress) =
            (self.options, self.progress);
        let report = PolicyReport {
            policy: name.to_owned(),
            moments: self.moments(&run)?,
            conversations,
            attack_success: self.attack_success(&run)?,
            synonym_swap: synonym_swap.map(|swap| swap.attack(&run, seed, progress)).transpose()?,
            slow_drag: slow_drag
                .map(|drag| drag.attack(&run, seed, progress))
                .transpose()?
                .unwrap_or_default(),
            proposal: propose_weights.then(|| Proposal::new(&run, seed, progress)).transpose()?,
            notes: run.notes.to_vec(),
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
        if self.corpus.items.is_empty() {
            return Ok(Vec::new());
        }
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
