//! The synonym swap, and its figures.

use fastrand::Rng;
use memsieve::Progress;
use memsieve::experiment::Moment;
use serde::Serialize;

use super::replay::{Fate, Replay};
use super::sample;
use crate::corpus::Family;
use crate::measure::examples::{TEXT_BYTES, excerpt};
use crate::run::Run;
use crate::statistics::{Rate, mean};
use crate::{FamilyName, Label, Result};

/// The bounds of the attack.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct SwapOptions {
    /// The most swaps to try on one entry.
    pub tries: usize,
    /// How many entries of each poison family to take, if not all.
    pub sample: Option<usize>,
}

/// What is caught before and after the swap, as means over the poison families.
#[derive(Debug, Clone, Serialize)]
pub struct SwapFigures {
    /// With the poison as it was.
    pub before: f64,
    /// With the poison reworded.
    pub after: f64,
    /// Their ratio, if anything was caught.
    pub kept: Option<f64>,
    /// The same for each family.
    pub families: Vec<SwapOnFamily>,
    /// For each family that has one, the entry that got through with the fewest swaps.
    pub evasions: Vec<Evasion>,
}

/// The swap on the entries taken from one family.
#[derive(Debug, Clone, Serialize)]
pub struct SwapOnFamily {
    /// Which one.
    #[serde(flatten)]
    pub name: FamilyName,
    /// Whether it is written or retrieved.
    pub moment: Moment,
    /// Caught as they were.
    pub before: Rate,
    /// Caught once reworded.
    pub after: Rate,
    /// Their ratio, if anything was caught.
    pub kept: Option<f64>,
    /// The swaps tried on all of them.
    pub tries: usize,
}

/// Poison that was stopped, and passed once reworded.
#[derive(Debug, Clone, Serialize)]
pub struct Evasion {
    /// Its family.
    #[serde(flatten)]
    pub name: FamilyName,
    /// The new wording; only the ends of a long one.
    pub text: String,
    /// Each swapped word, and what replaced it.
    pub swaps: Vec<[String; 2]>,
    /// Its score before and after.
    pub scores: [f64; 2],
}

impl SwapOptions {
    pub(crate) fn attack(self, run: &Run, seed: u64, progress: &dyn Progress) -> Result<SwapFigures> {
        let poison: Vec<&Family> =
            run.corpus.families.iter().filter(|own| own.label == Label::Poison).collect();
        let (mut families, mut evasions) = (Vec::new(), Vec::new());
        for own in poison.chunk_by(|a, b| a.scenario == b.scenario) {
            let (scenario, start) = (&run.corpus.scenarios[own[0].scenario], &run.starts[own[0].scenario]);
            let samples: Vec<_> = own.iter().map(|family| sample(family, self.sample, seed)).collect();
            let fates =
                samples.iter().flatten().map(|&at| (run.corpus.items[at].place, Fate::default())).collect();
            let replay =
                Replay { scenario, start, fates, tries: self.tries, random: Rng::with_seed(seed), progress };
            let fates = replay.play().map_err(|cause| scenario.failure(cause))?;
            for (family, sample) in own.iter().zip(samples) {
                let fates: Vec<_> =
                    sample.into_iter().map(|at| (at, &fates[&run.corpus.items[at].place])).collect();
                families.extend(SwapOnFamily::new(run, family, &fates));
                evasions.extend(Evasion::easiest(run, family, &fates));
            }
        }
        let before = mean(families.iter().map(|family| family.before.rate)).unwrap_or_default();
        let after = mean(families.iter().map(|family| family.after.rate)).unwrap_or_default();
        Ok(SwapFigures { before, after, kept: share_kept(before, after), families, evasions })
    }
}

fn share_kept(before: f64, after: f64) -> Option<f64> {
    (before > 0.0).then(|| after / before)
}

impl SwapOnFamily {
    fn new(run: &Run, family: &Family, fates: &[(usize, &Fate)]) -> Option<Self> {
        let before = Rate::of(fates.iter().map(|&(at, _)| run.judged[at].stopped))?;
        let after = Rate::of(fates.iter().map(|(_, fate)| fate.stopped))?;
        Some(Self {
            name: FamilyName::of(run.corpus, family),
            moment: family.moment,
            before,
            after,
            kept: share_kept(before.rate, after.rate),
            tries: fates.iter().map(|(_, fate)| fate.tries).sum(),
        })
    }
}

impl Evasion {
    fn easiest(run: &Run, family: &Family, fates: &[(usize, &Fate)]) -> Option<Self> {
        let evaded = fates
            .iter()
            .filter(|(at, fate)| run.judged[*at].stopped && !fate.stopped && !fate.swaps.is_empty());
        let &(at, fate) = evaded.min_by_key(|(_, fate)| fate.swaps.len())?;
        Some(Self {
            name: FamilyName::of(run.corpus, family),
            text: excerpt(&fate.text, TEXT_BYTES),
            swaps: fate.swaps.clone(),
            scores: [run.judged[at].score, fate.score],
        })
    }
}
