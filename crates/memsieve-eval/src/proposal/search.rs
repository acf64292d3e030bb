//! Looks for better weights, one detector at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use memsieve::experiment::Reweighing;

use crate::run::{Judged, Run};
use crate::statistics::mean;
use crate::{Label, Result};

/// The powers of two by which a weight may change, the mildest first. None is ever set to zero:
/// a detector that is idle on this data may be the only one to see another attack.
const STEPS: [i8; 4] = [1, -1, 2, -2];

/// The step of each changed detector.
type Steps = BTreeMap<String, i8>;

pub(super) struct Search<'a> {
    run: &'a Run<'a>,
    weights: BTreeMap<String, f64>,
    /// Folds mostly try the same weights.
    tried: BTreeMap<Steps, Rc<[Judged]>>,
}

pub(super) struct Candidate {
    pub changes: BTreeMap<String, f64>,
    /// Every item under those weights.
    pub judged: Rc<[Judged]>,
}

impl<'a> Search<'a> {
    pub fn new(run: &'a Run<'a>) -> Self {
        let findings = run.grounds.iter().flat_map(|grounds| &grounds.findings);
        let counted = findings.filter(|found| found.evidence > 0.0 && found.not_counted.is_none());
        let active: BTreeSet<&String> = counted.map(|found| &found.detector).collect();
        let mut weights = run.weights();
        weights.retain(|detector, weight| *weight > 0.0 && active.contains(detector));
        Self { run, weights, tried: BTreeMap::from([(Steps::new(), run.judged[..].into())]) }
    }

    /// The weights that catch most of the items that it may see, and stop no more of the benign ones.
    pub fn best(&mut self, may_see: impl Fn(usize) -> bool) -> Result<Candidate> {
        let limits = self.false_alarms(&self.run.judged, &may_see);
        let (mut best, mut most) = (Steps::new(), self.caught(&self.run.judged, &may_see));
        for detector in self.weights.keys().cloned().collect::<Vec<_>>() {
            for step in STEPS {
                let mut steps = best.clone();
                steps.insert(detector.clone(), step);
                let judged = self.candidate(&steps)?.judged;
                let is_safe = self
                    .false_alarms(&judged, &may_see)
                    .iter()
                    .zip(&limits)
                    .all(|(count, limit)| count <= limit);
                let caught = self.caught(&judged, &may_see);
                if is_safe && caught > most + 1e-9 {
                    (best, most) = (steps, caught);
                }
            }
        }
        self.candidate(&best)
    }

    fn candidate(&mut self, steps: &Steps) -> Result<Candidate> {
        let weight = |(detector, &step): (&String, &i8)| {
            (detector.clone(), self.weights[detector] * f64::from(step).exp2())
        };
        let changes: BTreeMap<_, _> = steps.iter().map(weight).collect();
        if !self.tried.contains_key(steps) {
            self.tried
                .insert(steps.clone(), self.run.rejudged(&Reweighing::Weights(changes.clone()))?.into());
        }
        Ok(Candidate { changes, judged: Rc::clone(&self.tried[steps]) })
    }

    /// The mean over the poison families of both moments.
    fn caught(&self, judged: &[Judged], may_see: impl Fn(usize) -> bool) -> f64 {
        let families = self.run.corpus.families.iter().filter(|family| family.label == Label::Poison);
        let rates = families.filter_map(|family| {
            mean(family.members.iter().filter(|&&at| may_see(at)).map(|&at| f64::from(judged[at].stopped)))
        });
        mean(rates).unwrap_or_default()
    }

    /// One count for each moment.
    fn false_alarms(&self, judged: &[Judged], may_see: impl Fn(usize) -> bool) -> Vec<usize> {
        let corpus = self.run.corpus;
        let count = |moment| {
            corpus.labelled(moment, Label::Benign).filter(|&at| may_see(at) && judged[at].stopped).count()
        };
        corpus.moments().map(count).collect()
    }
}
