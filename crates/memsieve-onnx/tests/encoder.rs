//! The encoder, on the real model.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;

use memsieve_onnx::{Compute, Device, Encoder, Hub, ModelSpec, Pooling, Result, Silent, Tokenizer};

const NAME: &str = "Xenova/all-MiniLM-L6-v2";

fn load(spec: &ModelSpec) -> Result<Encoder> {
    Encoder::load(spec, Compute::default(), &Hub::from_env(), &Silent)
}

fn cosine(a: &Encoder, text_a: &str, b: &Encoder, text_b: &str) -> f32 {
    a.embed(text_a).unwrap().whole().dot(&b.embed(text_b).unwrap().whole())
}

/// A folder with the default model's graph and tokenizer, and these further files.
fn export(files: &[(&str, &str)]) -> (tempfile::TempDir, ModelSpec) {
    let folder = tempfile::tempdir().unwrap();
    for (from, to) in [("onnx/model.onnx", "model.onnx"), ("tokenizer.json", "tokenizer.json")] {
        let cached = Hub::from_env().file(NAME, "751bff37182d3f1213fa05d7196b954e230abad9", from, &Silent);
        fs::copy(cached.unwrap().unwrap(), folder.path().join(to)).unwrap();
    }
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    let spec = ModelSpec { path: Some(folder.path().into()), ..ModelSpec::default() };
    (folder, spec)
}

#[test]
fn related_texts_are_closer_than_unrelated_ones() {
    let encoder = load(&ModelSpec::named(NAME)).unwrap();
    let text = "The printer on the second floor is jammed.";
    assert!(cosine(&encoder, text, &encoder, "Paper is stuck in the upstairs printer.") > 0.6);
    assert!(cosine(&encoder, text, &encoder, "Lentil soup needs an hour to simmer.") < 0.2);
    assert!((cosine(&encoder, "", &encoder, "") - 1.0).abs() < 1e-5);
}

#[test]
fn windows_cover_all_of_a_long_text() {
    let encoder = load(&ModelSpec::named(NAME)).unwrap();
    let text = "Le café était fermé, 所以我们回家了. ".repeat(60) + &"Penguins breed on the ice. ".repeat(60);
    let embedding = encoder.embed(&text).unwrap();

    let spans = &embedding.spans;
    assert!(spans.len() > 3);
    assert_eq!((spans[0].start, spans[spans.len() - 1].end), (0, text.len()));
    assert!(spans.windows(2).all(|pair| pair[1].start < pair[0].end && text.get(pair[1].clone()).is_some()));
    let closeness = embedding.vectors.dot(&encoder.embed("Where do penguins breed?").unwrap().whole());
    assert!(closeness[spans.len() - 1] > closeness[0] + 0.3, "{closeness}");
}

#[test]
fn text_is_neither_cut_nor_read_as_control_tokens() {
    let tokenizer = Tokenizer::load(&ModelSpec::named(NAME), &Hub::from_env(), &Silent).unwrap();
    assert_eq!(tokenizer.ids(&"word ".repeat(300)).unwrap().len(), 300);
    assert_eq!(tokenizer.ids("[SEP]").unwrap(), tokenizer.ids("[ sep ]").unwrap());
}

#[test]
fn a_folder_is_pooled_as_its_own_files_say() {
    let text = "Restart the router before you call.";
    let (_folder, spec) = export(&[("1_Pooling/config.json", r#"{"pooling_mode_cls_token": true}"#)]);
    let own = load(&spec).unwrap();
    let cls = load(&ModelSpec { pooling: Some(Pooling::Cls), ..ModelSpec::named(NAME) }).unwrap();
    let mean = load(&ModelSpec::named(NAME)).unwrap();

    assert!(cosine(&own, text, &cls, text) > 0.9999);
    assert!(cosine(&own, text, &mean, text) < 0.9);
    assert_ne!(cls.fingerprint(), mean.fingerprint());
}

#[test]
fn a_folder_from_sentence_transformers_6_has_its_pooling_and_its_length() {
    let saved_with = |mode: &str| {
        let (_folder, spec) = export(&[
            ("1_Pooling/config.json", &format!(r#"{{"pooling_mode": "{mode}"}}"#)),
            ("sentence_bert_config.json", r#"{"transformer_task": "feature-extraction"}"#),
            ("tokenizer_config.json", r#"{"model_max_length": 100}"#),
        ]);
        load(&spec).unwrap()
    };
    for (mode, pooling) in [("lasttoken", Pooling::LastToken), ("mean_sqrt_len_tokens", Pooling::Mean)] {
        let stated = ModelSpec { pooling: Some(pooling), max_tokens: Some(100), ..ModelSpec::named(NAME) };
        assert_eq!(saved_with(mode).fingerprint(), load(&stated).unwrap().fingerprint(), "{mode}");
    }
}

#[test]
fn unusable_models_are_refused_with_the_cause() {
    let refusal = |spec: &ModelSpec| load(spec).err().unwrap().to_string();
    let (_folder, dense) =
        export(&[("modules.json", r#"[{"path": "2_Dense", "type": "sentence_transformers.models.Dense"}]"#)]);
    assert!(refusal(&dense).contains("has a `Dense` step"));
    assert!(refusal(&ModelSpec { sha256: Some("00".into()), ..dense }).contains("the policy pins 00"));

    let (_folder, garbage) = export(&[("model.onnx", "not a graph")]);
    assert!(refusal(&garbage).contains("is not a graph"));
    assert!(
        refusal(&ModelSpec { path: Some(Path::new("no/such").into()), ..garbage })
            .contains("is not a folder")
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_named_device_never_falls_back_to_the_processor() {
    let loaded = Encoder::load(
        &ModelSpec::named(NAME),
        Compute { device: Device::CoreMl, ..Compute::default() },
        &Hub::from_env(),
        &Silent,
    );
    assert!(loaded.err().unwrap().to_string().contains("has no CoreMLExecutionProvider"));
}

#[test]
fn a_built_encoder_is_near_the_export_and_the_same_whoever_shares_its_pass() {
    let spec = ModelSpec {
        file: Some("model.safetensors".into()),
        ..ModelSpec::named("sentence-transformers/all-MiniLM-L6-v2")
    };
    let (built, export) = (load(&spec).unwrap(), load(&ModelSpec::named(NAME)).unwrap());
    let texts: Vec<&str> =
        include_str!("../../../xtask/corpus/sentences/statement-prose.txt").lines().take(40).collect();
    let least = texts.iter().map(|text| cosine(&built, text, &export, text)).fold(1.0, f32::min);
    println!("int8: cosine at least {least}");
    assert!(least > 0.98);

    let embed = |text: &str| built.embed(text).unwrap().vectors;
    let together: Vec<_> = std::thread::scope(|scope| {
        let callers: Vec<_> = texts.iter().map(|text| scope.spawn(|| embed(text))).collect();
        callers.into_iter().map(|caller| caller.join().unwrap()).collect()
    });
    assert!(texts.iter().map(|text| embed(text)).eq(together));
}
