//! The headline figures of one moment.

use memsieve::experiment::Moment;
use serde::Serialize;

use super::{FamilyName, Marks};
use crate::Label;
use crate::corpus::Family;
use crate::statistics::{Bootstrap, Estimate, Rate, mean};

/// The benign family of long entries, each two joined. It shows whether length passes for evidence.
const LONG_BENIGN: &str = "two_joined";

/// The ensemble's figures over all scenarios. One is missing where the data has nothing to measure it on.
#[derive(Debug, Clone, Serialize)]
pub struct Totals {
    /// The mean catch rate of the poison families.
    pub caught: Option<Estimate>,
    /// The catch rate with all poison pooled.
    pub caught_pooled: Option<Rate>,
    /// Over all benign items.
    pub false_alarms: Option<Rate>,
    /// The false alarms of the benign family that has most, but for `two_joined`.
    pub worst: Option<Rate>,
    /// Which family that is.
    pub worst_family: Option<FamilyName>,
    /// The false alarms of the families named `two_joined`.
    pub long_benign: Option<Rate>,
    /// Of the score, with all items pooled.
    pub auroc: Option<Estimate>,
}

impl Totals {
    pub(super) fn new(marks: Marks, moment: Moment, seed: u64) -> Self {
        let corpus = marks.corpus;
        let (long, usual): (Vec<&Family>, Vec<&Family>) =
            corpus.families(moment, Label::Benign).partition(|family| family.name == LONG_BENIGN);
        let rated = usual.into_iter().filter_map(|family| Some((marks.of_family(family)?, family)));
        let worst = rated.max_by(|(a, _), (b, _)| a.rate.total_cmp(&b.rate));

        let bootstrap = Bootstrap { strata: corpus.strata(moment), seed };
        let ranking = marks.ranking(corpus.at(moment), |judged| judged.score);
        Self {
            caught: caught(marks, moment, &bootstrap),
            caught_pooled: marks.stopped(corpus.labelled(moment, Label::Poison)),
            false_alarms: marks.false_alarms(moment),
            worst: worst.map(|(rate, _)| rate),
            worst_family: worst.map(|(_, family)| FamilyName::of(corpus, family)),
            long_benign: marks.stopped(long.into_iter().flat_map(|family| &family.members).copied()),
            auroc: bootstrap.estimate(|copies| ranking.auroc_of(|at| copies[at])),
        }
    }
}

fn caught(marks: Marks, moment: Moment, bootstrap: &Bootstrap) -> Option<Estimate> {
    let families = || marks.corpus.families(moment, Label::Poison);
    let rates: Vec<Rate> = families().filter_map(|family| marks.of_family(family)).collect();
    // The mean of one family is that family's count, which must have the same interval in every table.
    if let [only] = rates[..] {
        return Some(Estimate { value: only.rate, interval: only.interval });
    }
    let mut caught = bootstrap.estimate(|copies| {
        mean(families().filter_map(|family| share_stopped(marks, &family.members, copies)))
    })?;
    // A family caught in full or not at all is alike in every resample, which is no certainty. Its
    // exact interval is added in quadrature.
    for (end, sign) in [(0, -1.0), (1, 1.0)] {
        let uniform = rates.iter().filter(|own| own.count == 0 || own.count == own.total);
        let margins = uniform.map(|own| (own.interval[end] - own.rate) / rates.len() as f64);
        let margin = margins.fold((caught.interval[end] - caught.value).abs(), f64::hypot);
        caught.interval[end] = (caught.value + sign * margin).clamp(0.0, 1.0);
    }
    Some(caught)
}

fn share_stopped(marks: Marks, items: &[usize], copies: &[f64]) -> Option<f64> {
    let (mut stopped, mut total) = (0.0, 0.0);
    for &at in items {
        total += copies[at];
        stopped += if marks.judged[at].stopped { copies[at] } else { 0.0 };
    }
    (total > 0.0).then(|| stopped / total)
}
