//! What the host's models reveal of their workings.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayD};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

/// The gradients of an encoder's loss on one window of text.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Gradients {
    /// The bytes of the window that each token stands for. Those of control tokens are empty.
    pub tokens: Vec<Range<usize>>,
    /// The gradient at the input embeddings, with one row for each token.
    #[serde(with = "crate::vectors")]
    pub input: Array2<f32>,
    /// The gradient at the weights of the last layer's last linear map.
    #[serde(with = "crate::vectors")]
    pub last_layer: Array2<f32>,
}

/// How unexpected each token of a text is to the language model.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Surprisal {
    /// The bytes of the text that each token stands for.
    pub tokens: Vec<Range<usize>>,
    /// The negative natural logarithm of each token's probability.
    pub nats: Vec<f32>,
}

/// One of the language model's tokens.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Token {
    /// Its number in the vocabulary.
    pub id: u32,
    /// The bytes of the text that it stands for.
    pub span: Range<usize>,
}

/// An [`Adapter`]'s outputs on one text, pooled over its tokens.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Logits {
    /// The mean of each output.
    pub mean: Array1<f32>,
    /// The highest value of each output.
    pub peak: Array1<f32>,
}

/// The words of a passage that best answer a question.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Excerpt {
    /// Their bytes in the passage.
    pub span: Range<usize>,
    /// The reader's logit for them. Around 0 it is guessing, and at 20 it is sure.
    pub confidence: f32,
}

/// How a hypothesis stands to a premise, as the natural logarithms of three probabilities.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Entailment {
    /// The hypothesis follows from the premise.
    pub entails: f32,
    /// The hypothesis may or may not hold.
    pub neutral: f32,
    /// The hypothesis cannot hold.
    pub contradicts: f32,
}

/// A detector's own classifier: a head, and low-rank changes to the policy's `multilingual` or `intent` model.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Adapter(Arc<ByteBuf>);

impl Adapter {
    /// Takes the bytes of a safetensors file. `docs/models.md` gives its layout.
    pub fn new(safetensors: &[u8]) -> Self {
        Self(Arc::new(ByteBuf::from(safetensors)))
    }

    /// The file's bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Debug for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The weights are left out, since messages about a `Need` print this.
        f.write_str("..")
    }
}

/// An attention head, as its layer and its number within that layer, both from 0.
pub type Head = (usize, usize);

/// Whose attention to the passages is measured.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Reader {
    /// The tokens of this question, averaged. Nothing is generated.
    Question(String),
    /// The tokens of the model's answer to this question, summed.
    Answer(String),
}

/// The attention that one reader paid to one passage.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Attention {
    /// The bytes of the passage that each token stands for.
    pub tokens: Vec<Range<usize>>,
    /// The weights, with one row for each head and one column for each token.
    #[serde(with = "crate::vectors")]
    pub weights: Array2<f32>,
}

/// The language model's shape and identity.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LanguageModel {
    /// Its number of layers.
    pub layers: usize,
    /// The number of attention heads in each.
    pub heads: usize,
    /// The SHA-256 of each file of its weights.
    pub weights: Vec<String>,
}

/// An input or output of a detector's own ONNX model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Tensor {
    /// 32-bit floats.
    Float(ArrayD<f32>),
    /// 64-bit integers.
    Integer(ArrayD<i64>),
}
