//! The trait that an author implements.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Adapter, Context, Entry, Error, Finding, Host, PassageFinding, Result, Retrieval, Signal};

/// A detector. It is called from many threads at once, and keeps no state of the deployment:
/// the [`Context`] supplies that.
pub trait Detector: Sized + Send + Sync + 'static {
    /// Its name in listings.
    const NAME: &'static str;
    /// Change it whenever the same input would give other values, so that users recalibrate.
    const VERSION: &'static str;
    /// One line on what it finds.
    const ABOUT: &'static str;

    /// Its `settings` table in the policy, or `()`. Doc comments on the fields become its help.
    type Config: DeserializeOwned + JsonSchema;
    /// What [`fit`](Self::fit) learns, or `()`. The host stores it.
    type Baseline: Serialize + DeserializeOwned + Send + Sync;

    /// Checks the settings and prepares to run.
    fn new(config: Self::Config) -> Result<Self>;

    /// Everything that it can report.
    fn signals(&self) -> Vec<Signal>;

    /// The models and keys that it asks the [`Host`] for. They are loaded before it runs, and a
    /// baseline is tied to them.
    fn needs(&self) -> Vec<Need> {
        Vec::new()
    }

    /// Learns from what the operator vouches for.
    ///
    /// Calibration calls this several times, each time with some of it left out.
    fn fit(&self, _vouched: &Vouched, _host: &Host) -> Result<Option<Self::Baseline>> {
        Ok(None)
    }

    /// Measures one entry: a write, or a retrieved passage that no current seal covers.
    ///
    /// A passage may itself be among the entries that were fitted. Leave that copy out if it matters.
    fn inspect(&self, _entry: &Entry, _context: &Context<Self::Baseline>) -> Result<Vec<Finding>> {
        Ok(Vec::new())
    }

    /// Measures the passages of a retrieval against each other and their query.
    fn inspect_retrieval(
        &self,
        _retrieval: &Retrieval,
        _context: &Context<Self::Baseline>,
    ) -> Result<Vec<PassageFinding>> {
        Ok(Vec::new())
    }

    /// Figures to show the operator after calibration.
    fn report(&self, _context: &Context<Self::Baseline>) -> Result<Vec<Figure>> {
        Ok(Vec::new())
    }

    /// Data that users need outside memsieve, printed by `memsieve export`.
    fn export(&self, _host: &Host) -> Result<serde_json::Value> {
        Err(Error::failed("it has nothing to export"))
    }
}

/// What the operator vouches for.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Vouched {
    /// Honest entries.
    pub entries: Vec<Entry>,
    /// Retrievals with no poison in them.
    pub retrievals: Vec<Retrieval>,
}

/// Something that the host must have ready for a detector.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Need {
    /// The sentence encoder: [`Host::embed`], [`Host::embed_windows`], and the vectors of queries
    /// and recent writes.
    Encoder,
    /// In place of `Encoder`: the same services, in the space of the user's retriever.
    ///
    /// Where the policy has a `retriever`, they answer with the caller's vectors. Then only the texts
    /// of the entries at hand can be embedded, each as one window, and asking for a text with no
    /// vector makes the detector sit out.
    Retriever,
    /// The tokenizer of the deployment's text generator: [`Host::generator_tokens`].
    GeneratorTokenizer,
    /// The encoder with a backward pass: [`Host::gradients`].
    Gradients,
    /// The language model: [`Host::attention`], [`Host::surprisal`] and [`Host::language_tokens`].
    LanguageModel,
    /// The multilingual encoder with this adapter: [`Host::classify`]. A detector may have one.
    Classifier(Adapter),
    /// The cross-encoder: [`Host::relevance`].
    Relevance,
    /// The extractive reader: [`Host::answer`].
    Reader,
    /// The entailment model: [`Host::entailment`].
    Entailment,
    /// The ONNX model of this name under the policy's `[models.custom]`: [`Host::run_model`].
    Model(String),
    /// The deployment's secret: [`Host::keyed_draws`].
    Key,
    /// The entry's place in its store: [`Context::neighbourhood`]. A detector with this need runs only
    /// in an audit of a whole store.
    Neighbourhood,
}

/// One figure in the report of a calibration.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Figure {
    /// Its name.
    pub name: String,
    /// Its value.
    pub value: f64,
    /// What it means for the operator.
    pub about: String,
}

impl Figure {
    /// A figure.
    pub fn new(name: &str, value: f64, about: impl Into<String>) -> Self {
        Self { name: name.to_owned(), value, about: about.into() }
    }
}
