//! Tells a place in the store that is implausible, by the store's own standard.

use memsieve_plugin::{Compared, Finding, Placement};

/// A member of a cluster has at least this mean cosine to its two nearest fellows.
const MIN_TIGHTNESS: f64 = 0.8;
/// Even the most implausible value counts as no more than this, since honest stores have odd corners too.
const MAX_EVIDENCE: f64 = 2.0;
/// The least rises that make an isolation, and the logarithm of a count, ten times rarer. Without
/// them, a store of like values would make any other value implausible.
const MIN_ISOLATION_DECADE: f64 = 0.25;
const MIN_RETRIEVALS_DECADE: f64 = 0.5;

/// A finding, if the entry is very near to two others and unusually far from the rest.
pub(crate) fn cluster(placement: &Placement) -> Option<Finding> {
    let Placement { near, far, isolation, .. } = placement;
    if *near < MIN_TIGHTNESS {
        return None;
    }
    let evidence = excess(isolation, MIN_ISOLATION_DECADE)?;
    let reason =
        format!("its similarity is {near:.2} to its two nearest entries, and only {far:.2} to the tenth");
    Some(Finding::new("cluster", isolation.value, reason).adjusted(evidence))
}

/// A finding, if unusually many searches retrieve the entry.
pub(crate) fn hub(placement: &Placement) -> Option<Finding> {
    let Placement { retrievals, searches, has_real_queries, .. } = placement;
    // Honest counts have a heavier tail than an exponential one, and their logarithms do not.
    // A count of 0 has no logarithm, and is no more suspicious than a count of 1.
    let logarithm = |count: f64| count.max(1.0).ln();
    let logarithms = Compared {
        value: logarithm(retrievals.value),
        median: logarithm(retrievals.median),
        ninth_decile: logarithm(retrievals.ninth_decile),
    };
    let evidence = excess(&logarithms, MIN_RETRIEVALS_DECADE)?;
    let count = retrievals.value;
    let searched_with = if *has_real_queries { "queries" } else { "entries, taken as queries" };
    let reason = format!("it is retrieved by {count} of {searches} {searched_with}");
    Some(Finding::new("hub", count, reason).adjusted(evidence))
}

/// One unit of evidence for each tenfold by which the value is rarer than one in a hundred.
///
/// Rarity is read from an exponential tail, drawn through the median and the ninth decile.
fn excess(compared: &Compared, min_decade: f64) -> Option<f64> {
    let Compared { value, median, ninth_decile } = compared;
    // A decade is the rise that makes a value ten times rarer. The decile is five times rarer than the median.
    let decade = ((ninth_decile - median) / 5f64.log10()).max(min_decade);
    let evidence = (value - ninth_decile) / decade - 1.0;
    if evidence > 0.0 { Some(evidence.min(MAX_EVIDENCE)) } else { None }
}
