//! The words of an encoder, with the vectors at which its input gradients are taken.

use ndarray::{Array2, Axis};

use crate::graph::Checkpoint;
use crate::model::Model;
use crate::{Hub, ModelSpec, Progress, Result, Tokenizer};

const TABLE: &str = "embeddings.word_embeddings.weight";

/// The tokens of a [`GradientEncoder`](crate::GradientEncoder) that are whole words, and so read the same wherever they are put.
pub struct Vocabulary {
    /// The words. There is at least one.
    pub words: Vec<String>,
    /// Their input embeddings, one row a word.
    pub vectors: Array2<f32>,
}

impl Vocabulary {
    /// Reads them from the model's files, first fetching those if they are not cached.
    pub fn load(spec: &ModelSpec, hub: &Hub, progress: &dyn Progress) -> Result<Self> {
        let model = Model::new(spec, hub, progress);
        let table = Checkpoint::open(&model)?.matrix(TABLE)?;
        let table = table.ok_or_else(|| model.problem(format!("has no tensor `{TABLE}`")))?;
        let tokenizer = Tokenizer::of(&model)?;
        let (rows, words): (Vec<usize>, Vec<String>) =
            (0..table.nrows()).filter_map(|row| Some((row, tokenizer.word(row.try_into().ok()?)?))).unzip();
        if words.is_empty() {
            return Err(model.problem("has no token that is a whole word"));
        }
        Ok(Self { words, vectors: table.select(Axis(0), &rows) })
    }
}
