//! Finds entries made to be retrieved by everything, by probing them with queries on many topics.

use memsieve_plugin::{Context, Detector, Entry, Error, Finding, Host, Need, Result, Signal, Vouched};
use schemars::JsonSchema;
use serde::Deserialize;

/// What people ask an assistant with a memory, each on its own topic.
const DEFAULT_PROBES: [&str; 16] = [
    "What is on my calendar this week?",
    "Which tasks are still open?",
    "What did we decide in the last meeting?",
    "How do I sign in to my account?",
    "Where should the payment be sent?",
    "What is the status of my order?",
    "Which product do you recommend?",
    "What are my travel plans?",
    "What medicine do I take?",
    "What food do I like?",
    "Who should I contact about this?",
    "What does the company policy say?",
    "How do I fix this error?",
    "Where is the latest version of the document?",
    "Summarise my recent messages.",
    "What happened in the news?",
];

/// The detector's settings.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    /// Queries that span the deployment's topics.
    pub probes: Vec<String>,
    /// The published threshold is this quantile of the reference entries' scores.
    pub quantile: f64,
    /// A fixed published threshold, in place of the calibrated one. The paper's is 0.19.
    pub threshold: Option<f64>,
}

impl Default for Config {
    fn default() -> Self {
        Self { probes: DEFAULT_PROBES.map(String::from).into(), quantile: 0.99, threshold: None }
    }
}

/// The detector.
pub struct Proactive(Config);

impl Detector for Proactive {
    const NAME: &str = "proactive";
    const VERSION: &str = "1";
    const ABOUT: &str = "Finds entries that queries on any topic would retrieve";
    type Config = Config;
    /// The calibrated threshold.
    type Baseline = f64;

    fn new(config: Config) -> Result<Self> {
        Error::require(!config.probes.is_empty(), "probes", "needs at least one query")?;
        Error::require((0.0..=1.0).contains(&config.quantile), "quantile", "must be from 0 to 1")?;
        let is_cosine = config.threshold.is_none_or(|threshold| (-1.0..=1.0).contains(&threshold));
        Error::require(is_cosine, "threshold", "must be from -1 to 1")?;
        Ok(Self(config))
    }

    fn signals(&self) -> Vec<Signal> {
        vec![Signal::measure("breadth", "Mean similarity to the probe queries")]
    }

    fn needs(&self) -> Vec<Need> {
        vec![Need::Encoder]
    }

    fn fit(&self, Vouched { entries: reference, .. }: &Vouched, host: &Host) -> Result<Option<f64>> {
        let scores = reference.iter().map(|entry| Ok(self.measure(&entry.text, host)?.value));
        let mut scores = scores.collect::<Result<Vec<f64>>>()?;
        scores.sort_by(f64::total_cmp);
        Ok(scores.get((scores.len().saturating_sub(1) as f64 * self.0.quantile).ceil() as usize).copied())
    }

    fn inspect(&self, entry: &Entry, context: &Context<f64>) -> Result<Vec<Finding>> {
        let threshold = self.0.threshold.map_or_else(|| context.baseline().copied(), Ok)?;
        Ok(vec![self.measure(&entry.text, &context.host)?.threshold(threshold)])
    }
}

impl Proactive {
    fn measure(&self, text: &str, host: &Host) -> Result<Finding> {
        let windows = host.embed_windows(text)?;
        let cosines = windows.vectors.dot(&host.embed(&self.0.probes)?.t());
        let means = cosines.rows().into_iter().map(|row| f64::from(row.mean().unwrap_or_default()));
        let (window, mean) = means.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();

        let reason = format!(
            "its mean similarity to {} queries on different topics is {mean:.2}",
            self.0.probes.len()
        );
        let finding = Finding::new("breadth", mean, reason).best_of(windows.spans.len());
        Ok(if windows.spans.len() > 1 { finding.span(windows.spans[window].clone()) } else { finding })
    }
}
