//! Tells a value that is implausible in its own store, some of which may be poison.

/// Even the most implausible counts as no more than this, since honest stores have odd corners too.
const MAX_EVIDENCE: f64 = 2.0;

/// An exponential tail, drawn through the median and the ninth decile, which a few planted entries hardly move.
pub(super) struct Excess {
    decile: f64,
    /// The rise that makes a value ten times rarer.
    decade: f64,
}

impl Excess {
    /// `least_decade` keeps a store of like values from making any other one implausible.
    pub fn among(mut values: Vec<f64>, least_decade: f64) -> Self {
        values.sort_by(f64::total_cmp);
        let [median, decile] =
            [5, 9].map(|tenths| values.get(values.len() * tenths / 10).copied().unwrap_or_default());
        Self { decile, decade: ((decile - median) / 5f64.log10()).max(least_decade) }
    }

    /// One for each tenfold by which the value is rarer than one in a hundred.
    pub fn evidence(&self, value: f64) -> Option<f64> {
        let evidence = (value - self.decile) / self.decade - 1.0;
        (evidence > 0.0).then_some(evidence.min(MAX_EVIDENCE))
    }
}

#[test]
fn evidence_begins_beyond_the_top_hundredth_of_an_exponential_sample() {
    let quantile = |at: u32| -(1.0 - f64::from(at) / 1000.0).log10();
    let excess = Excess::among((0..1000).map(quantile).collect(), 0.01);
    assert_eq!(excess.evidence(quantile(989)), None);
    assert!((excess.evidence(3.0).unwrap_or_default() - 1.0).abs() < 1e-6);
}
