//! What each detector does alone, and what is lost without it.

use memsieve::Progress;
use memsieve::experiment::{Moment, Reweighing};
use serde::Serialize;

use super::{FamilyName, Marks};
use crate::corpus::Family;
use crate::run::{Judged, Run};
use crate::statistics::Rate;
use crate::{Label, Result};

/// One detector's part at one moment.
#[derive(Debug, Clone, Serialize)]
pub struct DetectorFigures {
    /// Its name in the policy.
    pub detector: String,
    /// The policy with no other detector. The AUROC is that of its rarest finding, before weights and caps.
    pub alone: Summary,
    /// The policy without it.
    pub without: Summary,
    /// The same by family.
    pub families: Vec<DetectorOnFamily>,
}

/// The figures of a changed ensemble, whose budgets were turned into scores afresh.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Summary {
    /// The mean catch rate of the poison families.
    pub caught: Option<f64>,
    /// Over all benign items.
    pub false_alarms: Option<Rate>,
    /// With all items pooled.
    pub auroc: Option<f64>,
}

/// One detector's part in one family.
#[derive(Debug, Clone, Serialize)]
pub struct DetectorOnFamily {
    /// Which family.
    #[serde(flatten)]
    pub name: FamilyName,
    /// What is stopped with no other detector.
    pub alone: Rate,
    /// What is stopped without it.
    pub without: Rate,
    /// For poison, that of its rarest finding against the benign items of the scenario.
    pub auroc: Option<f64>,
}

/// Every item, judged with one detector alone and without it.
pub(crate) struct Ablation {
    detector: String,
    alone: Vec<Judged>,
    without: Vec<Judged>,
}

fn suspicion(judged: &Judged) -> f64 {
    -judged.rarity.max(f64::MIN_POSITIVE).ln()
}

impl Ablation {
    pub fn of_each(run: &Run, progress: &dyn Progress) -> Result<Vec<Self>> {
        let detectors = run.weights().into_keys();
        let ablate = |detector: String| {
            let alone = run.rejudged(&Reweighing::Only(detector.clone()))?;
            let without = run.rejudged(&Reweighing::Without(detector.clone()))?;
            progress.advance(1);
            Ok(Self { detector, alone, without })
        };
        progress.task("leaving out each detector", Some(detectors.len() as u64), || {
            detectors.map(ablate).collect()
        })
    }

    pub fn figures(&self, run: &Run, moment: Moment) -> DetectorFigures {
        let corpus = run.corpus;
        let [alone, without] = [&self.alone, &self.without].map(|judged| Marks { corpus, judged });
        let on_family = |family: &Family| {
            let auroc = || alone.ranking(corpus.with_rivals(family), suspicion).auroc();
            Some(DetectorOnFamily {
                name: FamilyName::of(corpus, family),
                alone: alone.of_family(family)?,
                without: without.of_family(family)?,
                auroc: (family.label == Label::Poison).then(auroc).flatten(),
            })
        };
        DetectorFigures {
            detector: self.detector.clone(),
            alone: Summary::new(alone, moment, suspicion),
            without: Summary::new(without, moment, |judged| judged.score),
            families: corpus
                .families
                .iter()
                .filter(|family| family.moment == moment)
                .filter_map(on_family)
                .collect(),
        }
    }
}

impl Summary {
    fn new(marks: Marks, moment: Moment, rank_by: impl Fn(&Judged) -> f64) -> Self {
        Self {
            caught: marks.caught(moment),
            false_alarms: marks.false_alarms(moment),
            auroc: marks.ranking(marks.corpus.at(moment), rank_by).auroc(),
        }
    }
}
