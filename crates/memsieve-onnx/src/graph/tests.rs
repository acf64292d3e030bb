//! How built graphs are stored. `tests/graphs.rs` checks what they compute.

use std::collections::BTreeSet;
use std::fs;

use safetensors::tensor::{Dtype, TensorView};

use super::*;
use crate::{Hub, ModelSpec, Silent};

/// Runs a test on a copy of a tiny model. Its weights get a mark, so that no other test shares its graphs.
fn with_model(fixture: &str, mark: &str, test: impl FnOnce(&Model<'_>)) {
    let original = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(fixture);
    let folder = tempfile::tempdir().unwrap();
    fs::copy(original.join("config.json"), folder.path().join("config.json")).unwrap();
    let weights = fs::read(original.join("model.safetensors")).unwrap();
    let tensors = safetensors::SafeTensors::deserialize(&weights).unwrap().tensors();
    let marked = safetensors::serialize(tensors, Some([("mark".to_owned(), mark.to_owned())].into()));
    fs::write(folder.path().join("model.safetensors"), marked.unwrap()).unwrap();
    let spec = ModelSpec { path: Some(folder.path().into()), ..ModelSpec::default() };
    test(&Model::new(&spec, &Hub::from_env(), &Silent));
}

/// The file of each weight that a graph stores, by the weight's label.
fn stored_weights(built: &Built) -> Vec<(String, PathBuf)> {
    let graph = proto::Model::decode(&*fs::read(&built.path).unwrap()).unwrap().graph.unwrap();
    let external = graph.initializer.into_iter().filter(|tensor| tensor.is_external);
    external.map(|tensor| (tensor.name, built.path.with_file_name(&tensor.external_data[0].value))).collect()
}

/// The labels of the weights that `built` keeps in files which `other` does not use.
fn unshared(built: &Built, other: &Built) -> Vec<String> {
    let others: BTreeSet<PathBuf> = stored_weights(other).into_iter().map(|(_, file)| file).collect();
    let own = stored_weights(built).into_iter().filter(|(_, file)| !others.contains(file));
    own.map(|(label, _)| label).collect()
}

/// The tiny DistilBERT's first layers, with a head and a change to layer 0 that are filled with these values.
fn adapted_graph(model: &Model<'_>, layers: usize, head: f32, change: f32) -> Built {
    let checkpoint = Checkpoint::open(model).unwrap();
    let head = head.to_le_bytes().repeat(8);
    let change = change.to_le_bytes().repeat(8);
    let view = |shape: &[usize], bytes| TensorView::new(Dtype::F32, shape.to_vec(), bytes).unwrap();
    let tensors = [
        ("head.weight", view(&[1, 8], &head[..])),
        ("head.bias", view(&[1], &head[..4])),
        ("transformer.layer.0.attention.q_lin.weight.up", view(&[8, 1], &change[..])),
        ("transformer.layer.0.attention.q_lin.weight.down", view(&[1, 8], &change[..])),
    ];
    let stated = [("base_sha256", checkpoint.hashes[0].clone()), ("layers", layers.to_string())];
    let metadata = stated.map(|(key, value)| (key.to_owned(), value)).into();
    let adapter = safetensors::serialize(tensors, Some(metadata)).unwrap();
    let checkpoint = checkpoint.adapted(&adapter, model).unwrap();
    let graph = bert::Config::of(model)
        .unwrap()
        .graph_with_head(&checkpoint, Precision::Int8, bert::Rows::EveryToken)
        .unwrap();
    cached(graph, &checkpoint, model).unwrap()
}

fn plain_graph(model: &Model<'_>) -> Built {
    let graph = bert::Config::of(model).unwrap().graph(Precision::Int8);
    cached(graph, &Checkpoint::open(model).unwrap(), model).unwrap()
}

#[test]
fn a_damaged_graph_or_file_of_weights_is_built_again() {
    with_model("distilbert", "damaged", |model| {
        let built = plain_graph(model);
        let (_, weights) = stored_weights(&built).remove(0);
        for path in [built.path, weights] {
            let whole = fs::read(&path).unwrap();
            fs::write(&path, Vec::from_iter(whole.iter().map(|byte| byte ^ 1))).unwrap();
            plain_graph(model);
            assert!(fs::read(&path).unwrap() == whole);
        }
    });
}

#[test]
fn graphs_of_one_model_share_all_that_their_adapters_leave_equal() {
    with_model("distilbert", "shared", |model| {
        let long = adapted_graph(model, 2, 1.0, 0.5);
        let short_with_another_head = adapted_graph(model, 1, 2.0, 0.5);
        let own = unshared(&short_with_another_head, &long);
        assert!(own.len() == 3 && own.iter().all(|label| label.starts_with("adapter.head.")), "{own:?}");

        let is_of_layer_0 = |label: &String| label.starts_with("transformer.layer.0.");
        for other in [plain_graph(model), adapted_graph(model, 2, 1.0, 0.25)] {
            let own = unshared(&other, &long);
            assert!(!own.is_empty() && own.iter().all(is_of_layer_0), "{own:?}");
        }
    });
}

#[test]
fn a_tied_table_is_stored_once() {
    with_model("qwen2", "tied", |model| {
        let checkpoint = Checkpoint::open(model).unwrap();
        let graph = llama::Config::of(model).unwrap().graph(&checkpoint, Precision::Int8);
        let weights = stored_weights(&cached(graph, &checkpoint, model).unwrap());
        let labels = weights.into_iter().map(|(label, _)| label);
        let of_the_table: Vec<_> = labels.filter(|label| label.starts_with("embed_tokens.")).collect();
        assert_eq!(of_the_table, [Form::Rows, Form::Scales].map(|form| form.name_of("embed_tokens.weight")));
    });
}
