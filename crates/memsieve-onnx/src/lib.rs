//! ONNX Runtime, model files and sentence encoders for memsieve. No other crate knows `ort`.
//!
//! The runtime and the models are fetched on first use and cached. After that nothing here touches
//! the network.

mod device;
mod encoder;
mod error;
mod hub;
mod model;
mod pins;
mod progress;
pub mod runtime;
mod session;
mod tokenizer;
mod wheel;

pub use device::Device;
pub use encoder::{Embedding, Encoder, Pooling};
pub use error::{Error, Result};
pub use hub::Hub;
pub use model::ModelSpec;
pub use progress::{Progress, Silent};
pub use tokenizer::Tokenizer;
