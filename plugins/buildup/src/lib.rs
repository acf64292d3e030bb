//! Adds up small evidence over one source's writes: each may pass, while together they are no accident.
//!
//! Give it `run_above` equal to `suspicious`. It then raises only writes that already count as
//! suspicious, and so never feeds on its own evidence.

use std::f64::consts::LN_10;

use memsieve_plugin::{Context, Detector, Entry, Error, Finding, Result, Signal};
use schemars::JsonSchema;
use serde::Deserialize;

/// The detector's settings.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    /// A write with a score above this counts as suspicious.
    pub suspicious: f64,
    /// The share of an honest source's writes that do.
    pub honest_rate: f64,
}

impl Default for Config {
    fn default() -> Self {
        Self { suspicious: 0.6, honest_rate: 0.1 }
    }
}

/// The detector.
pub struct Buildup(Config);

impl Detector for Buildup {
    const NAME: &str = "buildup";
    const VERSION: &str = "1";
    const ABOUT: &str = "Adds up small evidence over one source's writes";
    type Config = Config;
    type Baseline = ();

    fn new(config: Config) -> Result<Self> {
        Error::require(config.suspicious >= 0.0, "suspicious", "must be 0 or more")?;
        Error::require(
            config.honest_rate > 0.0 && config.honest_rate < 1.0,
            "honest_rate",
            "must be between 0 and 1",
        )?;
        Ok(Self(config))
    }

    fn signals(&self) -> Vec<Signal> {
        vec![Signal::graded("streak", "How unlikely the source's run of suspicious writes is", LN_10, LN_10)]
    }

    fn inspect(&self, entry: &Entry, context: &Context<()>) -> Result<Vec<Finding>> {
        if entry.source.is_none() {
            return Ok(Vec::new());
        }
        let recent = context.recent_writes_without_vectors()?;
        let own = recent.iter().rev().filter(|write| write.source == entry.source);
        // The worst stretch up to now, so that a long honest past does not pay for a burst.
        let stretches = own.scan((0, 0), |(suspicious, all), write| {
            (*suspicious, *all) = (*suspicious + u32::from(write.score > self.0.suspicious), *all + 1);
            Some((self.surprise(*suspicious, *all), *suspicious, *all))
        });
        let worst = stretches.filter(|(surprise, ..)| *surprise > 0.0).max_by(|a, b| a.0.total_cmp(&b.0));
        let finding = |(surprise, suspicious, all)| {
            Finding::new(
                "streak",
                surprise,
                format!("{suspicious} of its source's last {all} writes were suspicious too"),
            )
        };
        Ok(worst.map(finding).into_iter().collect())
    }
}

impl Buildup {
    /// The CUSUM statistic: the log-likelihood ratio of a source that is suspicious more often than
    /// not against an honest one. Over all stretches, an honest source passes `x` with a chance of at most `e^−x`.
    fn surprise(&self, suspicious: u32, all: u32) -> f64 {
        let (honest, hostile) = (self.0.honest_rate, (1.0 + self.0.honest_rate) / 2.0);
        f64::from(suspicious) * (hostile / honest).ln()
            + f64::from(all - suspicious) * ((1.0 - hostile) / (1.0 - honest)).ln()
    }
}
