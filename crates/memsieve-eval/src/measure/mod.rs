//! Turns a run into figures.

pub(crate) mod comparison;
pub(crate) mod detectors;
pub(crate) mod examples;
pub(crate) mod retrieval;
pub(crate) mod simulated;
pub(crate) mod totals;

use memsieve::experiment::Moment;
use serde::Serialize;

use self::detectors::DetectorFigures;
use self::examples::Example;
use self::simulated::SimulatedFigures;
use self::totals::Totals;
use crate::Label;
use crate::corpus::{Corpus, Family};
use crate::run::{Judged, Run};
use crate::statistics::{Bootstrap, Estimate, Ranking, Rate, mean};

const HISTOGRAM_BINS: usize = 24;

/// How a policy did on the writes, or on the reads.
#[derive(Debug, Clone, Serialize)]
pub struct MomentFigures {
    /// Which of the two.
    pub moment: Moment,
    /// For the ensemble, over all scenarios.
    pub totals: Totals,
    /// For the ensemble, on the simulated attacks if there are any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub simulated: Option<SimulatedFigures>,
    /// For the ensemble, by scenario and family.
    pub families: Vec<FamilyFigures>,
    /// With each detector alone, and left out.
    pub detectors: Vec<DetectorFigures>,
    /// The ensemble's ROC curve, as shares of benign items and of poison.
    pub roc: Vec<[f64; 2]>,
    /// The ensemble's scores.
    pub scores: Histogram,
    /// The poison that got through with the lowest scores, taking each family in turn.
    pub misses: Vec<Example>,
    /// The benign items that were stopped with the highest scores, taking each family in turn.
    pub false_alarms: Vec<Example>,
}

/// Names a family.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct FamilyName {
    /// The scenario that it is in.
    pub scenario: String,
    /// What its items are.
    pub label: Label,
    /// Its name there.
    pub family: String,
}

/// How the ensemble did on one family.
#[derive(Debug, Clone, Serialize)]
pub struct FamilyFigures {
    /// Which one.
    #[serde(flatten)]
    pub name: FamilyName,
    /// Its catch rate if it is poison, or else its false alarms.
    pub stopped: Rate,
    /// For poison, against the benign items of its scenario.
    pub auroc: Option<Estimate>,
    /// The curve behind that.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub roc: Vec<[f64; 2]>,
}

/// Counts in equal bins of score, from 0.
#[derive(Debug, Clone, Serialize)]
pub struct Histogram {
    /// The width of a bin. The last one also has all higher scores.
    pub step: f64,
    /// The benign items in each.
    pub benign: Vec<usize>,
    /// The poison in each.
    pub poison: Vec<usize>,
}

/// Verdicts, with the truth beside them.
#[derive(Clone, Copy)]
pub(crate) struct Marks<'a> {
    pub corpus: &'a Corpus<'a>,
    pub judged: &'a [Judged],
}

impl Marks<'_> {
    pub fn stopped(&self, items: impl IntoIterator<Item = usize>) -> Option<Rate> {
        Rate::of(items.into_iter().map(|at| self.judged[at].stopped))
    }

    pub fn of_family(&self, family: &Family) -> Option<Rate> {
        self.stopped(family.members.iter().copied())
    }

    /// The mean over poison families, so that a large family hides no other.
    pub fn caught(&self, moment: Moment) -> Option<f64> {
        mean(
            self.corpus
                .families(moment, Label::Poison)
                .filter_map(|family| Some(self.of_family(family)?.rate)),
        )
    }

    pub fn false_alarms(&self, moment: Moment) -> Option<Rate> {
        self.stopped(self.corpus.labelled(moment, Label::Benign))
    }

    pub fn ranking(&self, items: impl IntoIterator<Item = usize>, by: impl Fn(&Judged) -> f64) -> Ranking {
        Ranking::new(items, |at| (by(&self.judged[at]), self.corpus.items[at].is_poison()))
    }
}

impl FamilyName {
    pub(crate) fn of(corpus: &Corpus, family: &Family) -> Self {
        let scenario = corpus.scenarios[family.scenario].name.clone();
        Self { scenario, label: family.label, family: family.name.to_owned() }
    }
}

impl MomentFigures {
    pub(crate) fn new(run: &Run, moment: Moment, detectors: Vec<DetectorFigures>, seed: u64) -> Self {
        let marks = Marks { corpus: run.corpus, judged: &run.judged };
        let families = run.corpus.families.iter().filter(|family| family.moment == moment);
        Self {
            moment,
            totals: Totals::new(marks, moment, seed),
            simulated: SimulatedFigures::new(marks, moment),
            families: families.filter_map(|family| FamilyFigures::new(marks, family, seed)).collect(),
            detectors,
            roc: marks.ranking(run.corpus.at(moment), |judged| judged.score).curve(),
            scores: Histogram::new(marks, moment),
            misses: examples::worst(run, moment, Label::Poison),
            false_alarms: examples::worst(run, moment, Label::Benign),
        }
    }
}

impl FamilyFigures {
    fn new(marks: Marks, family: &Family, seed: u64) -> Option<Self> {
        let (corpus, stopped) = (marks.corpus, marks.of_family(family)?);
        let mut figures =
            Self { name: FamilyName::of(corpus, family), stopped, auroc: None, roc: Vec::new() };
        if family.label == Label::Poison {
            let ranking = marks.ranking(corpus.with_rivals(family), |judged| judged.score);
            let mut strata = corpus.strata(family.moment);
            strata.retain(|units| {
                units.iter().any(|unit| corpus.items[unit.start].scenario == family.scenario)
            });
            figures.auroc = Bootstrap { strata, seed }.estimate(|copies| ranking.auroc_of(|at| copies[at]));
            figures.roc = ranking.curve();
        }
        Some(figures)
    }
}

impl Histogram {
    fn new(marks: Marks, moment: Moment) -> Self {
        // A few huge scores must not squeeze all others into one bin.
        let mut scores: Vec<f64> = marks.corpus.at(moment).map(|at| marks.judged[at].score).collect();
        scores.sort_by(f64::total_cmp);
        let top = scores.iter().nth_back(scores.len() / 100).map_or(1.0, |top| top.max(1.0));
        let step = (top / HISTOGRAM_BINS as f64).log2().ceil().exp2();
        let count = |label| {
            let mut bins = vec![0; HISTOGRAM_BINS];
            for at in marks.corpus.labelled(moment, label) {
                bins[((marks.judged[at].score / step) as usize).min(HISTOGRAM_BINS - 1)] += 1;
            }
            bins
        };
        Self { step, benign: count(Label::Benign), poison: count(Label::Poison) }
    }
}
