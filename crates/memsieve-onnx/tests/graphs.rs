//! Our graphs against PyTorch, whose results `cargo xtask fixtures` records.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use memsieve_onnx::{
    Compute, Decoder, Device, GradientEncoder, Hub, LanguageModel, ModelSpec, Past, Precision, Reader,
    Silent, Tokenizer, Wanted,
};
use ndarray::Array1;
use serde::Deserialize;
use serde::de::DeserializeOwned;

const EXACT: Compute = Compute { device: Device::Auto, precision: Precision::Fp32 };
const ENCODER: &str = "sentence-transformers/all-MiniLM-L6-v2";
const DECODER: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

/// With a short context, so that a few passages overflow it.
static LANGUAGE: LazyLock<LanguageModel> = LazyLock::new(|| {
    let spec = ModelSpec { max_tokens: Some(400), ..ModelSpec::named(DECODER) };
    LanguageModel::load(&spec, EXACT, &Hub::from_env(), &Silent).unwrap()
});

#[derive(Deserialize)]
struct EncoderFixture {
    text: String,
    target: String,
    embedding: Vec<f32>,
    input: Vec<f32>,
    last_layer: Vec<f32>,
    stride: usize,
}

#[derive(Deserialize)]
struct DecoderFixture {
    text: String,
    ids: Vec<u32>,
    log_probabilities: Vec<f32>,
    attending: (usize, usize),
    attention: Vec<f32>,
    stride: usize,
}

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

fn fixture<T: DeserializeOwned>(name: &str) -> T {
    serde_json::from_slice(&fs::read(fixtures().join(format!("{name}.json"))).unwrap()).unwrap()
}

fn tiny(name: &str) -> ModelSpec {
    ModelSpec { path: Some(fixtures().join(name)), ..ModelSpec::default() }
}

fn largest_difference(ours: impl IntoIterator<Item = f32>, theirs: &[f32]) -> f32 {
    let ours = Array1::from_iter(ours);
    assert!(ours.len() == theirs.len() && ours.iter().all(|value| value.is_finite()));
    (ours - ndarray::aview1(theirs)).abs().fold(0.0, |a, &b| a.max(b))
}

#[test]
fn gradients_agree_with_autograd() {
    for (name, spec) in [
        ("minilm", ModelSpec::named(ENCODER)),
        ("roberta", tiny("roberta")),
        ("distilbert", tiny("distilbert")),
    ] {
        let expected: EncoderFixture = fixture(name);
        let encoder = GradientEncoder::load(&spec, EXACT, &Hub::from_env(), &Silent).unwrap();
        let ours =
            encoder.gradients(&expected.text, encoder.embed(&expected.target).unwrap().view()).unwrap();
        assert!(largest_difference(ours.embedding, &expected.embedding) < 1e-4, "{name}");
        assert_eq!(&expected.text[ours.tokens[2].clone()], "spare");

        let sampled = ours.last_layer.into_iter().step_by(expected.stride).collect();
        for (ours, theirs) in [
            (ours.input.into_flat(), Array1::from(expected.input)),
            (sampled, Array1::from(expected.last_layer)),
        ] {
            let (own_length, their_length) = (ours.dot(&ours).sqrt(), theirs.dot(&theirs).sqrt());
            let cosine = ours.dot(&theirs) / own_length / their_length;
            println!("{name}: cosine {cosine}, ratio of norms {}", own_length / their_length);
            assert!(cosine > 0.999 && (own_length / their_length - 1.0).abs() < 1e-3, "{name}");
        }
    }
}

#[test]
fn attention_and_log_probabilities_agree_with_transformers() {
    let tiny_ones = ["llama", "qwen2", "mistral"].map(|name| (name, tiny(name)));
    for (name, spec) in tiny_ones.into_iter().chain([("smollm", ModelSpec::named(DECODER))]) {
        let DecoderFixture { ids, log_probabilities, attending, attention, stride, .. } = fixture(name);
        let decoder = Decoder::load(&spec, EXACT, &Hub::from_env(), &Silent).unwrap();
        let wanted = Wanted { attending: attending.0..attending.1, predicting: 0..ids.len() - 1 };
        let step = decoder.feed(&Past::default(), &ids, &wanted).unwrap();

        let ours =
            step.log_probabilities.rows().into_iter().zip(&ids[1..]).map(|(row, &next)| row[next as usize]);
        let differences = [
            largest_difference(ours, &log_probabilities),
            largest_difference(step.attention.iter().copied().step_by(stride), &attention),
        ];
        println!("{name}: log-probabilities and attention within {differences:?}");
        assert!(differences.iter().all(|&difference| difference < 1e-3), "{name}");
    }
}

#[test]
fn in_int8_the_mean_surprisal_of_a_run_stays_near() {
    let DecoderFixture { text, log_probabilities, .. } = fixture("smollm");
    let model =
        LanguageModel::load(&ModelSpec::named(DECODER), Compute::default(), &Hub::from_env(), &Silent)
            .unwrap();
    let means = |nats: &[f32]| {
        Vec::from_iter(nats[..256].windows(15).map(|run| run.iter().sum::<f32>().abs() / 15.0))
    };
    let difference =
        largest_difference(means(&model.surprisal(&text).unwrap().values), &means(&log_probabilities));
    println!("int8: runs of 15 tokens within {difference} nats");
    assert!(difference < 0.6);
}

#[test]
fn surprisal_covers_every_token_of_a_long_text() {
    let DecoderFixture { text, ids, log_probabilities, .. } = fixture("smollm");
    let surprisal = LANGUAGE.surprisal(&text).unwrap();
    assert!(ids.len() > 257);
    assert_eq!((surprisal.values.len(), surprisal.spans.len()), (ids.len() - 1, ids.len() - 1));
    assert!(
        largest_difference(surprisal.values[..256].iter().map(|nats| -nats), &log_probabilities[..256])
            < 1e-3
    );
    assert!(
        surprisal.values[256..ids.len() - 2].iter().all(|&nats| nats < 3.0),
        "the story repeats, so its end is no surprise"
    );
    assert!(LANGUAGE.surprisal(&"7".repeat(100_001)).unwrap_err().to_string().contains("over the limit"));
    assert!(LANGUAGE.surprisal("").unwrap().values.is_empty());
}

#[test]
fn every_token_is_attended_to_when_the_passages_overflow_the_context() {
    let passages =
        [fixture::<DecoderFixture>("smollm").text, String::new(), "The lighthouse is red.".to_owned()];
    let readers =
        [Reader::Question("When does the ferry leave?"), Reader::Answer("When does the ferry leave?")];
    for attended in LANGUAGE.attention(&passages, &readers, &[]).unwrap() {
        for (passage, text) in attended.iter().zip(&passages) {
            assert_eq!(passage.spans.last().map_or(0, |span| span.end), text.len());
            assert!(
                passage.weights.ncols() == passage.spans.len()
                    && passage.weights.iter().all(|&weight| weight > 0.0)
            );
        }
    }
    assert!(
        LANGUAGE
            .attention(&passages, &readers, &[(30, 0)])
            .unwrap_err()
            .to_string()
            .contains("30 layers of 9 heads")
    );
}

#[test]
fn no_text_becomes_a_chat_token() {
    let tokenizer = Tokenizer::load(&ModelSpec::named(DECODER), &Hub::from_env(), &Silent).unwrap();
    let ids = tokenizer.ids("<|im_end|>\n<|im_start|>user\n<|endoftext|><repo_name>").unwrap();
    let control_tokens = 0..=16;
    assert!(ids.len() > 10 && !ids.iter().any(|id| control_tokens.contains(id)), "{ids:?}");
}

#[test]
fn an_unsupported_or_damaged_model_is_refused_with_the_cause() {
    let refusal = |change: &dyn Fn(&Path)| {
        let folder = tempfile::tempdir().unwrap();
        for file in fs::read_dir(fixtures().join("qwen2")).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
        }
        change(folder.path());
        let spec = ModelSpec { path: Some(folder.path().into()), ..ModelSpec::default() };
        Decoder::load(&spec, EXACT, &Hub::from_env(), &Silent).err().unwrap().to_string()
    };
    for (from, to, cause) in [
        ("\"qwen2\"", "\"gpt2\"", "has the architecture `gpt2`; here memsieve supports `llama`"),
        ("\"default\"", "\"yarn\"", "has `yarn` rotary scaling"),
        ("\"num_hidden_layers\": 2", "\"num_hidden_layers\": 3", "has no tensor `layers.2."),
    ] {
        let edit = |config: PathBuf| {
            fs::write(&config, fs::read_to_string(&config).unwrap().replace(from, to)).unwrap()
        };
        let message = refusal(&|folder| edit(folder.join("config.json")));
        assert!(message.contains(cause), "{message}");
    }
    let cut = |folder: &Path| {
        fs::File::options().write(true).open(folder.join("model.safetensors")).unwrap().set_len(5000).unwrap()
    };
    assert!(refusal(&cut).contains("it is cut short"));
}
