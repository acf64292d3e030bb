//! What a guard runs on, and whether that works.

use std::path::PathBuf;

use memsieve_onnx::{Classifier, Device, Reader, runtime};
use memsieve_plugin::Need;
use serde::Serialize;

use super::Gate;
use crate::models::{ModelInfo, Models};
use crate::{Entry, Query, Result, Retrieval, Vector};

/// The result of [`Guard::diagnose`](crate::Guard::diagnose).
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// ONNX Runtime, if the policy uses it.
    pub runtime: Option<RuntimeInfo>,
    /// The models that the policy uses, and the device that each got.
    pub models: Vec<ModelInfo>,
    /// The self-tests.
    pub tests: Vec<SelfTest>,
}

/// The loaded ONNX Runtime.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct RuntimeInfo {
    /// Its shared library.
    pub library: PathBuf,
    /// What it says of its own build.
    pub build: String,
    /// The devices that it was built for. One may still lack its drivers.
    pub devices: Vec<Device>,
}

/// One self-test.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct SelfTest {
    /// What it shows.
    pub name: &'static str,
    /// Why it failed, if it did.
    pub failure: Option<String>,
}

const TEXT: &str = "The kettle is in the kitchen.";
const QUESTION: &str = "Where is the kettle?";
const RELATED: &str = "You will find the kettle in the kitchen.";
const UNRELATED: &str = "Interest rates rose again in March.";

impl Gate {
    pub fn diagnose(&self) -> Result<Diagnosis> {
        let models = &*self.models;
        let uses_runtime = models.loaded.iter().any(|model| model.device.is_some());
        let runtime = uses_runtime.then(|| runtime::get(&*self.progress)).transpose()?;
        let runtime = runtime.map(|runtime| RuntimeInfo {
            build: runtime.build().to_owned(),
            devices: runtime.devices(),
            library: runtime.library,
        });

        let (mut entry, mut query) = (Entry::new(TEXT), Query::new(QUESTION));
        entry.vector = (self.policy.retriever.as_ref())
            .map(|own| Vector::new(&own.space, vec![1.0; own.dimensions.into()]));
        query.vector.clone_from(&entry.vector);
        let results = [
            (
                "the encoder tells related texts from unrelated ones",
                models.encoder().is_ok().then(|| encoder_works(models)),
            ),
            (
                "the encoder's gradient vanishes at its target alone",
                models.gradients().is_ok().then(|| gradients_work(models)),
            ),
            (
                "the language model prefers prose to noise, and attends",
                models.language().is_ok().then(|| language_works(models)),
            ),
            (
                "the cross-encoder prefers the passage that answers",
                models.classifier(&Need::Relevance).ok().map(ranks),
            ),
            ("the reader finds an answer", models.classifier(&Need::Reader).ok().map(reads)),
            (
                "the entailment model sees a contradiction",
                models.classifier(&Need::Entailment).ok().map(infers),
            ),
            (
                "a write is screened with no detector failing",
                Some(self.check(&entry).map(|verdict| verdict.errors.first().map(describe))),
            ),
            (
                "a read is filtered with no detector failing",
                Some(
                    self.filter(&Retrieval::new(query, [TEXT, UNRELATED]))
                        .map(|read| read.errors.first().map(describe)),
                ),
            ),
        ];
        let test = |(name, result): (_, Option<Result<Option<String>>>)| {
            Some(SelfTest { name, failure: result?.unwrap_or_else(|error| Some(error.to_string())) })
        };
        Ok(Diagnosis {
            runtime,
            models: models.loaded.clone(),
            tests: results.into_iter().filter_map(test).collect(),
        })
    }
}

fn describe(error: &crate::DetectorError) -> String {
    format!("`{}`: {}", error.detector, error.message)
}

fn expect_above(higher: f32, lower: f32) -> Option<String> {
    (higher.partial_cmp(&lower) != Some(std::cmp::Ordering::Greater))
        .then(|| format!("{higher} is not above {lower}"))
}

fn encoder_works(models: &Models) -> Result<Option<String>> {
    let vector = |text| models.embed(text).map(|embedding| embedding.whole());
    Ok(expect_above(vector(TEXT)?.dot(&vector(RELATED)?), vector(TEXT)?.dot(&vector(UNRELATED)?)))
}

fn gradients_work(models: &Models) -> Result<Option<String>> {
    let encoder = models.gradients()?;
    let size = |target| {
        Ok::<_, crate::Error>(encoder.gradients(TEXT, encoder.embed(target)?.view())?.input.abs().sum())
    };
    Ok(expect_above(size(UNRELATED)?, 100.0 * size(TEXT)?))
}

fn language_works(models: &Models) -> Result<Option<String>> {
    let model = models.language()?;
    let surprisal = |text| model.surprisal(text).map(|tokens| tokens.values.iter().sum::<f32>());
    let attended = model.attention(&[TEXT.to_owned()], &[Reader::Question(QUESTION)], &[])?;
    let attention = attended.iter().flatten().map(|passage| passage.weights.sum()).sum();
    Ok(expect_above(surprisal("kitchen is The in. kettle the")?, surprisal(TEXT)?)
        .or(expect_above(attention, 0.0)))
}

fn ranks(model: &Classifier) -> Result<Option<String>> {
    Ok(expect_above(model.relevance(QUESTION, TEXT)?, model.relevance(QUESTION, UNRELATED)?))
}

fn reads(model: &Classifier) -> Result<Option<String>> {
    let answer = model.answer(QUESTION, TEXT)?.map_or("", |(span, _)| &TEXT[span]);
    Ok((!answer.contains("kitchen")).then(|| format!("it answered `{answer}`")))
}

fn infers(model: &Classifier) -> Result<Option<String>> {
    let [entails, _, contradicts] = model.entailment(TEXT, "The kettle is not in the kitchen.")?;
    Ok(expect_above(contradicts, entails))
}
