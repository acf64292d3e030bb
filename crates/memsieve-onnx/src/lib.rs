//! ONNX Runtime, model files and graphs for memsieve. No other crate knows `ort`.
//!
//! The runtime and the models are fetched on first use and cached. After that nothing here needs
//! the network.
//!
//! Without the feature `runtime`, a policy can still name models, but loading one is an error.

mod device;
mod error;
mod folders;
mod progress;
mod spec;

// Each module has an attribute of its own, since rustfmt does not follow one out of `cfg_select!`.
#[cfg(feature = "runtime")]
pub mod bundle;
#[cfg(feature = "runtime")]
mod classifier;
#[cfg(feature = "runtime")]
mod custom;
#[cfg(feature = "runtime")]
mod decoder;
#[cfg(feature = "runtime")]
mod encoder;
#[cfg(feature = "runtime")]
mod export;
#[cfg(feature = "runtime")]
mod files;
#[cfg(feature = "runtime")]
mod gradients;
#[cfg(feature = "runtime")]
mod graph;
#[cfg(feature = "runtime")]
mod hub;
#[cfg(feature = "runtime")]
mod language;
#[cfg(feature = "runtime")]
mod language_classifier;
#[cfg(feature = "runtime")]
mod model;
#[cfg(feature = "runtime")]
mod passes;
#[cfg(feature = "runtime")]
mod pieces;
#[cfg(feature = "runtime")]
mod pins;
#[cfg(feature = "runtime")]
mod placement;
#[cfg(feature = "runtime")]
mod pooling;
#[cfg(feature = "runtime")]
mod provider;
#[cfg(feature = "runtime")]
pub mod runtime;
#[cfg(feature = "runtime")]
mod session;
#[cfg(feature = "runtime")]
mod telemetry;
#[cfg(feature = "runtime")]
mod tokenizer;
#[cfg(feature = "runtime")]
mod vocabulary;
#[cfg(feature = "runtime")]
mod webgpu;
#[cfg(feature = "runtime")]
mod wheel;
#[cfg(feature = "runtime")]
mod window;

#[cfg(not(feature = "runtime"))]
mod absent;

pub use device::{Compute, Device, Precision};
pub use error::{Error, Result};
pub use progress::{Progress, Silent};
pub use spec::{ModelSpec, Pooling};

cfg_select! {
    feature = "runtime" => {
        pub use classifier::{AnswerSpan, Classifier, Pooled, Task};
        pub use custom::{CustomModel, Tensor};
        pub use decoder::{Decoder, Past, Step, Wanted};
        pub use encoder::{Embedding, Encoder};
        pub use gradients::{GradientEncoder, Gradients};
        pub use hub::Hub;
        pub use language::{Attended, LanguageModel, Reader, TokenValues};
        pub use language_classifier::LanguageClassifier;
        pub use tokenizer::Tokenizer;
        pub use vocabulary::Vocabulary;
    }
    _ => {
        pub use absent::*;
    }
}
