//! ONNX graphs built from safetensors, since published exports give neither gradients nor attention.

pub(crate) mod bert;
mod builder;
mod checkpoint;
pub(crate) mod llama;
mod proto;

use std::io::Write;
use std::path::PathBuf;

use prost::Message;
use sha2::{Digest, Sha256};

use self::builder::Graph;
pub(crate) use self::checkpoint::Checkpoint;
use crate::hub::write_whole;
use crate::model::Model;
use crate::{Error, Result, runtime};

const IR_VERSION: i64 = 8;
const OPSET: i64 = 17;
const WEIGHTS_FILE: &str = "weights.bin";
/// ONNX Runtime maps a tensor into memory, and does not copy it, if it starts on such a boundary.
const ALIGNMENT: usize = 1 << 16;

/// A graph in the cache.
pub(crate) struct Built {
    pub path: PathBuf,
    /// A hash of its structure and weights. It names the folder, so a change of either builds anew.
    pub fingerprint: String,
}

/// Refuses a model of another family, before any weights are fetched.
pub(crate) fn check_family(model: &Model<'_>, known: &[&str]) -> Result<()> {
    let config: serde_json::Value = model.config()?;
    match config["model_type"].as_str().unwrap_or("unknown") {
        family if known.contains(&family) => Ok(()),
        family => Err(model.problem(format!(
            "has the architecture `{family}`; here memsieve supports `{}`",
            known.join("`, `")
        ))),
    }
}

/// Writes the graph and its weights to the cache, unless they are there.
pub(crate) fn cached(graph: Graph, checkpoint: &Checkpoint, model: &Model<'_>) -> Result<Built> {
    let mut proto = graph.proto.into_inner();
    proto.name = "memsieve".to_owned();
    let (mut tensors, mut end) = (Vec::new(), 0usize);
    for name in graph.weights.into_inner() {
        let stored =
            checkpoint.find(&name).ok_or_else(|| model.problem(format!("has no tensor `{name}`")))?;
        if !stored.is_float() {
            return Err(model.problem(format!(
                "has `{name}` as {}; use a checkpoint that is not quantised",
                stored.info.dtype
            )));
        }
        let (offset, length) =
            (end.next_multiple_of(ALIGNMENT), stored.info.shape.iter().product::<usize>() * size_of::<f32>());
        proto.initializer.push(external_tensor(name.clone(), &stored.info.shape, offset, length));
        tensors.push((offset - end, name, stored));
        end = offset + length;
    }
    let opset_import = vec![proto::OperatorSet { version: OPSET }];
    let bytes = proto::Model { ir_version: IR_VERSION, graph: Some(proto), opset_import }.encode_to_vec();
    let fingerprint =
        hex::encode(Sha256::new_with_prefix(&bytes).chain_update(checkpoint.hashes.concat()).finalize());

    let folder = runtime::cache_folder()?.join("graphs").join(&fingerprint[..32]);
    let (path, weights) = (folder.join("model.onnx"), folder.join(WEIGHTS_FILE));
    if weights.metadata().map(|file| file.len()).ok() != Some(end as u64) {
        let write = |file: &mut tempfile::NamedTempFile| {
            tensors.iter().try_for_each(|(padding, name, stored)| {
                model.progress.advance(1);
                let values = checkpoint.read(name, stored)?;
                file.write_all(&vec![0; *padding])
                    .and_then(|()| file.write_all(&values))
                    .map_err(Error::file(&weights))
            })
        };
        let task = format!("building a graph of {}", model.spec);
        model.progress.task(&task, Some(tensors.len() as u64), || write_whole(&weights, write))?;
    }
    if std::fs::read(&path).ok().as_ref() != Some(&bytes) {
        write_whole(&path, |file| file.write_all(&bytes).map_err(Error::file(&path)))?;
    }
    Ok(Built { path, fingerprint })
}

fn external_tensor(name: String, shape: &[usize], offset: usize, length: usize) -> proto::Tensor {
    let place = [
        ("location", WEIGHTS_FILE.to_owned()),
        ("offset", offset.to_string()),
        ("length", length.to_string()),
    ];
    proto::Tensor {
        name,
        dims: shape.iter().map(|&size| size as i64).collect(),
        data_type: proto::FLOAT,
        external_data: place.map(|(key, value)| proto::KeyValue { key: key.to_owned(), value }).into(),
        is_external: true,
        ..Default::default()
    }
}
