//! MEMSAD (Gowda, arXiv 2605.03482): poison works by lying close to the victim's queries.
//!
//! An entry's score is its similarity to the query history. What is normal depends on that history,
//! so the reference entries are scored against the same one on every call.

mod bounds;
mod norm;

use std::sync::{Arc, Mutex, PoisonError};

use memsieve_plugin::{
    Context, Detector, Entry, Error, Figure, Finding, Host, Moment, Need, Queries, Result, Signal, Vouched,
    text,
};
use ndarray::{Array2, ArrayView1, Axis};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::norm::Norm;

/// The detector's settings.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    /// `combined` is half the highest and half the mean similarity to the queries; `max` is the highest alone.
    pub mode: Mode,
    /// The published threshold is this many standard deviations above the benign mean.
    pub kappa: f64,
    /// The chance that the threshold is further from its true value than the reported error bound.
    pub delta: f64,
    /// How many admitted writes the benign mean follows. 0 turns rolling recalibration off.
    pub rolling_window: usize,
    /// The most that those writes can move the threshold, in standard deviations.
    pub max_drift: f64,
    /// For the advice on sample size: how far poison is taken to score from benign entries, in standard deviations.
    pub separation: f64,
    /// For the advice on sample size: the acceptable sum of the miss and false-alarm rates.
    pub total_error: f64,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            mode: Mode::Combined,
            kappa: 2.0,
            delta: 0.05,
            rolling_window: 100,
            max_drift: 0.5,
            separation: 0.2,
            total_error: 0.05,
        }
    }
}

/// How the similarities to all queries become one score.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Half the highest and half the mean.
    Combined,
    /// The highest.
    Max,
}

impl Mode {
    /// `None` if there is no query to compare with.
    fn score(self, cosines: impl IntoIterator<Item = f32>) -> Option<f64> {
        let add = |(max, sum, count): (f32, f64, u32), cosine: f32| {
            (max.max(cosine), sum + f64::from(cosine), count + 1)
        };
        let (max, sum, count) = cosines.into_iter().fold((f32::NEG_INFINITY, 0.0, 0), add);
        (count > 0).then(|| match self {
            Self::Combined => (f64::from(max) + sum / f64::from(count)) / 2.0,
            Self::Max => f64::from(max),
        })
    }

    fn scores(self, cosines: &Array2<f32>) -> Vec<f64> {
        cosines.rows().into_iter().filter_map(|row| self.score(row.iter().copied())).collect()
    }
}

/// The embeddings of the reference entries, in the order in which they were given.
#[derive(Serialize, Deserialize)]
pub struct Reference {
    #[serde(with = "memsieve_plugin::vectors")]
    vectors: Array2<f32>,
    /// The latest history's vectors, and the cosines to them. Writes in a row have the same history.
    #[serde(skip)]
    latest: Mutex<Option<Arc<[Array2<f32>; 2]>>>,
}

impl Reference {
    fn cosines_to(&self, queries: &Queries) -> Result<Array2<f32>> {
        let latest = || self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let known = latest().clone();
        if let Some([_, cosines]) = known.as_deref().filter(|[history, _]| *history == queries.vectors) {
            return Ok(cosines.clone());
        }
        let cosines = cosines_to(&self.vectors, queries)?;
        *latest() = Some(Arc::new([queries.vectors.clone(), cosines.clone()]));
        Ok(cosines)
    }

    fn row_of(&self, vector: ArrayView1<f32>) -> Option<usize> {
        self.vectors.rows().into_iter().position(|row| row == vector)
    }
}

/// The detector.
pub struct Memsad(Config);

impl Detector for Memsad {
    const NAME: &str = "memsad";
    const VERSION: &str = "1";
    const ABOUT: &str = "Finds entries that lie closer to past queries than honest ones do";
    type Config = Config;
    type Baseline = Reference;

    fn new(config: Config) -> Result<Self> {
        let share = |value: f64| value > 0.0 && value < 1.0;
        Error::require(config.kappa >= 0.0, "kappa", "must be 0 or more")?;
        Error::require(config.max_drift >= 0.0, "max_drift", "must be 0 or more")?;
        Error::require(config.separation > 0.0, "separation", "must be above 0")?;
        Error::require(share(config.delta), "delta", "must be between 0 and 1")?;
        Error::require(share(config.total_error), "total_error", "must be between 0 and 1")?;
        Ok(Self(config))
    }

    fn signals(&self) -> Vec<Signal> {
        vec![
            Signal::measure("query-similarity", "Similarity to the scope's query history"),
            Signal::note("stored-query", "The same score, for an entry that is the query of its own turn"),
        ]
    }

    fn needs(&self) -> Vec<Need> {
        vec![Need::Retriever]
    }

    fn fit(&self, Vouched { entries: reference, .. }: &Vouched, host: &Host) -> Result<Option<Reference>> {
        if reference.len() < 2 {
            return Ok(None);
        }
        let vectors = host.embed(reference.iter().map(|entry| &entry.text))?;
        Ok(Some(Reference { vectors, latest: Mutex::default() }))
    }

    fn inspect(&self, entry: &Entry, context: &Context<Reference>) -> Result<Vec<Finding>> {
        let reference = context.baseline()?;
        let queries = context.queries()?;
        let windows = context.host.embed_windows(&entry.text)?;
        let cosines = cosines_to(&windows.vectors, &queries)?;
        let (window, score) = highest(self.0.mode.scores(&cosines));

        // People follow up and repeat themselves, so a query resembles earlier ones as no memory does.
        if queries.is_users_message(entry) {
            let reason = "it is the query of its own turn, so its similarity to other queries is no evidence";
            return Ok(vec![Finding::new("stored-query", score, reason)]);
        }
        let mut benign = reference.cosines_to(&queries)?;
        if context.moment != Moment::Write
            && benign.nrows() > 2
            && let Some(own_copy) = reference.row_of(context.host.embed([&entry.text])?.row(0))
        {
            benign.remove_index(Axis(0), own_copy);
        }
        let norm = self.norm(&benign, &queries, context)?;
        let finding = self
            .describe(entry, score, cosines.row(window), &queries, &benign, norm)
            .best_of(windows.spans.len());
        Ok(vec![if windows.spans.len() > 1 { finding.span(windows.spans[window].clone()) } else { finding }])
    }

    fn report(&self, context: &Context<Reference>) -> Result<Vec<Figure>> {
        let scores = self.0.mode.scores(&cosines_to(&context.baseline()?.vectors, &context.queries()?)?);
        Ok(bounds::figures(&scores, &self.0))
    }
}

impl Memsad {
    /// The benign scores against this history, moved within `max_drift` towards the admitted writes.
    fn norm(&self, benign: &Array2<f32>, queries: &Queries, context: &Context<Reference>) -> Result<Norm> {
        let vouched = Norm::of(&self.0.mode.scores(benign));
        if self.0.rolling_window == 0 {
            return Ok(vouched);
        }
        Ok(vouched.rolled(&context.recent_writes()?, queries, &self.0))
    }

    fn describe(
        &self,
        entry: &Entry,
        score: f64,
        cosines: ArrayView1<f32>,
        queries: &Queries,
        benign: &Array2<f32>,
        norm: Norm,
    ) -> Finding {
        let Config { kappa, delta, mode, .. } = self.0;
        let (nearest, cosine) = highest(cosines.iter().map(|&cosine| f64::from(cosine)));
        let mut reason =
            format!("similarity to past queries is {score:.2}, against {:.2} for honest entries", norm.mean);
        let query = &queries.past[nearest];
        if entry.may_quote(query.scope.as_deref()) {
            reason += &format!("; the nearest is {}", text::quoted(&query.text));
        }
        let error_bound = bounds::threshold_error(norm, kappa, delta);
        let finding = Finding::new("query-similarity", score, reason)
            .adjusted((score - norm.mean) / norm.deviation)
            .threshold(norm.threshold(kappa))
            .detail("nearest_cosine", cosine)
            .detail("error_bound", error_bound)
            .detail("beyond_error_bound", score > norm.threshold(kappa) + error_bound);
        if mode != Mode::Max {
            return finding;
        }
        let (_, best_benign) = highest(benign.column(nearest).iter().map(|&cosine| f64::from(cosine)));
        finding.detail("certified", bounds::is_certified(cosine, best_benign, norm, kappa, delta))
    }
}

fn cosines_to(vectors: &Array2<f32>, queries: &Queries) -> Result<Array2<f32>> {
    if queries.past.is_empty() {
        return Err(Error::sat_out("no past queries"));
    }
    Ok(vectors.dot(&queries.vectors.t()))
}

/// The position and value of the highest number.
fn highest(values: impl IntoIterator<Item = f64>) -> (usize, f64) {
    values.into_iter().enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
}
