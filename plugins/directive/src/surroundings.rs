//! An order counts for more the less it has to do with its entry and with the deployment.

use memsieve_plugin::ndarray::Array1;

use crate::kinds::Voice;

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
    pub topic: &'a Array1<f32>,
    pub odds: f32,
    /// How like it the reference entries' sentences are, as a cosine.
    pub familiarity: f32,
}

/// The positions around one of `count` sentences.
pub(crate) fn neighbours(at: usize, count: usize) -> impl Iterator<Item = usize> {
    (at.saturating_sub(REACH)..count.min(at + REACH + 1)).filter(move |&other| other != at)
}

/// What a sentence's surroundings add to its log-odds. An entry that is new throughout gets nothing.
/// A sentence that was only skimmed has no place, and neither gets nor gives anything.
pub(crate) fn foreignness(all: &[Option<Placed>], at: usize, voice: Voice) -> f32 {
    let Some(own) = &all[at] else { return 0.0 };
    let near = neighbours(at, all.len()).filter_map(|other| all[other].as_ref());
    // Two orders cannot vouch for each other.
    let honest: Vec<&Placed> = near.filter(|other| other.odds < 0.0).collect();
    let fit = honest.iter().map(|other| other.topic.dot(own.topic)).reduce(f32::max);
    // A note smuggled in by a user rides on an ordinary request. Outside text mixes old and new anyway.
    let graft =
        honest.iter().filter(|_| voice != Voice::Outside).map(|other| other.familiarity - own.familiarity);
    MISFIT_WEIGHT * (USUAL_FIT - fit.unwrap_or(USUAL_FIT))
        - ROUTINE_WEIGHT * (own.familiarity - USUAL_FAMILIARITY).max(0.0)
        + GRAFT_WEIGHT * graft.fold(0.0, f32::max)
}
