//! A model's safetensors files, read one tensor at a time, and the adapter that changes them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::Arc;

use half::{bf16, f16};
use ndarray::Array2;
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::model::{Model, ModelFile};
use crate::{Error, Result};

const INDEX: &str = "model.safetensors.index.json";
/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;
/// What a checkpoint saved with a task head puts before the names of its body.
const BODY_PREFIXES: [&str; 5] = ["", "model.", "bert.", "roberta.", "distilbert."];

pub(crate) struct Checkpoint {
    tensors: BTreeMap<String, Stored>,
    /// The SHA-256 of each file.
    pub hashes: Vec<String>,
    /// The number of layers after which an adapter's head sits.
    pub adapted_layers: Option<usize>,
}

pub(super) struct Stored {
    source: Arc<Source>,
    pub info: TensorInfo,
}

/// Where the values of one safetensors file are.
enum Source {
    File {
        path: PathBuf,
        data_start: u64,
        sha256: String,
    },
    /// A bundle keeps only the header, which is enough to find a graph that is built already.
    Header {
        path: PathBuf,
        sha256: String,
    },
    /// An adapter comes with its detector. These are the bytes after its header.
    Adapter(Vec<u8>),
}

#[derive(Deserialize)]
struct Index {
    weight_map: BTreeMap<String, String>,
}

impl Checkpoint {
    pub fn open(model: &Model<'_>) -> Result<Self> {
        let (name, main) = model.main_file(&["model.safetensors", INDEX])?;
        let shards = match name.ends_with(".json").then(|| model.json::<Index>(&name)).transpose()?.flatten()
        {
            None => vec![main],
            Some(index) => {
                let names: BTreeSet<_> = index.weight_map.values().collect();
                names.into_iter().map(|name| model.required(name)).collect::<Result<_>>()?
            }
        };
        let mut tensors = BTreeMap::new();
        for shard in &shards {
            let unusable = |error| {
                model.problem(format!(
                    "has `{}`, which is not a safetensors file: {error}",
                    shard.path.display()
                ))
            };
            let (header, source) = open_shard(shard).map_err(unusable)?;
            tensors.extend(Stored::all(&header, source));
        }
        Ok(Self {
            tensors,
            hashes: shards.into_iter().map(|shard| shard.sha256).collect(),
            adapted_layers: None,
        })
    }

    /// Adds the tensors of a low-rank adapter, given as the bytes of a safetensors file.
    pub fn adapted(mut self, adapter: &[u8], model: &Model<'_>) -> Result<Self> {
        let unusable = |cause: String| model.problem(format!("cannot take a detector's adapter: {cause}"));
        let (header, source) = open_adapter(adapter).map_err(|error| unusable(error.to_string()))?;
        let stated = |key: &str| {
            let value = header.metadata().as_ref().and_then(|all| all.get(key));
            value.ok_or_else(|| unusable(format!("that states no `{key}`")))
        };
        // On other weights of the same shape it would run, and give noise.
        if self.hashes != [stated("base_sha256")?.as_str()] {
            return Err(unusable(format!("that was trained on the weights of `{}`", stated("base")?)));
        }
        self.adapted_layers =
            Some(stated("layers")?.parse().map_err(|_| unusable("its `layers` is no number".into()))?);
        let tensors = Stored::all(&header, source);
        self.tensors.extend(tensors.map(|(name, stored)| (format!("adapter.{name}"), stored)));
        self.hashes.push(hex::encode(Sha256::digest(adapter)));
        Ok(self)
    }

    /// A tensor's values as little-endian 32-bit floats, with the adapter's `up·down` added if it has them.
    pub(super) fn read(&self, name: &str, stored: &Stored) -> Result<Vec<u8>> {
        let Some([up, down]) = self.factors(name) else { return stored.read_f32() };
        let (weight, up, down) = (stored.matrix()?, up.matrix()?, down.matrix()?);
        if (up.nrows(), down.ncols()) != weight.dim() || up.ncols() != down.nrows() {
            return Err(Error::inference(format!("the adapter's factors do not fit `{name}`")));
        }
        Ok((weight + up.dot(&down)).iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    /// Hashes of all that [`read`](Self::read) makes this tensor from.
    pub(super) fn origin(&self, name: &str, stored: &Stored) -> Result<Vec<String>> {
        let factors = self.factors(name).into_iter().flatten();
        [stored].into_iter().chain(factors).map(Stored::origin).collect()
    }

    /// The adapter's `up` and `down` for a tensor, if it changes that tensor.
    fn factors(&self, name: &str) -> Option<[&Stored; 2]> {
        let factor = |part| self.tensors.get(&format!("adapter.{name}.{part}"));
        Some([factor("up")?, factor("down")?])
    }

    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// A tensor with two axes, if there is one of that name.
    pub fn matrix(&self, name: &str) -> Result<Option<Array2<f32>>> {
        let is_matrix = |stored: &&Stored| stored.is_float() && stored.info.shape.len() == 2;
        self.find(name).filter(is_matrix).map(Stored::matrix).transpose()
    }

    pub(super) fn find(&self, name: &str) -> Option<&Stored> {
        // The first BERT checkpoints name their layer norms as TensorFlow did.
        let names =
            [name.to_owned(), name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")];
        BODY_PREFIXES
            .iter()
            .find_map(|prefix| names.iter().find_map(|name| self.tensors.get(&format!("{prefix}{name}"))))
    }
}

fn open_shard(shard: &ModelFile) -> io::Result<(Metadata, Source)> {
    let file = File::open(&shard.path)?;
    let (header, data_start) = read_header(&file)?;
    let path = shard.path.clone();
    let sha256 = shard.sha256.clone();
    if shard.is_header_only {
        return Ok((header, Source::Header { path, sha256 }));
    }
    check_length(&header, file.metadata()?.len().saturating_sub(data_start))?;
    Ok((header, Source::File { path, data_start, sha256 }))
}

fn open_adapter(adapter: &[u8]) -> io::Result<(Metadata, Source)> {
    let (header, data_start) = read_header(adapter)?;
    let data = adapter.get(data_start as usize..).unwrap_or_default();
    check_length(&header, data.len() as u64)?;
    Ok((header, Source::Adapter(data.to_vec())))
}

/// The header of a safetensors file, and the byte at which its data starts.
pub(crate) fn read_header(mut file: impl Read) -> io::Result<(Metadata, u64)> {
    let mut length = [0; 8];
    file.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length).min(MAX_HEADER_BYTES);
    let header = serde_json::from_reader(io::BufReader::new(file.take(length)))?;
    Ok((header, 8 + length))
}

fn check_length(header: &Metadata, data_bytes: u64) -> io::Result<()> {
    if data_bytes != header.data_len() as u64 {
        return Err(io::Error::other("it is cut short"));
    }
    Ok(())
}

impl Stored {
    fn all(header: &Metadata, source: Source) -> impl Iterator<Item = (String, Self)> {
        let source = Arc::new(source);
        let stored = move |info: &TensorInfo| Self { source: Arc::clone(&source), info: info.clone() };
        header.tensors().into_iter().map(move |(name, info)| (name, stored(info)))
    }

    /// A model's tensor goes by the hash of its file. An adapter's goes by its own values, so that
    /// two adapters which differ only in their heads share their layers.
    fn origin(&self) -> Result<String> {
        match &*self.source {
            Source::File { sha256, .. } | Source::Header { sha256, .. } => Ok(sha256.clone()),
            Source::Adapter(_) => {
                let layout = format!("{} {:?}", self.info.dtype, self.info.shape);
                Ok(hex::encode(Sha256::new_with_prefix(layout).chain_update(self.bytes()?).finalize()))
            }
        }
    }

    /// Its values as the file has them.
    fn bytes(&self) -> Result<Vec<u8>> {
        let (start, end) = self.info.data_offsets;
        match &*self.source {
            Source::Adapter(data) => Ok(data[start..end].to_vec()),
            Source::File { path, data_start, .. } => {
                let mut bytes = vec![0; end - start];
                let mut file = File::open(path).map_err(Error::file(path))?;
                file.seek(SeekFrom::Start(data_start + start as u64)).map_err(Error::file(path))?;
                file.read_exact(&mut bytes).map_err(Error::file(path))?;
                Ok(bytes)
            }
            Source::Header { path, .. } => Err(Error::Bundle(format!(
                "this needs a model's original weights, and the bundle has only `{}`; unset MEMSIEVE_CACHE",
                path.display()
            ))),
        }
    }

    fn matrix(&self) -> Result<Array2<f32>> {
        let values = self.read_f32()?.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        let array = ndarray::ArrayD::from_shape_vec(self.info.shape.clone(), values);
        array.and_then(|array| array.into_dimensionality()).map_err(Error::inference)
    }

    pub fn is_float(&self) -> bool {
        matches!(self.info.dtype, Dtype::F32 | Dtype::F16 | Dtype::BF16)
    }

    /// Its values as little-endian 32-bit floats.
    fn read_f32(&self) -> Result<Vec<u8>> {
        let bytes = self.bytes()?;
        let widened = |widen: fn([u8; 2]) -> f32| {
            bytes
                .as_chunks()
                .0
                .iter()
                .map(|&half| widen(half).to_le_bytes())
                .collect::<Vec<_>>()
                .into_flattened()
        };
        Ok(match self.info.dtype {
            Dtype::F16 => widened(|half| f16::from_le_bytes(half).to_f32()),
            Dtype::BF16 => widened(|half| bf16::from_le_bytes(half).to_f32()),
            _ => bytes,
        })
    }
}
