//! Each kind of graph runs on WebGPU, and agrees with the processor.
//!
//! `cargo xtask test` runs these if `MEMSIEVE_TEST_VULKAN` names a driver. The models are tiny, since that
//! driver may be one in software.
#![allow(clippy::unwrap_used)]

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::{fs, io};

use memsieve_onnx::{
    Classifier, Compute, Decoder, Device, Encoder, GradientEncoder, Hub, LanguageClassifier, ModelSpec, Past,
    Pooled, Precision, Silent, Task, Wanted,
};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use sha2::{Digest, Sha256};

/// A policy's default precision is int8, which WebGPU must replace.
const WEBGPU: Compute = Compute { device: Device::WebGpu, precision: Precision::Int8 };
const PROCESSOR: Compute = Compute { device: Device::Cpu, precision: Precision::Fp32 };

/// The largest difference from the processor, as a share of the largest number in a result.
const TOLERANCE: f32 = 1e-4;

/// They differ in length, so a pass that they share has padding.
const TEXTS: [&str; 3] =
    ["where is the spare key", "the spare key hangs behind the boiler the key is spare", "key"];

/// Some arrays that a model computed, each as a flat list.
type Results = Vec<Vec<f32>>;

/// Where the runtime put the nodes of the graphs that it loaded.
#[derive(Debug, Default)]
struct Placement {
    on_webgpu: usize,
    /// The operators of all other nodes.
    elsewhere: BTreeSet<String>,
}

impl Placement {
    /// The log has a heading for each provider, such as `Node(s) placed on [NAME]. Number of nodes: 9`.
    /// A line `OPERATOR (NODE)` follows for each of the processor's nodes, unless it has them all.
    fn from_log(log: &str) -> Self {
        let mut placement = Self::default();
        let mut is_webgpu = true;
        for line in log.lines().filter_map(|line| line.strip_prefix("memsieve_onnx::placement: ")) {
            if let Some((heading, count)) = line.split_once(". Number of nodes: ") {
                is_webgpu = heading.contains("[WebGpuExecutionProvider]");
                if is_webgpu {
                    placement.on_webgpu += count.parse::<usize>().unwrap();
                }
            } else if !is_webgpu {
                placement.elsewhere.insert(line.split(' ').next().unwrap().to_owned());
            }
        }
        placement
    }
}

thread_local! {
    static LOG: RefCell<Vec<u8>> = RefCell::default();
}

/// Writes to the log of the current thread, and so of the current test.
struct ThreadLog;

impl io::Write for ThreadLog {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        LOG.with_borrow_mut(|log| log.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The result of `work`, and what it logged. All tests share one logger: with one for each, a thread
/// that has none can make `tracing` remember that nobody wants an event.
fn logged<T>(work: impl FnOnce() -> T) -> (T, String) {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let logger = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG);
        logger.without_time().with_level(false).with_ansi(false).with_writer(|| ThreadLog).init();
    });
    LOG.take();
    let result = work();
    (result, String::from_utf8(LOG.take()).unwrap())
}

/// Runs `compute` on both devices. Only the operators in `left_to_processor` may stay off WebGPU.
fn check(name: &str, left_to_processor: &[&str], compute: impl Fn(Compute) -> Results) {
    let (on_webgpu, log) = logged(|| compute(WEBGPU));
    let placement = Placement::from_log(&log);
    let difference = difference(&on_webgpu, &compute(PROCESSOR));
    println!("{name}: {placement:?}, within {difference:e}");
    assert!(placement.on_webgpu > 0, "{name}");
    assert_eq!(Vec::from_iter(&placement.elsewhere), left_to_processor, "{name}");
    assert!(difference < TOLERANCE, "{name}");
}

/// The largest difference within an array, as a share of that array's largest magnitude.
fn difference(ours: &Results, expected: &Results) -> f32 {
    assert!(!expected.is_empty() && ours.len() == expected.len());
    let mut worst = 0f32;
    for (ours, expected) in ours.iter().zip(expected) {
        let largest = expected.iter().map(|value| value.abs()).fold(0.0, f32::max);
        assert!(largest > 0.0 && ours.len() == expected.len());
        for (ours, expected) in ours.iter().zip(expected) {
            assert!(ours.is_finite() && expected.is_finite());
            worst = worst.max((ours - expected).abs() / largest);
        }
    }
    worst
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn weights_in(folder: &Path) -> ModelSpec {
    ModelSpec { path: Some(folder.into()), file: Some("model.safetensors".into()), ..ModelSpec::default() }
}

fn encoder(name: &str, compute: Compute) -> Encoder {
    Encoder::load(&weights_in(&fixture(name)), compute, &Hub::from_env(), &Silent).unwrap()
}

fn embeddings(encoder: &Encoder, texts: &[&str]) -> Results {
    encoder.embed_sentences(texts).unwrap().iter().map(|vector| vector.to_vec()).collect()
}

/// An adapter that puts a head with three outputs on both layers of the model in this folder.
fn adapter_for(folder: &Path) -> Vec<u8> {
    let config: serde_json::Value =
        serde_json::from_slice(&fs::read(folder.join("config.json")).unwrap()).unwrap();
    let width = config["hidden_size"].as_u64().unwrap() as usize;
    let arbitrary = |count: usize| Vec::from_iter((1..=count).flat_map(|at| (at as f32).sin().to_le_bytes()));
    let weight = arbitrary(3 * width);
    let bias = arbitrary(3);
    let tensors = [
        ("head.weight", TensorView::new(Dtype::F32, vec![3, width], &weight).unwrap()),
        ("head.bias", TensorView::new(Dtype::F32, vec![3], &bias).unwrap()),
    ];
    let base_sha256 = hex::encode(Sha256::digest(fs::read(folder.join("model.safetensors")).unwrap()));
    let metadata = HashMap::from([("base_sha256".into(), base_sha256), ("layers".into(), "2".into())]);
    safetensors::serialize(tensors, Some(metadata)).unwrap()
}

fn flattened(pooled: Vec<Pooled>) -> Results {
    pooled.iter().flatten().map(|outputs| outputs.to_vec()).collect()
}

#[test]
#[ignore = "it needs MEMSIEVE_TEST_VULKAN"]
fn the_encoder() {
    for name in ["roberta", "distilbert"] {
        check(name, &[], |compute| embeddings(&encoder(name, compute), &TEXTS));
    }
}

#[test]
#[ignore = "it needs MEMSIEVE_TEST_VULKAN"]
fn bert_with_a_head() {
    let folder = fixture("roberta");
    let adapter = adapter_for(&folder);
    check("BERT with a head", &[], |compute| {
        let task = Task::Adapted(&adapter);
        let model = Classifier::load(&weights_in(&folder), task, compute, &Hub::from_env(), &Silent).unwrap();
        flattened(model.classify(&TEXTS.map(String::from)).unwrap())
    });
}

#[test]
#[ignore = "it needs MEMSIEVE_TEST_VULKAN"]
fn llama_with_a_head() {
    // No tiny decoder has a tokenizer, so this one borrows an encoder's.
    let folder = tempfile::tempdir().unwrap();
    for file in ["mistral/config.json", "mistral/model.safetensors", "roberta/tokenizer.json"].map(fixture) {
        fs::copy(&file, folder.path().join(file.file_name().unwrap())).unwrap();
    }
    let spec = weights_in(folder.path());
    let adapter = adapter_for(folder.path());
    check("Llama with a head", &[], |compute| {
        let model = LanguageClassifier::load(&spec, &adapter, compute, &Hub::from_env(), &Silent).unwrap();
        flattened(model.classify(&TEXTS.map(String::from)).unwrap())
    });
}

#[test]
#[ignore = "it needs MEMSIEVE_TEST_VULKAN"]
fn the_gradients() {
    check("gradients", &[], |compute| {
        let spec = weights_in(&fixture("roberta"));
        let model = GradientEncoder::load(&spec, compute, &Hub::from_env(), &Silent).unwrap();
        let target = model.embed(TEXTS[0]).unwrap();
        let gradients = model.gradients(TEXTS[1], target.view()).unwrap();
        vec![
            gradients.embedding.to_vec(),
            gradients.input.into_iter().collect(),
            gradients.last_layer.into_iter().collect(),
        ]
    });
}

/// The provider has no `LogSoftmax`. That is the graph's last node, whose input leaves the GPU in any case.
#[test]
#[ignore = "it needs MEMSIEVE_TEST_VULKAN"]
fn attention_and_log_probabilities() {
    for name in ["llama", "qwen2"] {
        check(name, &["LogSoftmax"], |compute| {
            let spec = ModelSpec { path: Some(fixture(name)), ..ModelSpec::default() };
            let model = Decoder::load(&spec, compute, &Hub::from_env(), &Silent).unwrap();
            // The prompt has no past and predicts nothing, so that pass has empty tensors.
            let reading = Wanted { attending: 2..7, predicting: 0..0 };
            let prompt = model.feed(&Past::default(), &[1, 5, 9, 4, 17, 3, 8], &reading).unwrap();
            let answering = Wanted { attending: 0..3, predicting: 0..3 };
            let answer = model.feed(&prompt.past, &[6, 11, 2], &answering).unwrap();
            vec![
                prompt.attention.into_iter().collect(),
                answer.attention.into_iter().collect(),
                answer.log_probabilities.into_iter().collect(),
            ]
        });
    }
}

#[test]
#[ignore = "it needs MEMSIEVE_TEST_VULKAN"]
fn models_are_loaded_run_and_dropped_on_several_threads_at_once() {
    std::thread::scope(|scope| {
        for text in TEXTS {
            scope.spawn(move || {
                let expected = embeddings(&encoder("distilbert", PROCESSOR), &[text]);
                for _ in 0..3 {
                    let ours = embeddings(&encoder("distilbert", WEBGPU), &[text]);
                    assert!(difference(&ours, &expected) < TOLERANCE);
                }
            });
        }
    });
}

#[test]
#[ignore = "it needs MEMSIEVE_TEST_VULKAN"]
fn auto_does_not_take_webgpu_even_while_it_is_in_use() {
    let named = encoder("distilbert", WEBGPU);
    let automatic = encoder("distilbert", Compute::default());
    assert_eq!(named.device(), Device::WebGpu);
    assert_ne!(automatic.device(), Device::WebGpu);
}
