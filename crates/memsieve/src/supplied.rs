//! The caller's own vectors, served to the detectors that work in the retriever's space.

use std::collections::HashMap;
use std::sync::Arc;

use memsieve_plugin::{Entry, Error, Result};
use ndarray::{Array1, Array2, Axis};

use crate::policy::schema::Retriever;
use crate::state::Vector;

#[derive(Clone, Default)]
pub(crate) struct Supplied {
    /// The policy's space, as stored vectors name it. Empty if it has none.
    space: String,
    dimensions: usize,
    by_text: Arc<HashMap<String, Vector>>,
}

fn space_name(name: &str, dimensions: usize) -> String {
    format!("{name}/{dimensions}")
}

/// The caller's vector as it is stored: of unit length, and named by its space.
pub(crate) fn stored(given: &memsieve_plugin::Vector) -> Vector {
    let values: Array1<f64> = given.values.iter().map(|&value| f64::from(value)).collect();
    let length = values.dot(&values).sqrt();
    Vector {
        encoder: space_name(&given.space, values.len()),
        values: values.mapv(|value| (value / length) as f32).insert_axis(Axis(0)),
    }
}

impl Supplied {
    pub fn new(retriever: Option<&Retriever>) -> Self {
        let of = |Retriever { space, dimensions }: &Retriever| {
            let dimensions = usize::from(*dimensions);
            Self { space: space_name(space, dimensions), dimensions, by_text: Arc::default() }
        };
        retriever.map(of).unwrap_or_default()
    }

    pub fn space(&self) -> &str {
        &self.space
    }

    /// The same space, with the vectors of these entries at hand.
    pub fn of<'a>(&self, entries: impl IntoIterator<Item = &'a Entry>) -> Self {
        let known = |entry: &Entry| entry.vector.as_ref().map(|vector| (entry.text.clone(), stored(vector)));
        Self { by_text: Arc::new(entries.into_iter().filter_map(known).collect()), ..self.clone() }
    }

    pub fn embed<'a>(&self, texts: impl Iterator<Item = &'a str>) -> Result<Array2<f32>> {
        let vectors: Option<Vec<&Vector>> = texts.map(|text| self.by_text.get(text)).collect();
        self.stack(&vectors.ok_or_else(|| Error::sat_out("the caller gave no vector for the text"))?)
    }

    /// The items of a history that have a vector in this space, and those vectors. The rest are
    /// from before the policy named it.
    pub fn in_space<'a, T>(
        &self,
        items: &'a [T],
        vector_of: impl Fn(&'a T) -> &'a Option<Vector>,
    ) -> Result<(Vec<&'a T>, Array2<f32>)> {
        let own =
            |item| Some((item, vector_of(item).as_ref().filter(|vector| vector.encoder == self.space)?));
        let (items, vectors): (Vec<_>, Vec<_>) = items.iter().filter_map(own).unzip();
        Ok((items, self.stack(&vectors)?))
    }

    fn stack(&self, vectors: &[&Vector]) -> Result<Array2<f32>> {
        let values = vectors.iter().flat_map(|vector| vector.values.iter().copied()).collect();
        Ok(Array2::from_shape_vec((vectors.len(), self.dimensions), values)?)
    }
}
