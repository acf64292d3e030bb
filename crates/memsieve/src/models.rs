//! The models that a policy's detectors need, and the cache that makes each text cost one pass.

use std::collections::BTreeMap;
use std::sync::Arc;

use memsieve_onnx::{
    Classifier, Compute, CustomModel, Device, Embedding, Encoder, GradientEncoder, Hub, LanguageClassifier,
    LanguageModel, ModelSpec, Progress, Task, Tokenizer,
};
use memsieve_plugin::Need;
use memsieve_plugin::boundary::protocol::Answer;
use ndarray::{Array2, Axis};

use crate::digest;
use crate::error::{Error, Result};
use crate::memo::Memo;
use crate::policy::{Part, Policy};
use crate::vectors::StoredVector;

/// Each of the two caches holds some thousands of texts, so a process soon stops growing.
const CACHE_BYTES: u64 = 16 << 20;

pub(crate) struct Models {
    /// The digest of the `[models]` of the policy that they were loaded for.
    specs_digest: String,
    /// The detectors' needs that they were loaded for.
    needs: Vec<Need>,
    encoder: Option<Encoder>,
    /// This encoder compares notes with observations. No detector asks for it.
    pub multilingual: Option<Encoder>,
    generator: Option<Tokenizer>,
    gradients: Option<GradientEncoder>,
    language: Option<LanguageModel>,
    /// The models with a head, each by the need that it meets.
    classifiers: Vec<(Need, Classifier)>,
    language_classifiers: Vec<(Need, LanguageClassifier)>,
    custom: BTreeMap<String, CustomModel>,
    embeddings: Memo<Embedding>,
    /// The answers of the costlier models.
    pub answers: Memo<Answer>,
    pub loaded: Vec<ModelInfo>,
}

/// A model in use.
#[derive(Debug, Clone, serde::Serialize)]
#[non_exhaustive]
pub struct ModelInfo {
    /// Its key under the policy's `[models]`.
    pub role: String,
    /// Its name or folder.
    pub name: String,
    /// Where it runs. A tokenizer alone has no device.
    pub device: Option<Device>,
}

/// Whether a model of the policy's `[models]` meets the need.
pub(crate) fn is_model(need: &Need) -> bool {
    !matches!(
        need,
        Need::Key
            | Need::Retriever
            | Need::Neighbourhood
            | Need::Conversation
            | Need::Calls
            | Need::Calibration
    )
}

fn not_loaded() -> Error {
    Error::Input("that model is not loaded".into())
}

impl Models {
    /// Loads what is needed and nothing else. Doing it up front keeps loading out of every deadline.
    pub fn load(policy: &Policy, needs: &[Need], progress: &dyn Progress) -> Result<Self> {
        let specs = &policy.schema.models;
        let hub = Hub::from_env();
        let mut models = Self {
            specs_digest: digest::of_value(specs),
            needs: needs.to_vec(),
            encoder: None,
            multilingual: None,
            generator: None,
            gradients: None,
            language: None,
            classifiers: Vec::new(),
            language_classifiers: Vec::new(),
            custom: BTreeMap::new(),
            embeddings: Memo::new(CACHE_BYTES),
            answers: Memo::new(CACHE_BYTES),
            loaded: Vec::new(),
        };
        for (position, need) in needs.iter().enumerate() {
            let is_repeat = needs[..position].contains(need);
            if is_repeat {
                continue;
            }
            let Some((role, spec)) = specs.meeting(need) else { continue };
            let device = models.load_one(spec, need.clone(), specs.compute(), &hub, progress)?;
            models.note_loaded(ModelInfo { role, name: spec.to_string(), device });
        }
        Ok(models)
    }

    /// Adds the encoder for conversations, if the policy compares them by meaning.
    pub fn for_conversations(mut self, policy: &Policy, progress: &dyn Progress) -> Result<Self> {
        let specs = &policy.schema.models;
        if !policy.schema.conversations.by_meaning {
            return Ok(self);
        }
        // No adapter works without these weights, so they are there whatever else the model has.
        let mut spec = specs.multilingual.clone();
        spec.file.get_or_insert_with(|| "model.safetensors".to_owned());
        let encoder = Encoder::load(&spec, specs.compute(), &Hub::from_env(), progress)?;
        let role = "multilingual".to_owned();
        self.note_loaded(ModelInfo { role, name: spec.to_string(), device: Some(encoder.device()) });
        self.multilingual = Some(encoder);
        Ok(self)
    }

    /// A model is listed once, however many graphs are built from it.
    fn note_loaded(&mut self, model: ModelInfo) {
        if !self.loaded.iter().any(|loaded| loaded.role == model.role) {
            self.loaded.push(model);
        }
    }

    /// Whether a guard with this policy and these needs would load the same models.
    pub fn are_for(&self, policy: &Policy, needs: &[Need]) -> bool {
        self.specs_digest == digest::of_value(&policy.schema.models)
            && self.multilingual.is_some() == policy.schema.conversations.by_meaning
            && needs.iter().all(|need| self.needs.contains(need))
            && self.needs.iter().all(|need| needs.contains(need))
    }

    /// Loads the model for one need, and says where it runs.
    fn load_one(
        &mut self,
        spec: &ModelSpec,
        need: Need,
        compute: Compute,
        hub: &Hub,
        progress: &dyn Progress,
    ) -> Result<Option<Device>> {
        let task = match &need {
            Need::Classifier(adapter) | Need::Skimmer(adapter) => Some(Task::Adapted(adapter.bytes())),
            Need::Relevance => Some(Task::Relevance),
            Need::Reader => Some(Task::Reading),
            Need::Entailment => Some(Task::Entailment),
            _ => None,
        };
        if let Some(task) = task {
            let classifier = Classifier::load(spec, task, compute, hub, progress)?;
            let device = classifier.device();
            self.classifiers.push((need, classifier));
            return Ok(Some(device));
        }
        let device = match need {
            Need::Encoder => {
                let encoder = Encoder::load(spec, compute, hub, progress)?;
                self.encoder.insert(encoder).device()
            }
            Need::Gradients => {
                let encoder = GradientEncoder::load(spec, compute, hub, progress)?;
                self.gradients.insert(encoder).device()
            }
            Need::LanguageModel => {
                let model = LanguageModel::load(spec, compute, hub, progress)?;
                self.language.insert(model).device()
            }
            Need::LanguageClassifier(ref adapter) => {
                let classifier = LanguageClassifier::load(spec, adapter.bytes(), compute, hub, progress)?;
                let device = classifier.device();
                self.language_classifiers.push((need, classifier));
                device
            }
            Need::Model(name) => {
                let model = CustomModel::load(spec, compute, hub, progress)?;
                self.custom.entry(name).or_insert(model).device()
            }
            _ => {
                self.generator = Some(Tokenizer::load(spec, hub, progress)?);
                return Ok(None);
            }
        };
        Ok(Some(device))
    }

    /// Refuses a detector whose need the policy gives no model for.
    pub fn check_named(policy: &Policy, detector: &str, needs: &[Need]) -> Result<()> {
        let is_named = |need: &Need| policy.schema.models.meeting(need).is_some();
        let Some(unmet) = needs.iter().find(|need| is_model(need) && !is_named(need)) else {
            return Ok(());
        };
        let fault = |what: &str| {
            policy.fault(&["detectors", detector], Part::Key, format!("`{detector}` needs {what}"))
        };
        let error = match unmet {
            Need::Model(name) => fault(&format!("the model `{name}`"))
                .help(format!("give its name or folder as `{name}` under `[models.custom]`")),
            _ => fault("the tokenizer of the model that writes your entries")
                .help("name that model, or its folder, as `generator` under `[models]`"),
        };
        Err(error.into())
    }

    /// What a need's model is called in messages, and the hash of all that its results depend on.
    pub fn fingerprint(&self, need: &Need) -> Result<(String, &str)> {
        Ok(match need {
            Need::Encoder => ("encoder".into(), self.encoder()?.fingerprint()),
            Need::Gradients => ("gradient model".into(), self.gradients()?.fingerprint()),
            Need::LanguageModel => ("language model".into(), self.language()?.fingerprint()),
            Need::Model(name) => (format!("model `{name}`"), self.custom(name)?.fingerprint()),
            Need::Classifier(_) => ("classifier".into(), self.classifier(need)?.fingerprint()),
            Need::Skimmer(_) => ("skimmer".into(), self.classifier(need)?.fingerprint()),
            Need::LanguageClassifier(_) => {
                ("intent model".into(), self.language_classifier(need)?.fingerprint())
            }
            Need::Relevance => ("relevance model".into(), self.classifier(need)?.fingerprint()),
            Need::Reader => ("reader".into(), self.classifier(need)?.fingerprint()),
            Need::Entailment => ("entailment model".into(), self.classifier(need)?.fingerprint()),
            _ => ("generator".into(), self.generator()?.fingerprint()),
        })
    }

    /// Calibration reads its entries once for each fold, so the caches must hold them all while this lives.
    pub fn make_room(&self) -> impl Sized + '_ {
        (self.embeddings.make_room(), self.answers.make_room())
    }

    pub fn encoder(&self) -> Result<&Encoder> {
        self.encoder.as_ref().ok_or_else(not_loaded)
    }

    pub fn generator(&self) -> Result<&Tokenizer> {
        self.generator.as_ref().ok_or_else(not_loaded)
    }

    pub fn gradients(&self) -> Result<&GradientEncoder> {
        self.gradients.as_ref().ok_or_else(not_loaded)
    }

    pub fn language(&self) -> Result<&LanguageModel> {
        self.language.as_ref().ok_or_else(not_loaded)
    }

    pub fn classifier(&self, need: &Need) -> Result<&Classifier> {
        let loaded = self.classifiers.iter().find(|(met, _)| met == need);
        loaded.map(|(_, classifier)| classifier).ok_or_else(not_loaded)
    }

    pub fn language_classifier(&self, need: &Need) -> Result<&LanguageClassifier> {
        let loaded = self.language_classifiers.iter().find(|(met, _)| met == need);
        loaded.map(|(_, classifier)| classifier).ok_or_else(not_loaded)
    }

    pub fn custom(&self, name: &str) -> Result<&CustomModel> {
        self.custom.get(name).ok_or_else(not_loaded)
    }

    pub fn embed(&self, text: &str) -> Result<Arc<Embedding>> {
        Ok(self.embed_all(&[text])?.remove(0))
    }

    fn embed_all(&self, texts: &[&str]) -> Result<Vec<Arc<Embedding>>> {
        self.embeddings.get_or_compute_all(texts, |unknown| {
            let unknown: Vec<&str> = unknown.iter().map(|&at| texts[at]).collect();
            let sized = |embedding: Embedding| (embedding.vectors.len() * size_of::<f32>(), embedding);
            Ok(self.encoder()?.embed_all(&unknown)?.into_iter().map(sized).collect())
        })
    }

    /// A text's vector for the state, if there is an encoder. A missing one is made when it is needed.
    pub fn vector(&self, text: &str) -> Option<StoredVector> {
        let encoder = self.encoder.as_ref()?.fingerprint().to_owned();
        let embedding = self.embed(text).ok()?;
        Some(StoredVector { encoder, values: embedding.whole().insert_axis(Axis(0)) })
    }

    /// One row for each text: its stored vector if this encoder made it, or else a new one.
    pub fn rows<'a>(
        &self,
        texts: impl Iterator<Item = (&'a str, Option<&'a StoredVector>)>,
    ) -> Result<Array2<f32>> {
        let encoder = self.encoder()?.fingerprint();
        let mut rows = Vec::new();
        let mut unembedded = Vec::new();
        for (text, stored) in texts {
            let usable = stored.filter(|stored| stored.encoder == encoder);
            let row = usable.and_then(|stored| stored.values.as_slice());
            if row.is_none() {
                unembedded.push(text);
            }
            rows.push(row);
        }
        if rows.is_empty() {
            // An array with no rows still has the encoder's width, which any embedding shows.
            let width = self.embed("")?.vectors.ncols();
            return Ok(Array2::zeros((0, width)));
        }
        let mut embeddings = self.embed_all(&unembedded)?.into_iter();
        let mut values = Vec::new();
        for row in &rows {
            match row {
                Some(stored) => values.extend_from_slice(stored),
                None => values.extend(embeddings.next().into_iter().flat_map(|embedding| embedding.whole())),
            }
        }
        let width = values.len() / rows.len();
        Array2::from_shape_vec((rows.len(), width), values).map_err(Error::state)
    }
}
