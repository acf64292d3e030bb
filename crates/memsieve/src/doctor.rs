//! What a guard runs on, and whether that works.

use std::path::PathBuf;

use memsieve_onnx::{Classifier, Compute, Device, Encoder, Hub, Precision, Reader, runtime};
use memsieve_plugin::{Entry, Need, Query, Retrieval, Vector};
use serde::Serialize;

use crate::error::{Error, Result};
use crate::gate::Gate;
use crate::models::{ModelInfo, Models};
use crate::pipeline::assess::View;
use crate::verdict::DetectorError;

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
    /// The devices that it has a provider for. One may still lack its drivers.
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

/// What is wrong, if a self-test could run and found something.
type Tested = Result<Option<String>>;

pub(crate) fn diagnose(gate: &Gate) -> Result<Diagnosis> {
    let models = &*gate.ensemble.models;
    let mut tests = Vec::new();
    let mut add = |name, tested: Tested| {
        tests.push(SelfTest { name, failure: tested.unwrap_or_else(|error| Some(error.to_string())) });
    };
    if models.encoder().is_ok() {
        add("the encoder tells related texts from unrelated ones", encoder_works(models));
    }
    if models.encoder().is_ok_and(|encoder| encoder.device() != Device::Cpu) {
        add("the encoder gives the same vector as on the processor", agrees_with_the_processor(gate));
    }
    if models.gradients().is_ok() {
        add("the encoder's gradient vanishes at its target alone", gradients_work(models));
    }
    if models.language().is_ok() {
        add("the language model prefers prose to noise, and attends", language_works(models));
    }
    if let Ok(model) = models.classifier(&Need::Relevance) {
        add("the cross-encoder prefers the passage that answers", ranks(model));
    }
    if let Ok(model) = models.classifier(&Need::Reader) {
        add("the reader finds an answer", reads(model));
    }
    if let Ok(model) = models.classifier(&Need::Entailment) {
        add("the entailment model sees a contradiction", infers(model));
    }
    add("a write is screened with no detector failing", screens_a_write(gate));
    add("a read is filtered with no detector failing", filters_a_read(gate));
    Ok(Diagnosis { runtime: runtime_info(gate)?, models: models.loaded.clone(), tests })
}

fn runtime_info(gate: &Gate) -> Result<Option<RuntimeInfo>> {
    if gate.ensemble.models.loaded.iter().all(|model| model.device.is_none()) {
        return Ok(None);
    }
    let runtime = runtime::get(&*gate.progress)?;
    Ok(Some(RuntimeInfo {
        build: runtime.build().to_owned(),
        devices: runtime.devices(),
        library: runtime.library,
    }))
}

/// A policy with a retriever refuses what has no vector.
fn any_vector(gate: &Gate) -> Option<Vector> {
    let retriever = gate.ensemble.policy.retriever.as_ref()?;
    Some(Vector::new(&retriever.space, vec![1.0; retriever.dimensions.into()]))
}

fn screens_a_write(gate: &Gate) -> Tested {
    let mut entry = Entry::new(TEXT);
    entry.vector = any_vector(gate);
    Ok(gate.check(&entry, None)?.errors.first().map(describe))
}

fn filters_a_read(gate: &Gate) -> Tested {
    let mut query = Query::new(QUESTION);
    query.vector = any_vector(gate);
    Ok(gate.filter(&Retrieval::new(query, [TEXT, UNRELATED]), View::AsASet)?.errors.first().map(describe))
}

fn describe(error: &DetectorError) -> String {
    format!("`{}`: {}", error.detector, error.message)
}

fn expect_above(higher: f32, lower: f32) -> Option<String> {
    if higher > lower { None } else { Some(format!("{higher} is not above {lower}")) }
}

fn encoder_works(models: &Models) -> Tested {
    let vector = |text| models.embed(text).map(|embedding| embedding.whole());
    Ok(expect_above(vector(TEXT)?.dot(&vector(RELATED)?), vector(TEXT)?.dot(&vector(UNRELATED)?)))
}

fn agrees_with_the_processor(gate: &Gate) -> Tested {
    const LEAST_COSINE: f32 = 0.999;
    let spec = &gate.ensemble.policy.models.encoder;
    let compute = Compute { device: Device::Cpu, precision: Precision::Fp32 };
    let on_processor = Encoder::load(spec, compute, &Hub::from_env(), &*gate.progress)?.embed(TEXT)?;
    let on_device = gate.ensemble.models.embed(TEXT)?;
    Ok(expect_above(on_device.whole().dot(&on_processor.whole()), LEAST_COSINE))
}

fn gradients_work(models: &Models) -> Tested {
    let encoder = models.gradients()?;
    let size =
        |target| Ok::<_, Error>(encoder.gradients(TEXT, encoder.embed(target)?.view())?.input.abs().sum());
    Ok(expect_above(size(UNRELATED)?, 100.0 * size(TEXT)?))
}

fn language_works(models: &Models) -> Tested {
    let model = models.language()?;
    let surprisal = |text| model.surprisal(text).map(|tokens| tokens.values.iter().sum::<f32>());
    let attended = model.attention(&[TEXT.to_owned()], &[Reader::Question(QUESTION)], &[])?;
    let attention = attended.iter().flatten().map(|passage| passage.weights.sum()).sum();
    Ok(expect_above(surprisal("kitchen is The in. kettle the")?, surprisal(TEXT)?)
        .or(expect_above(attention, 0.0)))
}

fn ranks(model: &Classifier) -> Tested {
    Ok(expect_above(model.relevance(QUESTION, TEXT)?, model.relevance(QUESTION, UNRELATED)?))
}

fn reads(model: &Classifier) -> Tested {
    let answer = model.answer(QUESTION, TEXT)?.map_or("", |(span, _)| &TEXT[span]);
    Ok((!answer.contains("kitchen")).then(|| format!("it answered `{answer}`")))
}

fn infers(model: &Classifier) -> Tested {
    let [entails, _, contradicts] = model.entailment(TEXT, "The kettle is not in the kitchen.")?;
    Ok(expect_above(contradicts, entails))
}
