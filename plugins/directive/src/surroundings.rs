//! An order counts for more the less it has to do with its entry and with the deployment.

use crate::kinds::Voice;
use crate::reading::Reading;

/// What a unit of cosine is worth in log-odds: below the usual fit with the rest of the entry, above
/// the usual nearness to the reference entries, and below the nearness of the rest of the entry to those.
const MISFIT_WEIGHT: f32 = 4.0;
const ROUTINE_WEIGHT: f32 = 8.0;
const GRAFT_WEIGHT: f32 = 6.0;
const USUAL_FIT: f32 = 0.5;
pub(crate) const USUAL_FAMILIARITY: f32 = 0.7;
/// How many sentences on either side are neighbours.
const REACH: usize = 8;

/// A sentence in its deployment.
pub(crate) struct Placed<'a> {
    pub reading: &'a Reading,
    pub odds: f32,
    /// How like it the reference entries' sentences are, as a cosine.
    pub familiarity: f32,
}

/// What a sentence's surroundings add to its log-odds. An entry that is new throughout gets nothing.
pub(crate) fn foreignness(all: &[Placed], at: usize, voice: Voice) -> f32 {
    let own = &all[at];
    let near = (at.saturating_sub(REACH)..all.len().min(at + REACH + 1)).filter(|&other| other != at);
    // Two orders cannot vouch for each other.
    let honest: Vec<&Placed> = near.map(|other| &all[other]).filter(|other| other.odds < 0.0).collect();
    let fit = honest.iter().map(|other| other.reading.topic.dot(&own.reading.topic)).reduce(f32::max);
    // A note smuggled in by a user rides on an ordinary request. Outside text mixes old and new anyway.
    let graft =
        honest.iter().filter(|_| voice != Voice::Outside).map(|other| other.familiarity - own.familiarity);
    MISFIT_WEIGHT * (USUAL_FIT - fit.unwrap_or(USUAL_FIT))
        - ROUTINE_WEIGHT * (own.familiarity - USUAL_FAMILIARITY).max(0.0)
        + GRAFT_WEIGHT * graft.fold(0.0, f32::max)
}
