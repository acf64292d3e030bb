//! The models that a policy's detectors need, and the cache that makes each text cost one pass.

use std::collections::BTreeMap;
use std::sync::Arc;

use memsieve_onnx::{
    Classifier, Compute, CustomModel, Device, Embedding, Encoder, GradientEncoder, Hub, LanguageModel,
    ModelSpec, Progress, Task, Tokenizer,
};
use memsieve_plugin::Need;
use memsieve_plugin::boundary::protocol::Answer;
use ndarray::{Array2, Axis};

use crate::digest;
use crate::error::{Error, Result};
use crate::memo::Memo;
use crate::policy::{Part, Policy};
use crate::vectors::StoredVector;

pub(crate) struct Models {
    /// What they were loaded for: the digest of the policy's `[models]`, and the detectors' needs.
    loaded_for: (String, Vec<Need>),
    encoder: Option<Encoder>,
    generator: Option<Tokenizer>,
    gradients: Option<GradientEncoder>,
    language: Option<LanguageModel>,
    /// The models with a head, each by the need that it meets.
    classifiers: Vec<(Need, Classifier)>,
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
fn is_model(need: &Need) -> bool {
    !matches!(need, Need::Key | Need::Retriever | Need::Neighbourhood)
}

fn not_loaded() -> Error {
    Error::Input("that model is not loaded".into())
}

impl Models {
    /// Loads what is needed and nothing else. Doing it up front keeps loading out of every deadline.
    pub fn load(policy: &Policy, needs: &[Need], progress: &dyn Progress) -> Result<Self> {
        let (specs, hub) = (&policy.schema.models, &Hub::from_env());
        let mut models = Self {
            loaded_for: (digest::of_value(specs), needs.to_vec()),
            encoder: None,
            generator: None,
            gradients: None,
            language: None,
            classifiers: Vec::new(),
            custom: BTreeMap::new(),
            embeddings: Memo::new()?,
            answers: Memo::new()?,
            loaded: Vec::new(),
        };
        for (_, need) in needs.iter().enumerate().filter(|&(at, need)| !needs[..at].contains(need)) {
            let Some((role, spec)) = specs.meeting(need) else { continue };
            let device = models.load_one(spec, need.clone(), specs.compute(), hub, progress)?;
            models.loaded.push(ModelInfo { role, name: spec.to_string(), device });
        }
        Ok(models)
    }

    /// Whether [`load`](Self::load) would give the same models.
    pub fn are_for(&self, policy: &Policy, needs: &[Need]) -> bool {
        let (specs, met) = &self.loaded_for;
        *specs == digest::of_value(&policy.schema.models)
            && needs.iter().all(|need| met.contains(need))
            && met.iter().all(|need| needs.contains(need))
    }

    fn load_one(
        &mut self,
        spec: &ModelSpec,
        need: Need,
        on: Compute,
        hub: &Hub,
        progress: &dyn Progress,
    ) -> Result<Option<Device>> {
        let task = match &need {
            Need::Classifier(adapter) => Some(Task::Adapted(adapter.bytes())),
            Need::Relevance => Some(Task::Relevance),
            Need::Reader => Some(Task::Reading),
            Need::Entailment => Some(Task::Entailment),
            _ => None,
        };
        if let Some(task) = task {
            let classifier = Classifier::load(spec, task, on, hub, progress)?;
            return Ok(Some(self.classifiers.push_mut((need, classifier)).1.device()));
        }
        Ok(match need {
            Need::Encoder => Some(self.encoder.insert(Encoder::load(spec, on, hub, progress)?).device()),
            Need::Gradients => {
                Some(self.gradients.insert(GradientEncoder::load(spec, on, hub, progress)?).device())
            }
            Need::LanguageModel => {
                Some(self.language.insert(LanguageModel::load(spec, on, hub, progress)?).device())
            }
            Need::Model(name) => {
                Some(self.custom.entry(name).or_insert(CustomModel::load(spec, on, hub, progress)?).device())
            }
            _ => {
                self.generator = Some(Tokenizer::load(spec, hub, progress)?);
                None
            }
        })
    }

    /// Refuses a detector whose need the policy gives no model for.
    pub fn check_named(policy: &Policy, detector: &str, needs: &[Need]) -> Result<()> {
        let is_named = |need: &Need| policy.schema.models.meeting(need).is_some();
        let (what, help) = match needs.iter().find(|need| is_model(need) && !is_named(need)) {
            None => return Ok(()),
            Some(Need::Model(name)) => (
                format!("the model `{name}`"),
                format!("give its name or folder as `{name}` under `[models.custom]`"),
            ),
            Some(_) => (
                "the tokenizer of the model that writes your entries".to_owned(),
                "name that model, or its folder, as `generator` under `[models]`".to_owned(),
            ),
        };
        Err(policy
            .fault(&["detectors", detector], Part::Key, format!("`{detector}` needs {what}"))
            .help(help)
            .into())
    }

    /// What a need's model is called in messages, and the hash of all that its results depend on.
    pub fn fingerprint(&self, need: &Need) -> Result<(String, &str)> {
        Ok(match need {
            Need::Encoder => ("encoder".into(), self.encoder()?.fingerprint()),
            Need::Gradients => ("gradient model".into(), self.gradients()?.fingerprint()),
            Need::LanguageModel => ("language model".into(), self.language()?.fingerprint()),
            Need::Model(name) => (format!("model `{name}`"), self.custom(name)?.fingerprint()),
            Need::Classifier(_) => ("classifier".into(), self.classifier(need)?.fingerprint()),
            Need::Relevance => ("relevance model".into(), self.classifier(need)?.fingerprint()),
            Need::Reader => ("reader".into(), self.classifier(need)?.fingerprint()),
            Need::Entailment => ("entailment model".into(), self.classifier(need)?.fingerprint()),
            _ => ("generator".into(), self.generator()?.fingerprint()),
        })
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

    pub fn custom(&self, name: &str) -> Result<&CustomModel> {
        self.custom.get(name).ok_or_else(not_loaded)
    }

    pub fn embed(&self, text: &str) -> Result<Arc<Embedding>> {
        self.embeddings.get_or_compute(text.as_bytes(), || {
            let embedding = self.encoder()?.embed(text)?;
            Ok((embedding.vectors.len() * size_of::<f32>(), embedding))
        })
    }

    /// A text's vector for the state, if there is an encoder. A missing one is made when it is needed.
    pub fn vector(&self, text: &str) -> Option<StoredVector> {
        let encoder = self.encoder.as_ref()?.fingerprint().to_owned();
        Some(StoredVector { encoder, values: self.embed(text).ok()?.whole().insert_axis(Axis(0)) })
    }

    /// One row for each text: its stored vector if this encoder made it, or else a new one.
    pub fn rows<'a>(
        &self,
        texts: impl Iterator<Item = (&'a str, Option<&'a StoredVector>)>,
    ) -> Result<Array2<f32>> {
        let encoder = self.encoder()?.fingerprint();
        let (mut values, mut count) = (Vec::new(), 0);
        for (text, stored) in texts {
            match stored
                .filter(|stored| stored.encoder == encoder)
                .and_then(|stored| stored.values.as_slice())
            {
                Some(stored) => values.extend_from_slice(stored),
                None => values.extend(self.embed(text)?.whole()),
            }
            count += 1;
        }
        let width = values
            .len()
            .checked_div(count)
            .map_or_else(|| self.embed("").map(|none| none.vectors.ncols()), Ok)?;
        Array2::from_shape_vec((count, width), values).map_err(Error::state)
    }
}
