//! ONNX graphs built from safetensors, since published exports give neither gradients nor attention.

pub(crate) mod bert;
mod builder;
mod checkpoint;
pub(crate) mod llama;
mod proto;
mod weights;

use std::io::Write;
use std::path::{Path, PathBuf};

use prost::Message;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use self::builder::{Graph, MICROSOFT};
pub(crate) use self::checkpoint::Checkpoint;
use self::checkpoint::Stored;
use self::weights::Form;
use crate::files::{ensure_content, remembered_sha256, write_whole};
use crate::model::Model;
use crate::{Error, Precision, Result, runtime};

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
    /// The size of the weights that a pass reads in full, which tables of embeddings are not.
    pub multiplied_bytes: usize,
}

/// The `config.json` of the models that one builder of graphs knows.
pub(crate) trait Architecture: DeserializeOwned {
    const FAMILIES: &[&str];

    /// What the graph cannot express, if anything.
    fn unsupported(&self) -> Option<String>;

    /// Refuses a model of another kind, before any weights are fetched.
    fn of(model: &Model<'_>) -> Result<Self> {
        let untyped: serde_json::Value = model.config()?;
        let family = untyped["model_type"].as_str().unwrap_or("unknown");
        if !Self::FAMILIES.contains(&family) {
            let known = Self::FAMILIES.join("`, `");
            return Err(
                model.problem(format!("has the architecture `{family}`; here memsieve supports `{known}`"))
            );
        }
        let config: Self = model.config()?;
        match config.unsupported() {
            Some(feature) => Err(model.problem(format!("has {feature}, which memsieve does not support"))),
            None => Ok(config),
        }
    }
}

/// A tensor's place in the file of weights.
struct Placed<'a> {
    name: String,
    form: Form,
    stored: &'a Stored,
    /// The bytes between it and the one before.
    padding: usize,
}

/// Writes the graph and its weights to the cache, unless they are there and whole.
pub(crate) fn cached(graph: Graph, checkpoint: &Checkpoint, model: &Model<'_>) -> Result<Built> {
    let mut proto = graph.proto.into_inner();
    let (mut tensors, mut end, mut multiplied_bytes) = (Vec::new(), 0usize, 0);
    for (name, form) in graph.weights.into_inner() {
        let stored =
            checkpoint.find(&name).ok_or_else(|| model.problem(format!("has no tensor `{name}`")))?;
        if !stored.is_float() {
            return Err(model.problem(format!(
                "has `{name}` as {}; use a checkpoint that is not quantised",
                stored.info.dtype
            )));
        }
        let (shape, (data_type, bytes)) = (form.shape(&stored.info.shape), form.element());
        let length = shape.iter().product::<usize>() * bytes;
        let offset =
            if length < ALIGNMENT { end.next_multiple_of(64) } else { end.next_multiple_of(ALIGNMENT) };
        proto
            .initializer
            .push(proto::Tensor { data_type, ..external(form.name_of(&name), &shape, offset, length) });
        multiplied_bytes += if name.starts_with("embeddings.") { 0 } else { length };
        tensors.push(Placed { name, form, stored, padding: offset - end });
        end = offset + length;
    }
    let bytes = encoded(proto);
    let fingerprint =
        hex::encode(Sha256::new_with_prefix(&bytes).chain_update(checkpoint.hashes.concat()).finalize());

    let folder = runtime::cache_folder()?.join("graphs").join(&fingerprint[..32]);
    let (path, weights, seal) =
        (folder.join("model.onnx"), folder.join(WEIGHTS_FILE), folder.join("weights.sha256"));
    let as_written = std::fs::read_to_string(&seal).ok();
    if as_written.is_none() || remembered_sha256(&weights).ok() != as_written {
        ensure_content(&seal, write_weights(&weights, &tensors, checkpoint, model)?.as_bytes())?;
    }
    ensure_content(&path, &bytes)?;
    Ok(Built { path, fingerprint, multiplied_bytes })
}

/// Returns the file's SHA-256.
fn write_weights(
    path: &Path,
    tensors: &[Placed<'_>],
    checkpoint: &Checkpoint,
    model: &Model<'_>,
) -> Result<String> {
    let mut hash = Sha256::new();
    let write = |file: &mut tempfile::NamedTempFile| {
        tensors.iter().try_for_each(|Placed { name, form, stored, padding }| {
            model.progress.advance(1);
            let width = stored.info.shape.last().copied().unwrap_or_default();
            [vec![0; *padding], form.encode(checkpoint.read(name, stored)?, width)].iter().try_for_each(
                |bytes| {
                    hash.update(bytes);
                    file.write_all(bytes).map_err(Error::file(path))
                },
            )
        })
    };
    let task = format!("building a graph of {}", model.spec);
    model.progress.task(&task, Some(tensors.len() as u64), || write_whole(path, write))?;
    Ok(hex::encode(hash.finalize()))
}

/// A graph to try a device with: the mean of each row of a matrix's square. It has a product and
/// reductions, for which CUDA needs cuBLAS and cuDNN.
pub(crate) fn trial() -> Vec<u8> {
    let graph = Graph::new(Precision::Fp32);
    let matrix = graph.input("matrix");
    let square = matrix.matmul(matrix);
    graph.output("means", square.mean().after(square));
    encoded(graph.proto.into_inner())
}

fn encoded(graph: proto::Graph) -> Vec<u8> {
    let opsets = [("", OPSET), (MICROSOFT, 1)];
    proto::Model {
        ir_version: IR_VERSION,
        graph: Some(proto::Graph { name: "memsieve".to_owned(), ..graph }),
        opset_import: opsets
            .map(|(domain, version)| proto::OperatorSet { domain: domain.to_owned(), version })
            .into(),
    }
    .encode_to_vec()
}

fn external(name: String, shape: &[usize], offset: usize, length: usize) -> proto::Tensor {
    let place = [
        ("location", WEIGHTS_FILE.to_owned()),
        ("offset", offset.to_string()),
        ("length", length.to_string()),
    ];
    proto::Tensor {
        name,
        dims: shape.iter().map(|&size| size as i64).collect(),
        external_data: place.map(|(key, value)| proto::KeyValue { key: key.to_owned(), value }).into(),
        is_external: true,
        ..Default::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Hub, ModelSpec, Silent};

    #[test]
    fn a_damaged_graph_or_file_of_weights_is_built_again() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/distilbert");
        let (spec, hub) = (ModelSpec { path: Some(folder), ..ModelSpec::default() }, Hub::from_env());
        let model = Model::new(&spec, &hub, &Silent);
        let (config, checkpoint) = (bert::Config::of(&model).unwrap(), Checkpoint::open(&model).unwrap());
        let build = || cached(config.graph(Precision::Int8), &checkpoint, &model).unwrap().path;
        for path in [build(), build().with_file_name(WEIGHTS_FILE)] {
            let whole = std::fs::read(&path).unwrap();
            std::fs::write(&path, Vec::from_iter(whole.iter().map(|byte| byte ^ 1))).unwrap();
            build();
            assert!(std::fs::read(&path).unwrap() == whole);
        }
    }
}
