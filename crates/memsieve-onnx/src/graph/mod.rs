//! ONNX graphs built from safetensors, since published exports give neither gradients nor attention.

pub(crate) mod bert;
mod builder;
mod checkpoint;
pub(crate) mod llama;
mod mixing;
mod packs;
mod proto;
mod six_bits;
mod weights;

use std::path::{Path, PathBuf};

use prost::Message;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use self::builder::{Graph, MICROSOFT};
pub(crate) use self::checkpoint::{Checkpoint, read_header};
use self::packs::{Pack, Weight};
use self::weights::Form;
use crate::bundle::{self, Bundle};
use crate::files::ensure_content;
use crate::model::Model;
use crate::{Precision, Result, runtime};

const IR_VERSION: i64 = 8;
const OPSET: i64 = 17;
/// The folder in the cache that has all graphs.
const FOLDER: &str = "graphs";

/// A graph in the cache.
pub(crate) struct Built {
    pub path: PathBuf,
    /// A hash of its structure and weights. It names the file, so a change of either builds anew.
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

/// Writes the graph and its weights to the cache, unless they are there and whole. A bundle must have them.
pub(crate) fn cached(graph: Graph, checkpoint: &Checkpoint, model: &Model<'_>) -> Result<Built> {
    let mut proto = graph.proto.into_inner();
    let weights = graph.weights.into_inner().into_iter();
    let mut weights =
        weights.map(|(name, form)| weight(name, form, checkpoint, model)).collect::<Result<Vec<_>>>()?;
    let multiplied = weights.iter().filter(|weight| !weight.name.starts_with("embeddings."));
    let multiplied_bytes = multiplied.map(Weight::bytes).sum();
    derive_columns_from_rows(&mut weights, &mut proto);
    let packs = Pack::all(weights, checkpoint)?;
    proto.initializer.extend(packs.iter().flat_map(Pack::initializers));
    let bytes = encoded(proto);
    let fingerprint =
        hex::encode(Sha256::new_with_prefix(&bytes).chain_update(checkpoint.hashes.concat()).finalize());

    let name = format!("{}.onnx", &fingerprint[..32]);
    let folder = runtime::cache_folder()?.join(FOLDER);
    let path = folder.join(&name);
    let locations = packs.iter().map(|pack| &pack.location).chain([&name]);
    let files: Vec<String> = locations.map(|location| format!("{FOLDER}/{location}")).collect();
    match Bundle::current()? {
        Some(bundle) => bundle.require_graph(&files, model.spec)?,
        None => {
            write_missing(&packs, &folder, checkpoint, model)?;
            ensure_content(&path, &bytes)?;
        }
    }
    bundle::note_cached_files(&model.spec.to_string(), files);
    Ok(Built { path, fingerprint, multiplied_bytes })
}

fn weight<'a>(name: String, form: Form, checkpoint: &'a Checkpoint, model: &Model<'_>) -> Result<Weight<'a>> {
    let stored = checkpoint.find(&name).ok_or_else(|| model.problem(format!("has no tensor `{name}`")))?;
    if !stored.is_float() {
        let dtype = stored.info.dtype;
        return Err(model.problem(format!("has `{name}` as {dtype}; use a checkpoint that is not quantised")));
    }
    Ok(Weight { name, form, stored })
}

/// A language model may use one table both to look tokens up and to predict them. Only its rows are
/// stored. ONNX Runtime computes the columns once, as it loads the graph, since they are a constant.
fn derive_columns_from_rows(weights: &mut Vec<Weight<'_>>, graph: &mut proto::Graph) {
    let tables = weights.iter().filter(|weight| weight.form == Form::Rows);
    let tables: Vec<String> = tables.map(|table| table.name.clone()).collect();
    let is_derived = |weight: &mut Weight<'_>| weight.form == Form::Columns && tables.contains(&weight.name);
    for columns in weights.extract_if(.., is_derived) {
        let transpose = proto::Node {
            op_type: "Transpose".to_owned(),
            input: vec![Form::Rows.name_of(&columns.name)],
            output: vec![columns.label()],
            ..Default::default()
        };
        graph.node.insert(0, transpose);
    }
}

fn write_missing(
    packs: &[Pack<'_>],
    folder: &Path,
    checkpoint: &Checkpoint,
    model: &Model<'_>,
) -> Result<()> {
    let missing: Vec<_> = packs.iter().filter(|pack| !pack.is_whole(folder)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let task = format!("building a graph of {}", model.spec);
    model.progress.task(&task, Some(missing.len() as u64), || {
        for pack in missing {
            pack.write(folder, checkpoint)?;
            model.progress.advance(1);
        }
        Ok(())
    })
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

#[cfg(test)]
mod tests;
