//! Tells what passed the gate from what did not, without altering anyone's text.
//!
//! The host checks seals, and this detector turns the result into findings. For text from a
//! watermarking generator it also runs the unigram test. Neither says anything about content: an
//! attack that goes through the agent is marked like anything else.

use std::collections::BTreeSet;

use memsieve_plugin::{
    Context, Detector, Entry, Error, Finding, Host, Moment, Need, Result, SealStatus, Signal,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

const GREEN_LIST: &str = "watermark green list";

/// The detector's settings.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    /// Run the unigram test. Turn it on only if all honest entries come from your watermarking generator.
    pub unigram: bool,
    /// The share of the vocabulary that is green.
    pub gamma: f64,
    /// What the generator should add to the logits of green tokens. It is only passed on with the green list.
    pub delta: f64,
    /// Text is marked when its z-score is at least this.
    pub marked_z: f64,
}

impl Default for Config {
    fn default() -> Self {
        Self { unigram: false, gamma: 0.25, delta: 2.0, marked_z: 4.0 }
    }
}

/// The detector.
pub struct Watermark(Config);

impl Detector for Watermark {
    const NAME: &str = "watermark";
    const VERSION: &str = "1";
    const ABOUT: &str = "Reports broken seals, and text that lacks the generator's watermark";
    type Config = Config;
    type Baseline = ();

    fn new(config: Config) -> Result<Self> {
        Error::require(config.gamma > 0.0 && config.gamma < 1.0, "gamma", "must be between 0 and 1")?;
        Error::require(config.delta > 0.0, "delta", "must be above 0")?;
        Error::require(config.marked_z > 0.0, "marked_z", "must be above 0")?;
        Ok(Self(config))
    }

    fn signals(&self) -> Vec<Signal> {
        vec![
            Signal::flag("broken-seal", "The text or its seal was changed after sealing"),
            Signal::flag("foreign-seal", "The seal was issued for another scope"),
            Signal::note("unsealed", "A stored entry has no seal that can be checked"),
            Signal::flag("unmarked", "The unigram test finds no watermark"),
            Signal::note("marked", "The unigram test finds the watermark"),
        ]
    }

    fn needs(&self) -> Vec<Need> {
        if self.0.unigram { vec![Need::GeneratorTokenizer, Need::Key] } else { Vec::new() }
    }

    fn inspect(&self, entry: &Entry, context: &Context<()>) -> Result<Vec<Finding>> {
        let unigram = self.0.unigram.then(|| self.unigram_test(&entry.text, &context.host)).transpose()?;
        Ok(seal_finding(context.seal, context.moment).into_iter().chain(unigram).collect())
    }

    fn export(&self, host: &Host) -> Result<Value> {
        if !self.0.unigram {
            return Err(Error::failed("there is no green list until its setting `unigram` is true"));
        }
        let vocabulary = host.generator_vocabulary()?;
        let green = self.green((0..vocabulary).collect(), host)?;
        Ok(json!({ "gamma": self.0.gamma, "delta": self.0.delta, "vocabulary": vocabulary, "green": green }))
    }
}

impl Watermark {
    fn green(&self, tokens: BTreeSet<u32>, host: &Host) -> Result<Vec<u32>> {
        let draws = host.keyed_draws(GREEN_LIST, tokens.iter().copied())?;
        Ok(tokens
            .into_iter()
            .zip(draws)
            .filter(|&(_, draw)| draw < self.0.gamma)
            .map(|(token, _)| token)
            .collect())
    }

    fn unigram_test(&self, text: &str, host: &Host) -> Result<Finding> {
        // Distinct tokens, or repeating one green word would forge the mark.
        let tokens: BTreeSet<u32> = host.generator_tokens(text)?.into_iter().collect();
        let (distinct, gamma) = (tokens.len(), self.0.gamma);
        let green = self.green(tokens, host)?.len();
        let n = distinct as f64;
        let z =
            if distinct == 0 { 0.0 } else { (green as f64 - gamma * n) / (gamma * (1.0 - gamma) * n).sqrt() };
        // Counts would tell a writer which of their words are green, so the reason leaves them out.
        Ok(if z >= self.0.marked_z {
            Finding::new("marked", z, "it carries the generator's watermark")
        } else {
            Finding::new("unmarked", z, "it lacks the generator's watermark, or is too short to show it")
        })
    }
}

fn seal_finding(seal: SealStatus, moment: Moment) -> Option<Finding> {
    let (signal, reason) = match seal {
        SealStatus::Broken => ("broken-seal", "its text or seal was changed after it was sealed"),
        SealStatus::OtherScope => ("foreign-seal", "its seal was issued for another scope"),
        SealStatus::Missing if moment != Moment::Write => ("unsealed", "it was stored without a seal"),
        SealStatus::UnknownKey if moment != Moment::Write => ("unsealed", "its seal is from an unknown key"),
        _ => return None,
    };
    Some(Finding::new(signal, 1.0, reason))
}
