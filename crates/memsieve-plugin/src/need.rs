//! What a detector declares, so that the host can have it ready.

use serde::{Deserialize, Serialize};

use crate::Adapter;
#[cfg(doc)]
use crate::{Context, Detector, Host};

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
    /// The same encoder with a shallower adapter, which says what is worth classifying: [`Host::skim`].
    /// A detector may have one.
    Skimmer(Adapter),
    /// The policy's `intent` model, a language model, with this adapter:
    /// [`Host::classify_with_language_model`]. A detector may have one.
    LanguageClassifier(Adapter),
    /// The cross-encoder: [`Host::relevance`] and [`Host::relevances`].
    Relevance,
    /// The extractive reader: [`Host::answer`] and [`Host::answers`].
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
    /// An entry that has a conversation. A detector with this need is not called on any other, and is
    /// never calibrated. Any detector may ask for [`Context::conversation`] without it.
    Conversation,
    /// The moment `act`: [`Detector::inspect_call`]. Only a detector with this need is shown calls.
    Calls,
    /// A calibrated deployment. A detector with this need sits out until then, and needs no
    /// [`fit`](Detector::fit). Use it where only calibration can show what is normal in a store.
    Calibration,
}
