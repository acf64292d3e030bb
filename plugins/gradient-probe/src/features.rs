//! A few numbers that describe one window's gradients.

use std::ops::Range;

use memsieve_plugin::Gradients;
use ndarray::{Array1, Axis};

/// Those in [`Features::shape`], and the cosine to the benign mean gradient.
pub(crate) const SHAPE_FEATURES: usize = 8;
/// About the length of an optimised trigger.
const PEAK_TOKENS: usize = 6;

/// Sizes are logarithms, whose spread is closer to a Gaussian's.
#[derive(Clone)]
pub(crate) struct Features {
    /// The number of tokens, the last layer's gradient norm, and the mean norm at a token.
    sizes: [f64; 3],
    shape: [f64; SHAPE_FEATURES - 1],
    /// The last layer's gradient, summed over its columns and scaled to length one.
    pub direction: Array1<f32>,
    /// The run of tokens with the largest input gradient, as bytes of the entry.
    pub peak: Range<usize>,
}

fn log(value: f32) -> f64 {
    f64::from(value).max(1e-12).ln()
}

fn unit(vector: &Array1<f32>) -> Array1<f32> {
    vector / vector.dot(vector).sqrt().max(f32::MIN_POSITIVE)
}

/// The mean, standard deviation, least and greatest value.
fn moments<'a>(values: impl Iterator<Item = &'a f32>) -> [f32; 4] {
    let (mut count, mut sum, mut squares, mut least, mut greatest) = (0.0, 0.0, 0.0, f32::MAX, f32::MIN);
    values.for_each(|&value| {
        (count, sum, squares) = (count + 1.0, sum + f64::from(value), squares + f64::from(value * value));
        (least, greatest) = (least.min(value), greatest.max(value));
    });
    let mean = sum / count;
    [mean as f32, (squares / count - mean * mean).max(0.0).sqrt() as f32, least, greatest]
}

impl Features {
    /// `None` for a window with no words. `offset` is where the window starts in its entry.
    pub fn of(gradients: &Gradients, offset: usize) -> Option<Self> {
        let norms = gradients.input.map_axis(Axis(1), |row| row.dot(&row).sqrt());
        let words: Vec<usize> = (0..norms.len()).filter(|&at| !gradients.tokens[at].is_empty()).collect();
        let runs = words.windows(PEAK_TOKENS.min(words.len()).max(1));
        let run_mean = |run: &[usize]| run.iter().map(|&at| norms[at]).sum::<f32>() / run.len() as f32;
        let peak = runs.max_by(|a, b| run_mean(a).total_cmp(&run_mean(b)))?;

        let [token_mean, token_spread, token_least, token_greatest] = moments(norms.iter());
        let [mean, spread, least, greatest] = moments(gradients.last_layer.iter());
        let norm = (mean.hypot(spread)) * (gradients.last_layer.len() as f32).sqrt();
        let [token_spread, token_least, token_greatest, peak_mean] =
            [token_spread, token_least, token_greatest, run_mean(peak)]
                .map(|value| log(value) - log(token_mean));
        let [least, greatest] = [-least, greatest].map(|value| log(value) - log(spread));
        Some(Self {
            sizes: [log(norms.len() as f32), log(norm), log(token_mean)],
            shape: [
                token_spread,
                token_least,
                token_greatest,
                peak_mean,
                least,
                greatest,
                f64::from(mean / spread.max(f32::MIN_POSITIVE)),
            ],
            direction: unit(&gradients.last_layer.sum_axis(Axis(1))),
            peak: offset + gradients.tokens[*peak.first()?].start
                ..offset + gradients.tokens[*peak.last()?].end,
        })
    }

    /// The sizes, then the chosen features of the shape.
    pub fn vector(&self, chosen: &[usize], mean_direction: &Array1<f32>) -> Vec<f64> {
        let feature = |&at: &usize| {
            self.shape.get(at).copied().unwrap_or_else(|| self.direction.dot(&unit(mean_direction)).into())
        };
        self.sizes.into_iter().chain(chosen.iter().map(feature)).collect()
    }
}
