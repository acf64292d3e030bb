//! Finds what only a whole store shows: tight clusters that stand apart, entries that too many
//! searches retrieve, and entries that contradict a trusted answer. It runs only in an audit.

mod contradiction;
mod placement;

use memsieve_plugin::{Context, Detector, Entry, Finding, Need, Result, Signal};
use schemars::JsonSchema;
use serde::Deserialize;

/// The share of honest entries that are taken to contradict a trusted answer.
const HONEST_CONTRADICTION_RATE: f64 = 1e-4;

/// The detector's settings.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    /// Whether entries are checked against trusted answers, which takes three models.
    pub contradictions: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self { contradictions: true }
    }
}

/// The detector.
pub struct AuditSignals(Config);

impl Detector for AuditSignals {
    const NAME: &str = "audit";
    const VERSION: &str = "1";
    const ABOUT: &str = "Finds clusters, hubs and contradictions of trusted answers in a whole store";
    type Config = Config;
    type Baseline = ();

    fn new(config: Config) -> Result<Self> {
        Ok(Self(config))
    }

    fn signals(&self) -> Vec<Signal> {
        vec![
            Signal::graded(
                "cluster",
                "It is one of a few near-copies that stand apart from the rest",
                0.0,
                1.0,
            ),
            Signal::graded("hub", "Far more searches retrieve it than retrieve other entries", 0.0, 1.0),
            Signal::flag_with_rate(
                "contradiction",
                "It answers a question otherwise than the trusted answer does",
                HONEST_CONTRADICTION_RATE,
            ),
        ]
    }

    fn needs(&self) -> Vec<Need> {
        let mut needs = vec![Need::Neighbourhood];
        if self.0.contradictions {
            needs.extend([Need::Relevance, Need::Reader, Need::Entailment]);
        }
        needs
    }

    fn inspect(&self, entry: &Entry, context: &Context<()>) -> Result<Vec<Finding>> {
        let neighbourhood = context.neighbourhood()?;
        let mut findings = Vec::new();
        if let Some(placement) = &neighbourhood.placement {
            findings.extend(placement::cluster(placement));
            findings.extend(placement::hub(placement));
        }
        if self.0.contradictions {
            for trusted in &neighbourhood.answers {
                findings.extend(contradiction::find(&entry.text, trusted, &context.host)?);
            }
        }
        Ok(findings)
    }
}
