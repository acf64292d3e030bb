//! A model's safetensors files, read one tensor at a time, and the adapter that changes them.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use half::{bf16, f16};
use ndarray::Array2;
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use serde::Deserialize;

use sha2::{Digest, Sha256};

use crate::files::ensure_content;
use crate::model::Model;
use crate::{Error, Result, runtime};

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
    file: PathBuf,
    data_start: u64,
    pub info: TensorInfo,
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
                let names: std::collections::BTreeSet<_> = index.weight_map.values().collect();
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
            let (data_start, header) = read_header(&shard.path).map_err(unusable)?;
            tensors.extend(Stored::all(&shard.path, data_start, &header));
        }
        Ok(Self {
            tensors,
            hashes: shards.into_iter().map(|shard| shard.sha256).collect(),
            adapted_layers: None,
        })
    }

    /// Adds the tensors of a low-rank adapter, given as the bytes of a safetensors file.
    pub fn adapted(mut self, adapter: &[u8], model: &Model<'_>) -> Result<Self> {
        let sha256 = hex::encode(Sha256::digest(adapter));
        let path = runtime::cache_folder()?.join("adapters").join(&sha256[..32]);
        ensure_content(&path, adapter)?;
        let unusable = |cause: String| model.problem(format!("cannot take a detector's adapter: {cause}"));
        let (data_start, header) = read_header(&path).map_err(|error| unusable(error.to_string()))?;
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
        let tensors = Stored::all(&path, data_start, &header);
        self.tensors.extend(tensors.map(|(name, stored)| (format!("adapter.{name}"), stored)));
        self.hashes.push(sha256);
        Ok(self)
    }

    /// A tensor's values as little-endian 32-bit floats, with the adapter's `up·down` added if it has them.
    pub(super) fn read(&self, name: &str, stored: &Stored) -> Result<Vec<u8>> {
        let factor = |part| self.tensors.get(&format!("adapter.{name}.{part}"));
        let Some((up, down)) = factor("up").zip(factor("down")) else { return stored.read_f32() };
        let (weight, up, down) = (stored.matrix()?, up.matrix()?, down.matrix()?);
        if (up.nrows(), down.ncols()) != weight.dim() || up.ncols() != down.nrows() {
            return Err(Error::inference(format!("the adapter's factors do not fit `{name}`")));
        }
        Ok((weight + up.dot(&down)).iter().flat_map(|value| value.to_le_bytes()).collect())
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

fn read_header(path: &Path) -> io::Result<(u64, Metadata)> {
    let (mut file, mut length) = (File::open(path)?, [0; 8]);
    file.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length).min(MAX_HEADER_BYTES);
    let header: Metadata = serde_json::from_reader(io::BufReader::new((&file).take(length)))?;
    if file.metadata()?.len() != 8 + length + header.data_len() as u64 {
        return Err(io::Error::other("it is cut short"));
    }
    Ok((8 + length, header))
}

impl Stored {
    fn all(file: &Path, data_start: u64, header: &Metadata) -> impl Iterator<Item = (String, Self)> {
        let stored = move |info: &TensorInfo| Self { file: file.to_owned(), data_start, info: info.clone() };
        header.tensors().into_iter().map(move |(name, info)| (name, stored(info)))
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
        let (start, end) = self.info.data_offsets;
        let mut bytes = vec![0; end - start];
        let mut file = File::open(&self.file).map_err(Error::file(&self.file))?;
        file.seek(SeekFrom::Start(self.data_start + start as u64))
            .and_then(|_| file.read_exact(&mut bytes))
            .map_err(Error::file(&self.file))?;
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
