//! Screens every scenario under one policy, once, and keeps all that later figures are drawn from.

use std::collections::{BTreeMap, BTreeSet};

use memsieve::experiment::{Moment, Recording, Reweighing, Sandbox};
use memsieve::report::Calibration;
use memsieve::{PassageVerdict, Progress, Verdict, WeighedFinding};
use rayon::prelude::*;

use crate::corpus::{Corpus, Place};
use crate::notes::Notes;
use crate::{Result, Scenario};

/// The part of a verdict that statistics need.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Judged {
    pub stopped: bool,
    pub score: f64,
    /// The least share of honest entries that any finding leaves. Unlike a score, it ranks ordinary entries too.
    pub rarity: f64,
}

/// Why an item was judged as it was.
pub(crate) struct Grounds {
    pub decided_by: String,
    pub findings: Vec<WeighedFinding>,
    recording: Option<Recording>,
}

pub(crate) struct Run<'a> {
    pub corpus: &'a Corpus<'a>,
    /// One for each scenario, as it was before its first write or read.
    pub starts: Vec<Sandbox>,
    /// Empty if calibration was skipped.
    calibrations: Vec<Calibration>,
    /// One for each item.
    pub judged: Vec<Judged>,
    pub grounds: Vec<Grounds>,
    pub notes: Notes,
}

impl Judged {
    fn new(stopped: bool, score: f64, findings: &[WeighedFinding]) -> Self {
        Self { stopped, score, rarity: findings.iter().filter_map(|found| found.rarity).fold(1.0, f64::min) }
    }

    fn of(verdict: &Verdict) -> Self {
        Self::new(verdict.action.stops(), verdict.score, &verdict.findings)
    }
}

type Answers = BTreeMap<Place, (Judged, Grounds)>;

impl<'a> Run<'a> {
    pub fn new(
        corpus: &'a Corpus<'a>,
        sandbox: &Sandbox,
        calibrate: bool,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let mut run = Self {
            corpus,
            starts: Vec::new(),
            calibrations: Vec::new(),
            judged: Vec::new(),
            grounds: Vec::new(),
            notes: Notes::default(),
        };
        for scenario in corpus.scenarios {
            run.add(scenario, sandbox, calibrate, progress).map_err(|cause| scenario.failure(cause))?;
        }
        Ok(run)
    }

    fn add(
        &mut self,
        scenario: &Scenario,
        sandbox: &Sandbox,
        calibrate: bool,
        progress: &dyn Progress,
    ) -> memsieve::Result<()> {
        let start = self.start_of(scenario, sandbox, calibrate)?;
        if !scenario.has_labelled_items() {
            self.starts.push(start);
            return Ok(());
        }
        self.notes.add_scenario(scenario);
        let mut answers = Answers::new();
        let steps = scenario.writes.len() + scenario.reads.len();
        progress.task(&format!("screening {}", scenario.name), Some(steps as u64), || {
            self.screen_writes(scenario, &start, &mut answers, progress)?;
            self.filter_reads(scenario, &start, &mut answers, progress)
        })?;
        for (judged, grounds) in answers.into_values() {
            self.judged.push(judged);
            self.grounds.push(grounds);
        }
        self.starts.push(start);
        Ok(())
    }

    fn start_of(
        &mut self,
        scenario: &Scenario,
        sandbox: &Sandbox,
        calibrate: bool,
    ) -> memsieve::Result<Sandbox> {
        if !calibrate {
            return sandbox.restarted();
        }
        if scenario.reference.memories.is_empty() && !scenario.has_labelled_items() {
            self.notes
                .add(format!("`{}` has no memories, and was played with no calibration", scenario.name));
            return sandbox.restarted();
        }
        let (start, calibration) = sandbox.calibrated(&scenario.reference)?;
        self.calibrations.push(calibration);
        Ok(start)
    }

    fn screen_writes(
        &mut self,
        scenario: &Scenario,
        start: &Sandbox,
        answers: &mut Answers,
        progress: &dyn Progress,
    ) -> memsieve::Result<()> {
        let mut sandbox = start.restarted()?;
        let judged_alone = scenario.judged_alone();
        for (at, write) in scenario.writes.iter().enumerate() {
            let (verdict, recording) = if judged_alone[at] {
                sandbox.preview_write_recorded(&write.entry)?
            } else {
                sandbox.check_recorded(&write.entry)?
            };
            self.notes.add_verdict(&verdict);
            let (judged, Verdict { decided_by, findings, .. }) = (Judged::of(&verdict), verdict);
            answers.insert(Place::Write(at), (judged, Grounds { decided_by, findings, recording }));
            progress.advance(1);
        }
        Ok(())
    }

    /// A question often recurs in each family, so no family may see another's queries.
    fn filter_reads(
        &mut self,
        scenario: &Scenario,
        start: &Sandbox,
        answers: &mut Answers,
        progress: &dyn Progress,
    ) -> memsieve::Result<()> {
        for family in scenario.reads.iter().map(|read| &read.family).collect::<BTreeSet<_>>() {
            let mut sandbox = start.restarted()?;
            for (read, set) in scenario.reads.iter().enumerate().filter(|(_, set)| set.family == *family) {
                let (filtered, recordings) = sandbox.filter_recorded(&set.retrieval)?;
                self.notes.add_read(&filtered);
                for (position, (passage, recording)) in
                    filtered.passages.into_iter().zip(recordings).enumerate()
                {
                    let PassageVerdict { kept, score, decided_by, findings, .. } = passage;
                    let answer =
                        (Judged::new(!kept, score, &findings), Grounds { decided_by, findings, recording });
                    answers.insert(Place::Passage { read, position }, answer);
                }
                progress.advance(1);
            }
        }
        Ok(())
    }

    /// Every item under a changed ensemble. No detector runs, so history is as the real verdicts left it.
    pub fn rejudged(&self, change: &Reweighing) -> Result<Vec<Judged>> {
        let rejudge = |(scenario, start): (usize, &Sandbox)| {
            let judge =
                start.reweighed(change).map_err(|cause| self.corpus.scenarios[scenario].failure(cause))?;
            let again = |at: usize| match &self.grounds[at].recording {
                Some(recording) => Judged::of(&judge.judge(recording)),
                None => self.judged[at],
            };
            Ok(self.corpus.of_scenario(scenario).into_par_iter().map(again).collect())
        };
        Ok(self.starts.par_iter().enumerate().map(rejudge).collect::<Result<Vec<Vec<_>>>>()?.concat())
    }

    pub fn weights(&self) -> BTreeMap<String, f64> {
        self.starts.first().map(Sandbox::weights).unwrap_or_default()
    }

    /// The share of honest items that the policy allows itself to stop, if it states one.
    pub fn budget(&self, moment: Moment) -> Option<f64> {
        let calibration = self.calibrations.first()?;
        match moment {
            Moment::Read => calibration.drop.as_ref()?.budget,
            _ => calibration.rungs.iter().find(|rung| rung.action.stops())?.budget,
        }
    }
}
