//! A model's safetensors files, read one tensor at a time.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use serde::Deserialize;

use crate::model::Model;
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
            let stored =
                |info: &TensorInfo| Stored { file: shard.path.clone(), data_start, info: info.clone() };
            tensors.extend(header.tensors().into_iter().map(|(name, info)| (name, stored(info))));
        }
        Ok(Self { tensors, hashes: shards.into_iter().map(|shard| shard.sha256).collect() })
    }

    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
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
    pub fn is_float(&self) -> bool {
        matches!(self.info.dtype, Dtype::F32 | Dtype::F16 | Dtype::BF16)
    }

    /// Its values as little-endian 32-bit floats.
    pub fn read_f32(&self) -> Result<Vec<u8>> {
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
