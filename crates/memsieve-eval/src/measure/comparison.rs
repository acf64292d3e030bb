//! Whether two policies really differ, judged on the same items.

use memsieve::experiment::Moment;
use serde::Serialize;

use crate::Label;
use crate::corpus::Corpus;
use crate::run::Judged;
use crate::statistics::{ALPHA, Rate, sign_test};

/// A paired test of two policies on the poison, or on the benign items, of one moment.
#[derive(Debug, Clone, Serialize)]
pub struct Comparison {
    /// Their names.
    pub policies: [String; 2],
    /// Writes or reads.
    pub moment: Moment,
    /// Poison compares catch; benign, false alarms.
    pub label: Label,
    /// What each stopped, with all families pooled.
    pub stopped: [Rate; 2],
    /// For each, the writes or retrieved sets in which it stopped more than the other.
    pub ahead: [usize; 2],
    /// From the exact sign test on those, which for writes is McNemar's.
    pub p: f64,
    /// The same times the number of comparisons in the report (Bonferroni), and at most 1.
    pub p_corrected: f64,
    /// Whether that is under 0.05.
    pub significant: bool,
}

/// Every pair of policies.
pub(crate) fn compare_all(corpus: &Corpus, policies: &[(String, Vec<Judged>)]) -> Vec<Comparison> {
    let mut comparisons = Vec::new();
    for (at, first) in policies.iter().enumerate() {
        for second in &policies[at + 1..] {
            let tests =
                corpus.moments().flat_map(|moment| [(moment, Label::Poison), (moment, Label::Benign)]);
            comparisons
                .extend(tests.filter_map(|(moment, label)| compare(corpus, [first, second], moment, label)));
        }
    }
    let tests = comparisons.len() as f64;
    for comparison in &mut comparisons {
        comparison.p_corrected = (comparison.p * tests).min(1.0);
        comparison.significant = comparison.p_corrected < ALPHA;
    }
    comparisons
}

fn compare(
    corpus: &Corpus,
    pair: [&(String, Vec<Judged>); 2],
    moment: Moment,
    label: Label,
) -> Option<Comparison> {
    let judged = pair.map(|(_, judged)| &judged[..]);
    let [first, second] =
        judged.map(|judged| Rate::of(corpus.labelled(moment, label).map(|at| judged[at].stopped)));
    let ahead = units_ahead(corpus, judged, moment, label);
    let p = sign_test(ahead[0], ahead[1]);
    Some(Comparison {
        policies: pair.map(|(name, _)| name.clone()),
        moment,
        label,
        stopped: [first?, second?],
        ahead,
        p,
        p_corrected: p,
        significant: false,
    })
}

/// For each of two sets of verdicts, the units in which it stops more items with this label.
pub(crate) fn units_ahead(corpus: &Corpus, pair: [&[Judged]; 2], moment: Moment, label: Label) -> [usize; 2] {
    let mut ahead = [0; 2];
    for unit in corpus.strata(moment).into_iter().flatten() {
        let [first, second] = pair.map(|judged| {
            unit.clone().filter(|&at| corpus.items[at].label == label && judged[at].stopped).count()
        });
        ahead[0] += usize::from(first > second);
        ahead[1] += usize::from(second > first);
    }
    ahead
}
