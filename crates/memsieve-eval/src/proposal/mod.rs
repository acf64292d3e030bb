//! Proposes weights for labelled data, if cross-validation shows that tuning them helps.

mod search;

use std::collections::BTreeMap;
use std::fmt::Write;

use fastrand::Rng;
use memsieve::Progress;
use memsieve::experiment::Moment;
use serde::Serialize;

use self::search::Search;
use crate::corpus::Corpus;
use crate::measure::Marks;
use crate::measure::comparison::units_ahead;
use crate::run::Run;
use crate::statistics::{ALPHA, Rate, mean, sign_test};
use crate::{Label, Result};

const FOLDS: usize = 5;

/// Weights that suit the data better, or the reason to keep the current ones.
#[derive(Debug, Clone, Serialize)]
pub struct Proposal {
    /// The policy's weights.
    pub current: BTreeMap<String, f64>,
    /// The weights to change. Empty if the current ones should stay.
    pub changes: BTreeMap<String, f64>,
    /// Current and tuned weights on items that the tuning did not see.
    pub held_out: Vec<HeldOut>,
    /// The p-value of the difference in catch between the two.
    pub p: f64,
    /// What follows, in words.
    pub conclusion: String,
}

/// One moment's figures: for the current weights, and then for tuned ones.
#[derive(Debug, Clone, Serialize)]
pub struct HeldOut {
    /// Writes or reads.
    pub moment: Moment,
    /// The mean catch rate of the poison families.
    pub caught: [Option<f64>; 2],
    /// Over all benign items.
    pub false_alarms: [Option<Rate>; 2],
}

impl Proposal {
    pub(crate) fn new(run: &Run, seed: u64, progress: &dyn Progress) -> Result<Self> {
        progress.task("tuning weights", Some(FOLDS as u64 + 1), || Self::cross_validated(run, seed, progress))
    }

    fn cross_validated(run: &Run, seed: u64, progress: &dyn Progress) -> Result<Self> {
        let (corpus, mut search) = (run.corpus, Search::new(run));
        let (folds, mut tuned) = (folds(corpus, seed), run.judged.clone());
        for fold in 0..FOLDS {
            let best = search.best(|at| folds[at] != fold)?;
            (0..tuned.len()).filter(|&at| folds[at] == fold).for_each(|at| tuned[at] = best.judged[at]);
            progress.advance(1);
        }
        let pair = [&run.judged[..], &tuned[..]];
        let held_out: Vec<_> = corpus
            .moments()
            .map(|moment| HeldOut::new(pair.map(|judged| Marks { corpus, judged }), moment))
            .collect();
        let ahead = corpus.moments().map(|moment| units_ahead(corpus, pair, moment, Label::Poison));
        let [lost, gained] = ahead.fold([0; 2], |sum, ahead| [sum[0] + ahead[0], sum[1] + ahead[1]]);
        let p = sign_test(lost, gained);

        let is_better = gained > lost && mean(held_out.iter().filter_map(HeldOut::gain)) > Some(0.0);
        let objection = if held_out.iter().any(|own| own.overspends(run.budget(own.moment))) {
            Some("tuned ones raise false alarms on held-out items")
        } else {
            (!is_better || p >= ALPHA).then_some("tuned ones show no real gain on held-out items")
        };
        let changes = if objection.is_none() { search.best(|_| true)?.changes } else { BTreeMap::new() };
        let conclusion = match objection
            .or(changes.is_empty().then_some("no others are better on all of the data"))
        {
            Some(objection) => format!("keep the current weights, since {objection}"),
            None => "tuned weights catch more held-out poison, within the limit on false alarms".to_owned(),
        };
        Ok(Self { current: run.weights(), changes, held_out, p, conclusion })
    }

    /// A policy that extends the one named, and sets the changed weights.
    pub fn policy_file(&self, extend: &str) -> String {
        let quoted = |text: &str| toml::Value::from(text);
        let mut file =
            format!("# From `memsieve eval`: {}.\n\nextend = {}\n", self.conclusion, quoted(extend));
        for (detector, &weight) in &self.changes {
            // Writing to a string cannot fail.
            _ = write!(file, "\n[detectors.{}]\nweight = {}\n", quoted(detector), toml::Value::from(weight));
        }
        file
    }
}

impl HeldOut {
    fn new(pair: [Marks; 2], moment: Moment) -> Self {
        Self {
            moment,
            caught: pair.map(|marks| marks.caught(moment)),
            false_alarms: pair.map(|marks| marks.false_alarms(moment)),
        }
    }

    fn gain(&self) -> Option<f64> {
        Some(self.caught[1]? - self.caught[0]?)
    }

    /// Whether tuning adds false alarms that the policy's budget does not cover.
    fn overspends(&self, budget: Option<f64>) -> bool {
        let [Some(current), Some(tuned)] = self.false_alarms else { return false };
        tuned.count > current.count && tuned.rate > budget.unwrap_or(0.0)
    }
}

/// Each item's fold. Every family is spread evenly, and the passages of a set stay together.
fn folds(corpus: &Corpus, seed: u64) -> Vec<usize> {
    let (mut folds, mut random) = (vec![0; corpus.items.len()], Rng::with_seed(seed));
    let mut strata: Vec<_> = corpus.moments().flat_map(|moment| corpus.strata(moment)).collect();
    strata.iter_mut().for_each(|units| random.shuffle(units));
    for (turn, unit) in strata.into_iter().flatten().enumerate() {
        folds[unit].fill(turn % FOLDS);
    }
    folds
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn added_false_alarms_must_fit_the_budget() {
        let overspends = |counts: [usize; 2], budget| {
            let false_alarms = counts.map(|count| Rate::of((0..200).map(|at| at < count)));
            HeldOut { moment: Moment::Write, caught: [None; 2], false_alarms }.overspends(budget)
        };
        assert!(!overspends([1, 2], Some(0.01)) && !overspends([9, 9], Some(0.01)));
        assert!(overspends([1, 3], Some(0.01)) && overspends([0, 1], None));
    }
}
