//! The trait that an author implements.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Call, Context, Entry, Error, Finding, Host, Need, PassageFinding, Result, Retrieval, Signal};

/// A detector. It is called from many threads at once, and keeps no state of the deployment:
/// the [`Context`] supplies that.
pub trait Detector: Sized + Send + Sync + 'static {
    /// Its name in listings.
    const NAME: &'static str;
    /// Change it whenever the same input would give other values. The host then fits the detector
    /// again by itself, so that new values are never weighed against old ones.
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
    /// Calibration calls this several times, each time with some of it left out. A detector that
    /// learns nothing, and only waits for calibration, declares [`Need::Calibration`] instead.
    fn fit(&self, _vouched: &Vouched, _host: &Host) -> Result<Option<Self::Baseline>> {
        Ok(None)
    }

    /// Measures one entry: a write, a retrieved passage, or a stored entry in an audit.
    ///
    /// A current seal spares a passage only the detectors that saw its text, so this may be called
    /// with [`SealStatus::Current`](crate::SealStatus::Current).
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

    /// Measures a tool call that the agent is about to make. Declare [`Need::Calls`] to be shown calls.
    ///
    /// No calls are calibrated, so report flags, notes or graded signals. A finding has no span here.
    fn inspect_call(&self, _call: &Call, _context: &Context<Self::Baseline>) -> Result<Vec<Finding>> {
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

/// The entries and retrievals that the operator vouches for as honest.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Vouched {
    /// Honest entries.
    pub entries: Vec<Entry>,
    /// Retrievals with no poison in them.
    pub retrievals: Vec<Retrieval>,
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
    /// A figure with its name, its value and what it means.
    pub fn new(name: &str, value: f64, about: impl Into<String>) -> Self {
        Self { name: name.to_owned(), value, about: about.into() }
    }
}
