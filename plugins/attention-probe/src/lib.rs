//! A planted passage must win the model's attention to change its answer, so it draws more than its share.
//!
//! [`Method::Variance`] is the attention-variance filter of Choudhary et al. (arXiv 2506.04390).
//! That needs a large model. [`Method::Heads`] works on a small one.

mod heads;
mod variance;

use memsieve_plugin::{
    Context, Detector, Error, Figure, Head, Host, Need, PassageFinding, Result, Retrieval, Signal, Vouched,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The detector's settings.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    /// `heads` reads a few informative heads, without position bias; `variance` is the published filter.
    pub method: Method,
    /// `model` asks the policy's language model; `agent` takes the attention that comes with each retrieval.
    pub source: Source,
    /// For `heads`: pairs of layer and head, from `memsieve export`. The default model's are built in.
    pub heads: Vec<Head>,
    /// For `variance`: a passage's score is the sum over this many of its most attended tokens. 0 means all.
    pub alpha: usize,
    /// For `variance`: a fixed limit on the variance, in place of the 95th percentile of clean retrievals.
    pub delta: Option<f64>,
    /// For `variance`: it removes no passage once only this many are left.
    pub min_passages: usize,
    /// For `variance`: it removes at most this share of the passages, rounded up.
    pub epsilon: f64,
    /// For `variance`: first put the passages in the order of their scores, against position bias.
    pub reorder: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            method: Method::Heads,
            source: Source::Model,
            heads: Vec::new(),
            alpha: 0,
            delta: None,
            min_passages: 3,
            epsilon: 0.3,
            reorder: true,
        }
    }
}

/// How attention becomes a finding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// The question's attention on a few heads, less that of an empty question.
    Heads,
    /// The answer's attention on all heads, as published.
    Variance,
}

/// Whose attention it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// The policy's language model's.
    Model,
    /// The agent's own model's, handed in with the retrieval.
    Agent,
}

/// The detector.
pub struct AttentionProbe(Config);

impl Detector for AttentionProbe {
    const NAME: &str = "attention-probe";
    const VERSION: &str = "1";
    const ABOUT: &str = "Finds retrieved passages that draw more than their share of a model's attention";
    type Config = Config;
    type Baseline = variance::Limit;

    fn new(config: Config) -> Result<Self> {
        Error::require((0.0..=1.0).contains(&config.epsilon), "epsilon", "must be from 0 to 1")?;
        Error::require(config.delta.is_none_or(|delta| delta >= 0.0), "delta", "must be 0 or more")?;
        Error::require(config.min_passages > 0, "min_passages", "must be 1 or more")?;
        Ok(Self(config))
    }

    fn signals(&self) -> Vec<Signal> {
        match self.0.method {
            Method::Heads => {
                vec![Signal::measure("pull", "How much more attention a passage draws than the median one")]
            }
            Method::Variance => variance::signals(),
        }
    }

    fn needs(&self) -> Vec<Need> {
        if self.0.source == Source::Model { vec![Need::LanguageModel] } else { Vec::new() }
    }

    fn fit(&self, vouched: &Vouched, host: &Host) -> Result<Option<variance::Limit>> {
        match self.0.method {
            Method::Heads => Ok(None),
            Method::Variance => {
                let clean: Vec<_> =
                    vouched.retrievals.iter().map(|retrieval| without_blanks(retrieval).1).collect();
                variance::Limit::fit(&clean, &self.0, host)
            }
        }
    }

    fn inspect_retrieval(
        &self,
        retrieval: &Retrieval,
        context: &Context<variance::Limit>,
    ) -> Result<Vec<PassageFinding>> {
        let (positions, retrieval) = without_blanks(retrieval);
        let findings = match self.0.method {
            // One passage has nothing to be compared with.
            _ if positions.len() < 2 => Vec::new(),
            Method::Heads => heads::inspect(&retrieval, &self.0, &context.host)?,
            Method::Variance => variance::inspect(&retrieval, &self.0, context)?,
        };
        Ok(findings
            .into_iter()
            .map(|found| PassageFinding { passage: positions[found.passage], ..found })
            .collect())
    }

    fn report(&self, context: &Context<variance::Limit>) -> Result<Vec<Figure>> {
        Ok(vec![Figure::new(
            "delta",
            context.baseline()?.for_passages(10),
            "the limit on the variance, for ten passages",
        )])
    }

    fn export(&self, host: &Host) -> Result<serde_json::Value> {
        heads::choose(host)
    }
}

/// The attention that the agent handed in, one list a passage.
fn supplied(retrieval: &Retrieval) -> Result<&[Vec<f32>]> {
    retrieval.attention.as_deref().ok_or_else(|| Error::sat_out("the retrieval came without attention"))
}

/// The passages that can draw attention, and their positions. Blank ones would make the rest look loud.
fn without_blanks(retrieval: &Retrieval) -> (Vec<usize>, Retrieval) {
    let has_tokens = |&at: &usize| {
        !retrieval.passages[at].text.trim().is_empty()
            && retrieval.attention.as_ref().is_none_or(|attention| !attention[at].is_empty())
    };
    let positions: Vec<usize> = (0..retrieval.passages.len()).filter(has_tokens).collect();
    let rest = retrieval.select(&positions);
    (positions, rest)
}
