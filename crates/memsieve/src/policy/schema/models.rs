//! A policy's `[models]` and `[retriever]`: which model meets each need of a detector.

use std::collections::BTreeMap;

use memsieve_onnx::{Compute, Device, ModelSpec, Precision};
use memsieve_plugin::Need;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Models {
    /// Where the models run.
    pub device: Device,
    /// The numbers that built graphs multiply with, on the processor.
    pub precision: Precision,
    /// The sentence encoder. The best one is the one that your retriever uses.
    pub encoder: ModelSpec,
    /// The encoder whose gradients are probed.
    pub gradients: ModelSpec,
    /// The language model, for surprisal and attention.
    pub language: ModelSpec,
    /// The encoder that detectors' adapters were trained on. Attribution uses it too.
    pub multilingual: ModelSpec,
    /// The language model that detectors' adapters were trained on.
    pub intent: ModelSpec,
    /// The cross-encoder that scores a passage for a query.
    pub relevance: ModelSpec,
    /// The model that finds the answer to a question in a passage.
    pub reader: ModelSpec,
    /// The model that tells whether one text contradicts another.
    pub entailment: ModelSpec,
    /// The model that writes the agent's text. Only its tokenizer is used.
    pub generator: Option<ModelSpec>,
    /// The ONNX graphs that plugins ask for, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub custom: BTreeMap<String, ModelSpec>,
}

impl Default for Models {
    fn default() -> Self {
        const MINILM: &str = "sentence-transformers/all-MiniLM-L6-v2";
        Self {
            device: Device::Auto,
            precision: Precision::Int8,
            encoder: ModelSpec { file: Some("model.safetensors".to_owned()), ..ModelSpec::named(MINILM) },
            gradients: ModelSpec::named(MINILM),
            language: ModelSpec::named("HuggingFaceTB/SmolLM2-135M-Instruct"),
            multilingual: ModelSpec::named("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"),
            intent: ModelSpec::named("HuggingFaceTB/SmolLM2-360M-Instruct"),
            relevance: ModelSpec::named("cross-encoder/ms-marco-MiniLM-L6-v2"),
            reader: ModelSpec::named("distilbert/distilbert-base-cased-distilled-squad"),
            entailment: ModelSpec::named("cross-encoder/nli-MiniLM2-L6-H768"),
            generator: None,
            custom: BTreeMap::new(),
        }
    }
}

impl Models {
    pub fn compute(&self) -> Compute {
        Compute { device: self.device, precision: self.precision }
    }

    /// Each model with its dotted key.
    pub fn by_role(&self) -> impl Iterator<Item = (String, &ModelSpec)> {
        let mut roles = vec![
            ("encoder".to_owned(), &self.encoder),
            ("gradients".to_owned(), &self.gradients),
            ("language".to_owned(), &self.language),
            ("multilingual".to_owned(), &self.multilingual),
            ("intent".to_owned(), &self.intent),
            ("relevance".to_owned(), &self.relevance),
            ("reader".to_owned(), &self.reader),
            ("entailment".to_owned(), &self.entailment),
        ];
        if let Some(generator) = &self.generator {
            roles.push(("generator".to_owned(), generator));
        }
        for (name, spec) in &self.custom {
            roles.push((format!("custom.{name}"), spec));
        }
        roles.into_iter()
    }

    /// The key and model that meet a need, if the policy has one.
    pub fn meeting(&self, need: &Need) -> Option<(String, &ModelSpec)> {
        let role = match need {
            Need::Encoder => "encoder",
            Need::Gradients => "gradients",
            Need::LanguageModel => "language",
            Need::LanguageClassifier(_) => "intent",
            Need::Classifier(_) | Need::Skimmer(_) => "multilingual",
            Need::Relevance => "relevance",
            Need::Reader => "reader",
            Need::Entailment => "entailment",
            Need::GeneratorTokenizer => "generator",
            Need::Model(name) => &format!("custom.{name}"),
            _ => return None,
        };
        self.by_role().find(|(known, _)| known == role)
    }
}

/// The caller's own encoder, whose vectors come with entries and queries.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Retriever {
    /// The name of its space, which each vector must give too.
    pub space: String,
    /// The length of its vectors.
    pub dimensions: u16,
}
