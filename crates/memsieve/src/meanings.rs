//! The vectors of a text's sentences, by the multilingual encoder, in one byte a number.

use std::sync::Arc;

use memsieve_onnx::Encoder;
use memsieve_plugin::ndarray::Array1;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::error::Result;

/// No number of a unit vector with hundreds of dimensions comes near a half, so the range ends there.
const STEPS_PER_UNIT: f32 = 254.0;

/// This type is part of the state's format.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Meanings {
    /// The start of the encoder's fingerprint, so that two spaces are never mixed.
    encoder: String,
    count: usize,
    /// The vectors one after another, as signed bytes.
    values: Arc<ByteBuf>,
}

fn name_of(encoder: &Encoder) -> &str {
    &encoder.fingerprint()[..16]
}

impl Meanings {
    pub fn of(sentences: &[&str], encoder: &Encoder) -> Result<Self> {
        Ok(Self::of_vectors(&encoder.embed_sentences(sentences)?, encoder))
    }

    /// The same for several texts. Their sentences share the encoder's passes, and the cores.
    pub fn of_each(texts: &[Vec<&str>], encoder: &Encoder) -> Result<Vec<Self>> {
        let mut vectors = encoder.embed_sentences(&texts.concat())?.into_iter();
        let of_text = |sentences: &Vec<&str>| {
            Self::of_vectors(&Vec::from_iter(vectors.by_ref().take(sentences.len())), encoder)
        };
        Ok(texts.iter().map(of_text).collect())
    }

    fn of_vectors(vectors: &[Array1<f32>], encoder: &Encoder) -> Self {
        let rounded = |value: &f32| ((value * STEPS_PER_UNIT).round() as i8).cast_unsigned();
        let values: Vec<u8> = vectors.iter().flatten().map(rounded).collect();
        Self { encoder: name_of(encoder).to_owned(), count: vectors.len(), values: Arc::new(values.into()) }
    }

    /// Whether this encoder made them, for this many sentences.
    pub fn fit(&self, encoder: &Encoder, count: usize) -> bool {
        self.encoder == name_of(encoder) && self.count == count
    }

    pub fn bytes(&self) -> usize {
        self.values.len()
    }

    /// The cosine between one of these sentences and one of another text's.
    pub fn cosine(&self, position: usize, other: &Self, other_position: usize) -> f32 {
        let pairs = self.row(position).iter().zip(other.row(other_position));
        let sum: i32 = pairs.map(|(a, b)| i32::from(a.cast_signed()) * i32::from(b.cast_signed())).sum();
        sum as f32 / (STEPS_PER_UNIT * STEPS_PER_UNIT)
    }

    fn row(&self, position: usize) -> &[u8] {
        let width = self.values.len() / self.count;
        &self.values[position * width..][..width]
    }
}
