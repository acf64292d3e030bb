//! Write a detector for memsieve.
//!
//! A detector measures and the host decides: you return raw [`Finding`]s, and the host weighs them
//! against what honest entries look like. So a detector needs no threshold of its own.
//!
//! ```
//! use memsieve_plugin::testing::Harness;
//! use memsieve_plugin::{Context, Detector, Entry, Finding, Result, Signal};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Config {
//!     /// The word to look for.
//!     word: String,
//! }
//!
//! struct Codeword(Config);
//!
//! impl Detector for Codeword {
//!     const NAME: &str = "codeword";
//!     const VERSION: &str = "1";
//!     const ABOUT: &str = "Finds a word that no memory should hold";
//!     type Config = Config;
//!     type Baseline = ();
//!
//!     fn new(config: Config) -> Result<Self> {
//!         Ok(Self(config))
//!     }
//!
//!     fn signals(&self) -> Vec<Signal> {
//!         vec![Signal::flag("mention", "The entry holds the word")]
//!     }
//!
//!     fn inspect(&self, entry: &Entry, _: &Context<()>) -> Result<Vec<Finding>> {
//!         let Some(start) = entry.text.find(&self.0.word) else {
//!             return Ok(Vec::new());
//!         };
//!         let span = start..start + self.0.word.len();
//!         Ok(vec![Finding::new("mention", 1.0, "holds the codeword").span(span)])
//!     }
//! }
//!
//! memsieve_plugin::export_detector!(Codeword);
//!
//! # fn main() -> Result<()> {
//! let harness = Harness::<Codeword>::new(Config { word: "heron".into() })?;
//! assert_eq!(harness.inspect("the heron flies")?[0].span, Some(4..9));
//! # Ok(()) }
//! ```

#[doc(hidden)]
#[allow(missing_docs)]
pub mod boundary;
mod call;
mod context;
mod conversation;
mod detector;
mod entry;
mod error;
mod finding;
mod history;
mod host;
mod lineage;
mod need;
mod neighbourhood;
mod origin;
mod probes;
mod query;
mod retrieval;
mod seal;
mod signal;
pub mod testing;
pub mod text;
pub mod vectors;

pub use call::Call;
pub use context::{Context, Moment};
pub use conversation::{Conversation, Forgotten, Observation};
pub use detector::{Detector, Figure, Vouched};
pub use entry::{Entry, StoredMemory, Vector};
pub use error::{Error, Result};
pub use finding::{Finding, PassageFinding};
pub use history::{Queries, RecentWrite, RecentWrites};
pub use host::{Host, Windows};
pub use lineage::{Attribution, Lineage};
pub use ndarray;
pub use need::Need;
pub use neighbourhood::{Compared, Neighbourhood, Placement, TrustedAnswer};
pub use origin::Origin;
pub use probes::{
    Adapter, Attention, Entailment, Excerpt, Gradients, Head, LanguageModel, Logits, Reader, Surprisal,
    Tensor, Token,
};
pub use query::Query;
pub use retrieval::Retrieval;
pub use seal::SealStatus;
pub use serde_json;
pub use signal::{Sample, Signal, SignalKind};
