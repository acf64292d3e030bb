//! ONNX Runtime, model files and graphs for memsieve. No other crate knows `ort`.
//!
//! The runtime and the models are fetched on first use and cached. After that nothing here needs
//! the network.

mod classifier;
mod custom;
mod decoder;
mod device;
mod encoder;
mod error;
mod export;
mod files;
mod gradients;
mod graph;
mod hub;
mod language;
mod language_classifier;
mod model;
mod passes;
mod pieces;
mod pins;
mod pooling;
mod progress;
pub mod runtime;
mod session;
mod telemetry;
mod tokenizer;
mod vocabulary;
mod wheel;
mod window;

pub use classifier::{AnswerSpan, Classifier, Pooled, Task};
pub use custom::{CustomModel, Tensor};
pub use decoder::{Decoder, Past, Step, Wanted};
pub use device::{Compute, Device, Precision};
pub use encoder::{Embedding, Encoder};
pub use error::{Error, Result};
pub use gradients::{GradientEncoder, Gradients};
pub use hub::Hub;
pub use language::{Attended, LanguageModel, Reader, TokenValues};
pub use language_classifier::LanguageClassifier;
pub use model::ModelSpec;
pub use pooling::Pooling;
pub use progress::{Progress, Silent};
pub use tokenizer::Tokenizer;
pub use vocabulary::Vocabulary;
