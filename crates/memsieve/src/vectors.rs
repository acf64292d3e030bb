//! Embeddings as the state keeps them, and the caller's own embeddings as detectors get them.

use std::collections::HashMap;
use std::sync::Arc;

use memsieve_plugin::{Entry, Error, Result, Vector};
use ndarray::{Array1, Array2, Axis};
use serde::{Deserialize, Serialize};

use crate::policy::schema::Retriever;

/// An embedding, with the encoder that made it, so that two spaces are never mixed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StoredVector {
    pub encoder: String,
    /// It has one row, of unit length.
    #[serde(with = "memsieve_plugin::vectors")]
    pub values: Array2<f32>,
}

impl StoredVector {
    pub fn of_caller(given: &Vector) -> Self {
        let values: Array1<f64> = given.values.iter().map(|&value| f64::from(value)).collect();
        let length = values.dot(&values).sqrt();
        Self {
            encoder: space_name(&given.space, values.len()),
            values: values.mapv(|value| (value / length) as f32).insert_axis(Axis(0)),
        }
    }
}

/// The caller's vectors, for the detectors that work in the retriever's space.
#[derive(Clone, Default)]
pub(crate) struct CallerVectors {
    /// The policy's space, as stored vectors name it. It is empty if the policy has no retriever.
    space: String,
    dimensions: usize,
    by_text: Arc<HashMap<String, StoredVector>>,
}

fn space_name(name: &str, dimensions: usize) -> String {
    format!("{name}/{dimensions}")
}

impl CallerVectors {
    pub fn new(retriever: Option<&Retriever>) -> Self {
        let Some(retriever) = retriever else { return Self::default() };
        let dimensions = usize::from(retriever.dimensions);
        Self { space: space_name(&retriever.space, dimensions), dimensions, by_text: Arc::default() }
    }

    pub fn space(&self) -> &str {
        &self.space
    }

    pub fn is_in_space(&self, vector: &Vector) -> bool {
        space_name(&vector.space, vector.values.len()) == self.space
    }

    /// The same space, with the vectors of these entries at hand.
    pub fn of<'a>(&self, entries: impl IntoIterator<Item = &'a Entry>) -> Self {
        let with_vector = |entry: &Entry| {
            let vector = StoredVector::of_caller(entry.vector.as_ref()?);
            Some((entry.text.clone(), vector))
        };
        Self { by_text: Arc::new(entries.into_iter().filter_map(with_vector).collect()), ..self.clone() }
    }

    pub fn embed<'a>(&self, texts: impl Iterator<Item = &'a str>) -> Result<Array2<f32>> {
        let vectors: Option<Vec<&StoredVector>> = texts.map(|text| self.by_text.get(text)).collect();
        self.stack(&vectors.ok_or_else(|| Error::sat_out("the caller gave no vector for the text"))?)
    }

    /// The items of a history that have a vector in this space, and those vectors. The other items
    /// are from before the policy named the space.
    pub fn in_space<'a, T>(
        &self,
        items: &'a [T],
        vector_of: impl Fn(&'a T) -> &'a Option<StoredVector>,
    ) -> Result<(Vec<&'a T>, Array2<f32>)> {
        let mut usable = Vec::new();
        let mut vectors = Vec::new();
        for item in items {
            if let Some(vector) = vector_of(item)
                && vector.encoder == self.space
            {
                usable.push(item);
                vectors.push(vector);
            }
        }
        Ok((usable, self.stack(&vectors)?))
    }

    fn stack(&self, vectors: &[&StoredVector]) -> Result<Array2<f32>> {
        let values = vectors.iter().flat_map(|vector| vector.values.iter().copied()).collect();
        Ok(Array2::from_shape_vec((vectors.len(), self.dimensions), values)?)
    }
}
