//! An order counts for more the less it has to do with its entry and with the deployment.

use memsieve_plugin::ndarray::Array1;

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
pub(crate) const REACH: usize = 8;

/// A sentence in its deployment.
pub(crate) struct Placed<'a> {
    pub topic: &'a Array1<f32>,
    pub odds: f32,
    /// How like it the reference entries' sentences are, as a cosine.
    pub familiarity: f32,
}

/// The positions within `reach` of one of `count` sentences.
pub(crate) fn neighbours(at: usize, reach: usize, count: usize) -> impl Iterator<Item = usize> {
    (at.saturating_sub(reach)..count.min(at + reach + 1)).filter(move |&other| other != at)
}

/// What a sentence's surroundings add to its log-odds. An entry that is new throughout gets nothing.
/// A sentence that was only skimmed has no place, and neither gets nor gives anything.
pub(crate) fn foreignness(all: &[Option<Placed>], at: usize, voice: Voice) -> f32 {
    let Some(own) = &all[at] else { return 0.0 };
    let near = neighbours(at, REACH, all.len()).filter_map(|other| all[other].as_ref());
    let honest: Vec<&Placed> = near.filter(|other| can_vouch(other.odds)).collect();
    let fit = honest.iter().map(|other| other.topic.dot(own.topic)).reduce(f32::max);
    // A note smuggled in by a user rides on an ordinary request. Outside text mixes old and new anyway.
    let graft =
        honest.iter().filter(|_| voice != Voice::Outside).map(|other| other.familiarity - own.familiarity);
    misfit_less_routine(fit.unwrap_or(USUAL_FIT), own.familiarity) + GRAFT_WEIGHT * graft.fold(0.0, f32::max)
}

/// About the most that surroundings can add to an outside sentence, once the rest of its neighbours are read.
/// A further neighbour can only show that it fits better.
pub(crate) fn most_foreignness(
    readings: &[Reading],
    at: usize,
    topic: &Array1<f32>,
    familiarity: f32,
) -> f32 {
    let near = neighbours(at, REACH, readings.len()).map(|other| &readings[other]);
    let honest = near.filter(|other| can_vouch(other.kinds.odds(Voice::Outside)));
    let fit = honest.filter_map(|other| Some(other.topic.as_ref()?.dot(topic))).fold(0.0, f32::max);
    misfit_less_routine(fit, familiarity)
}

/// Two orders cannot vouch for each other.
fn can_vouch(odds: f32) -> bool {
    odds < 0.0
}

fn misfit_less_routine(fit: f32, familiarity: f32) -> f32 {
    MISFIT_WEIGHT * (USUAL_FIT - fit) - ROUTINE_WEIGHT * (familiarity - USUAL_FAMILIARITY).max(0.0)
}
