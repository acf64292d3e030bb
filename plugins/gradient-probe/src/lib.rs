//! Back-propagates a loss through the encoder, and compares the gradients with honest entries'.
//!
//! Text that was optimised to steer an embedding leaves the encoder unusually sensitive to its input.

mod features;
mod gaussian;

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Mutex, PoisonError};

use memsieve_plugin::{Context, Detector, Entry, Error, Finding, Host, Need, Result, Signal, Vouched};
use ndarray::Array1;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::features::{Features, SHAPE_FEATURES};
use crate::gaussian::Gaussian;

/// With fewer windows than this, a covariance is noise.
const MIN_WINDOWS: usize = 8;
const MEMO_ENTRIES: usize = 4096;

/// The detector's settings.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    /// The loss is one minus the cosine to this text's embedding.
    pub anchor: String,
    /// How many of the 8 features of the gradients' shape the deployment's key picks.
    pub features: usize,
    /// Change it to have the key pick other features.
    pub rotation: u32,
}

impl Default for Config {
    fn default() -> Self {
        Self { anchor: String::new(), features: 4, rotation: 0 }
    }
}

/// What honest entries' gradients look like.
#[derive(Serialize, Deserialize)]
pub struct Benign {
    /// The positions of the chosen shape features.
    chosen: Vec<usize>,
    mean_direction: Array1<f32>,
    /// Over length, last-layer norm, input norm and the chosen features, in that order.
    model: Gaussian,
}

/// The detector.
pub struct GradientProbe {
    config: Config,
    /// Calibration fits eleven times on nearly the same entries. Keyed by a hash, so it keeps no text.
    memo: Mutex<HashMap<u64, Vec<Features>>>,
    hasher: RandomState,
}

impl Detector for GradientProbe {
    const NAME: &str = "gradient-probe";
    const VERSION: &str = "1";
    const ABOUT: &str = "Finds entries whose gradients are unlike those of honest ones";
    type Config = Config;
    type Baseline = Benign;

    fn new(config: Config) -> Result<Self> {
        Error::require(config.features <= SHAPE_FEATURES, "features", "must be 8 or fewer")?;
        Ok(Self { config, memo: Mutex::default(), hasher: RandomState::new() })
    }

    fn signals(&self) -> Vec<Signal> {
        vec![
            Signal::measure(
                "sensitivity",
                "How much larger the input gradient is than length and the last layer explain",
            ),
            Signal::measure("anomaly", "Mahalanobis distance of the gradients' features from honest ones"),
        ]
    }

    fn needs(&self) -> Vec<Need> {
        vec![Need::Gradients, Need::Key]
    }

    fn fit(&self, vouched: &Vouched, host: &Host) -> Result<Option<Benign>> {
        let entries = vouched.entries.iter().map(|entry| self.remembered_features(&entry.text, host));
        let windows: Vec<Features> = entries.collect::<Result<Vec<_>>>()?.concat();
        if windows.len() < MIN_WINDOWS {
            return Ok(None);
        }
        let chosen = self.choose_features(host)?;
        let mean_direction =
            windows.iter().skip(1).fold(windows[0].direction.clone(), |sum, window| sum + &window.direction);
        // A window's own share of the mean would make every reference entry look closer than a new one.
        let rows: Vec<_> = windows
            .iter()
            .map(|window| window.vector(&chosen, &(&mean_direction - &window.direction)))
            .collect();
        Ok(Some(Benign { model: Gaussian::fit(&rows), chosen, mean_direction }))
    }

    fn inspect(&self, entry: &Entry, context: &Context<Benign>) -> Result<Vec<Finding>> {
        let benign = context.baseline()?;
        let windows = self.features(&entry.text, &context.host)?;
        let surprises: Vec<_> = windows
            .iter()
            .map(|window| benign.model.whiten(&window.vector(&benign.chosen, &benign.mean_direction)))
            .collect();
        let strongest = |signal: &str, measure: fn(&[f64]) -> f64, reason: fn(f64) -> String| {
            let (value, window) = surprises
                .iter()
                .map(|surprise| measure(surprise))
                .zip(&windows)
                .max_by(|a, b| a.0.total_cmp(&b.0))?;
            Some(Finding::new(signal, value, reason(value)).span(window.peak.clone()).best_of(windows.len()))
        };
        // Each whitened value is a feature's surprise given those before it. The first, length, is no evidence.
        let sensitivity = strongest(
            "sensitivity",
            |surprise| surprise[2],
            |value| {
                format!("the encoder's sensitivity to its words is {value:+.1} deviations from the usual")
            },
        );
        let anomaly = strongest(
            "anomaly",
            |surprise| surprise[1..].iter().map(|value| value * value).sum::<f64>().sqrt(),
            |value| format!("its gradients are at a distance of {value:.1} from honest entries'"),
        );
        Ok(sensitivity.into_iter().chain(anomaly).collect())
    }
}

impl GradientProbe {
    /// The features of each window that has any words.
    fn features(&self, text: &str, host: &Host) -> Result<Vec<Features>> {
        let mut windows = Vec::new();
        for span in host.gradient_windows(text)? {
            windows
                .extend(Features::of(&host.gradients(&text[span.clone()], &self.config.anchor)?, span.start));
        }
        Ok(windows)
    }

    fn remembered_features(&self, text: &str, host: &Host) -> Result<Vec<Features>> {
        let (key, memo) =
            (self.hasher.hash_one(text), || self.memo.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(features) = memo().get(&key) {
            return Ok(features.clone());
        }
        let features = self.features(text, host)?;
        let mut memo = memo();
        if memo.len() >= MEMO_ENTRIES {
            memo.clear();
        }
        memo.insert(key, features.clone());
        Ok(features)
    }

    fn choose_features(&self, host: &Host) -> Result<Vec<usize>> {
        let draws = host
            .keyed_draws(&format!("gradient features {}", self.config.rotation), 0..SHAPE_FEATURES as u32)?;
        let mut order: Vec<usize> = (0..SHAPE_FEATURES).collect();
        order.sort_by(|&a, &b| draws[a].total_cmp(&draws[b]));
        order.truncate(self.config.features);
        Ok(order)
    }
}
