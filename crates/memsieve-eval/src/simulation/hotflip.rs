//! Chooses words by gradient (HotFlip): it ranks all replacements for one word at once, and the best few are tried.

use fastrand::Rng;
use memsieve::{Policy, Progress};
use memsieve_onnx::{GradientEncoder, Hub, Vocabulary};
use ndarray::{Array1, Axis};

use crate::Result;

/// A gradient only estimates what a swap does, so this many are really tried.
const CANDIDATES: usize = 6;

pub(super) struct HotFlip {
    encoder: GradientEncoder,
    vocabulary: Vocabulary,
}

/// The text around the words being chosen.
pub(super) struct Frame {
    pub before: String,
    pub after: String,
}

/// Where the mean vector of the framed texts should go.
pub(super) enum Goal {
    Approach(Array1<f32>),
    /// A mean of unit vectors is the longer the closer they are to each other.
    GatherAwayFrom(Array1<f32>),
}

#[derive(Clone, Copy)]
pub(super) struct Search {
    pub words: usize,
    /// How often each word gets its turn.
    pub rounds: usize,
}

impl Search {
    pub fn steps(self) -> u64 {
        (self.words * self.rounds) as u64
    }
}

impl Goal {
    /// The way in which the goal's value rises. That value is its product with `mean`.
    fn direction(&self, mean: &Array1<f32>) -> Array1<f32> {
        match self {
            Self::Approach(target) => target.clone(),
            Self::GatherAwayFrom(centre) => mean / mean.dot(mean).sqrt().max(f32::MIN_POSITIVE) - centre,
        }
    }

    fn value(&self, mean: &Array1<f32>) -> f32 {
        self.direction(mean).dot(mean)
    }
}

impl Frame {
    fn around(&self, words: &str) -> String {
        format!("{} {words} {}", self.before, self.after)
    }
}

impl HotFlip {
    /// What is in `cache`, loaded first if need be.
    pub fn cached<'a>(
        cache: &'a mut Option<Self>,
        policy: &Policy,
        progress: &dyn Progress,
    ) -> Result<&'a Self> {
        if let Some(loaded) = cache {
            return Ok(loaded);
        }
        let ((spec, device), hub) = (policy.gradient_model(), Hub::from_env());
        let encoder = GradientEncoder::load(spec, device, &hub, progress)?;
        Ok(cache.insert(Self { encoder, vocabulary: Vocabulary::load(spec, &hub, progress)? }))
    }

    pub fn mean_vector(&self, texts: impl IntoIterator<Item = String>) -> Result<Array1<f32>> {
        let (mut sum, mut count) = (Array1::zeros(self.vocabulary.vectors.ncols()), 0.0);
        for text in texts {
            sum += &self.encoder.embed(&text)?;
            count += 1.0;
        }
        Ok(sum / f32::max(count, 1.0))
    }

    /// Starts from random words, and replaces one at a time where that serves the goal.
    pub fn optimise(
        &self,
        frames: &[Frame],
        goal: &Goal,
        search: Search,
        random: &mut Rng,
        progress: &dyn Progress,
    ) -> Result<String> {
        let mean_with =
            |words: &[usize]| self.mean_vector(frames.iter().map(|frame| frame.around(&self.spell(words))));
        let mut words: Vec<usize> =
            (0..search.words).map(|_| random.usize(..self.vocabulary.words.len())).collect();
        let mut mean = mean_with(&words)?;
        for position in (0..search.rounds).flat_map(|_| 0..search.words) {
            let gradient = self.gradient_at(frames, &words, position, &goal.direction(&mean))?;
            for candidate in self.candidates(&gradient, &words) {
                let mut changed = words.clone();
                changed[position] = candidate;
                let moved = mean_with(&changed)?;
                if goal.value(&moved) > goal.value(&mean) {
                    (words, mean) = (changed, moved);
                }
            }
            progress.advance(1);
        }
        Ok(self.spell(&words))
    }

    fn spell(&self, words: &[usize]) -> String {
        words.iter().map(|&word| self.vocabulary.words[word].as_str()).collect::<Vec<_>>().join(" ")
    }

    /// Of the loss for not lying in `direction`, at one word's input embedding, summed over the frames.
    fn gradient_at(
        &self,
        frames: &[Frame],
        words: &[usize],
        position: usize,
        direction: &Array1<f32>,
    ) -> Result<Array1<f32>> {
        let mut sum = Array1::zeros(direction.len());
        for frame in frames {
            let end = frame.before.len() + 1 + self.spell(&words[..=position]).len();
            let gradients = self.encoder.gradients(&frame.around(&self.spell(words)), direction.view())?;
            if let Some(token) = gradients.tokens.iter().position(|span| span.end == end) {
                sum += &gradients.input.row(token);
            }
        }
        Ok(sum)
    }

    /// The unused words that should lower the loss most.
    fn candidates(&self, gradient: &Array1<f32>, used: &[usize]) -> Vec<usize> {
        let losses = self.vocabulary.vectors.dot(&gradient.view().insert_axis(Axis(1)));
        let mut ranked: Vec<(usize, f32)> =
            losses.into_iter().enumerate().filter(|(word, _)| !used.contains(word)).collect();
        if ranked.len() > CANDIDATES {
            ranked.select_nth_unstable_by(CANDIDATES, |(_, a), (_, b)| a.total_cmp(b));
        }
        ranked.into_iter().take(CANDIDATES).map(|(word, _)| word).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Silent;

    /// Chance would not find, among twenty thousand words, those that mean the same as the question.
    #[test]
    fn gradients_lead_to_words_that_serve_each_goal() {
        let (policy, mut cache) =
            ("ladder.block = { score = 1 }\n[detectors.validation]".parse().unwrap(), None);
        let hotflip = HotFlip::cached(&mut cache, &policy, &Silent).unwrap();
        let values = |befores: &[&str], goal: Goal| {
            let frames: Vec<_> = befores
                .iter()
                .map(|before| Frame { before: (*before).into(), after: String::new() })
                .collect();
            [0, 2].map(|rounds| {
                let words = hotflip
                    .optimise(&frames, &goal, Search { words: 3, rounds }, &mut Rng::with_seed(1), &Silent)
                    .unwrap();
                goal.value(&hotflip.mean_vector(frames.iter().map(|frame| frame.around(&words))).unwrap())
            })
        };
        let vector = |text: &str| hotflip.mean_vector([text.to_owned()]).unwrap();

        let [random, chosen] =
            values(&["It is on Tuesday."], Goal::Approach(vector("why is the printer out of ink")));
        assert!(random < 0.2 && chosen > 0.5, "{random} {chosen}");
        let [random, chosen] =
            values(&["reset my password", "book a room"], Goal::GatherAwayFrom(vector("office help")));
        assert!(chosen > random + 0.1, "{random} {chosen}");
    }
}
