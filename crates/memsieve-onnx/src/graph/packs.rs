//! The files that hold the graphs' weights.
//!
//! A *pack* is one file, with the tensors of one layer or with one tensor from outside the layers. Its
//! name is a hash of what it is made from. So graphs with equal weights name the same file, which is
//! built once, stored once and mapped into memory once.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::checkpoint::{Checkpoint, Stored};
use super::proto;
use super::weights::Form;
use crate::files::{ensure_content, remembered_sha256, write_whole};
use crate::model::fingerprint;
use crate::{Error, Result};

/// The packs' folder. ONNX Runtime reads no file from outside a graph's own folder, so it is in there.
const FOLDER: &str = "weights";
/// Each tensor starts on a cache line.
const ALIGNMENT: usize = 64;

/// One of a checkpoint's tensors, in the form that a graph uses.
pub(super) struct Weight<'a> {
    pub name: String,
    pub form: Form,
    pub stored: &'a Stored,
}

impl Weight<'_> {
    /// What the graph calls it.
    pub fn label(&self) -> String {
        self.form.name_of(&self.name)
    }

    pub fn bytes(&self) -> usize {
        let (_, element_bytes) = self.form.element();
        self.shape().iter().product::<usize>() * element_bytes
    }

    fn shape(&self) -> Vec<usize> {
        self.form.shape(&self.stored.info.shape)
    }

    /// Its layer, such as `encoder.layer.3`, or else its own label.
    ///
    /// A table of embeddings thus starts a file, where every system can map it into memory.
    fn group(&self) -> String {
        let parts: Vec<&str> = self.name.split('.').collect();
        match parts.iter().position(|part| part.parse::<usize>().is_ok()) {
            Some(number) => parts[..=number].join("."),
            None => self.label(),
        }
    }
}

pub(super) struct Pack<'a> {
    /// Its path from the graphs' folder.
    pub location: String,
    /// Each weight, with the byte at which it starts.
    placed: Vec<(Weight<'a>, usize)>,
}

impl<'a> Pack<'a> {
    /// The packs that hold these weights.
    pub fn all(weights: Vec<Weight<'a>>, checkpoint: &Checkpoint) -> Result<Vec<Self>> {
        let mut groups: BTreeMap<String, Vec<Weight<'a>>> = BTreeMap::new();
        for weight in weights {
            groups.entry(weight.group()).or_default().push(weight);
        }
        groups.into_values().map(|weights| Self::new(weights, checkpoint)).collect()
    }

    fn new(mut weights: Vec<Weight<'a>>, checkpoint: &Checkpoint) -> Result<Self> {
        // Two graphs may use the same tensors in different orders.
        weights.sort_by_cached_key(Weight::label);
        let mut placed = Vec::new();
        let mut recipe = Vec::new();
        let mut end = 0usize;
        for weight in weights {
            let offset = end.next_multiple_of(ALIGNMENT);
            end = offset + weight.bytes();
            recipe.push((weight.label(), offset, checkpoint.origin(&weight.name, weight.stored)?));
            placed.push((weight, offset));
        }
        Ok(Self { location: format!("{FOLDER}/{}", &fingerprint(&recipe)[..32]), placed })
    }

    /// The entries by which a graph refers to these weights.
    pub fn initializers(&self) -> impl Iterator<Item = proto::Tensor> {
        self.placed.iter().map(|(weight, offset)| {
            let place = [
                ("location", self.location.clone()),
                ("offset", offset.to_string()),
                ("length", weight.bytes().to_string()),
            ];
            let (data_type, _) = weight.form.element();
            proto::Tensor {
                name: weight.label(),
                data_type,
                dims: weight.shape().iter().map(|&size| size as i64).collect(),
                external_data: place
                    .map(|(key, value)| proto::KeyValue { key: key.to_owned(), value })
                    .into(),
                is_external: true,
                ..Default::default()
            }
        })
    }

    /// Whether the file is there, and has the hash that was noted when it was written.
    pub fn is_whole(&self, graphs: &Path) -> bool {
        let path = graphs.join(&self.location);
        let Ok(as_written) = std::fs::read_to_string(path.with_extension("sha256")) else { return false };
        remembered_sha256(&path).is_ok_and(|found| found == as_written)
    }

    pub fn write(&self, graphs: &Path, checkpoint: &Checkpoint) -> Result<()> {
        let path = graphs.join(&self.location);
        let mut hash = Sha256::new();
        write_whole(&path, |file| {
            let mut end = 0;
            for (weight, offset) in &self.placed {
                let padding = vec![0; offset - end];
                let width = weight.stored.info.shape.last().copied().unwrap_or_default();
                let values = weight.form.encode(checkpoint.read(&weight.name, weight.stored)?, width);
                for bytes in [&padding, &values] {
                    hash.update(bytes);
                    file.write_all(bytes).map_err(Error::file(&path))?;
                }
                end = offset + values.len();
            }
            Ok(())
        })?;
        ensure_content(&path.with_extension("sha256"), hex::encode(hash.finalize()).as_bytes())
    }
}
