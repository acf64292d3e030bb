//! Lets a test supply the models that a harness cannot imitate.

use std::collections::BTreeMap;

#[cfg(doc)]
use crate::Host;
use crate::{
    Attention, Entailment, Error, Excerpt, Gradients, Head, LanguageModel, Logits, Reader, Result, Surprisal,
    Tensor, Token,
};

/// How a question fails that the test has no stand-in for.
pub const MISSING_PROBE: &str = "the harness has no such model; give it one with `Harness::probes`";

/// Stand-ins for the models that a harness cannot imitate. Implement those that your detector uses.
pub trait Probes: Send + Sync {
    /// Answers [`Host::gradients`].
    fn gradients(&self, _window: &str, _target: &str) -> Result<Gradients> {
        Err(missing_probe())
    }

    /// Answers [`Host::surprisal`].
    fn surprisal(&self, _text: &str) -> Result<Surprisal> {
        Err(missing_probe())
    }

    /// Answers [`Host::attention`], for one reader.
    fn attention(&self, _passages: &[String], _reader: &Reader, _heads: &[Head]) -> Result<Vec<Attention>> {
        Err(missing_probe())
    }

    /// Answers [`Host::language_model`].
    fn language_model(&self) -> Result<LanguageModel> {
        Err(missing_probe())
    }

    /// Answers [`Host::language_tokens`].
    fn language_tokens(&self, _text: &str) -> Result<Vec<Token>> {
        Err(missing_probe())
    }

    /// Answers [`Host::classify`], for one text.
    fn classify(&self, _text: &str) -> Result<Logits> {
        Err(missing_probe())
    }

    /// Answers [`Host::skim`], for one text.
    fn skim(&self, _text: &str) -> Result<Logits> {
        Err(missing_probe())
    }

    /// Answers [`Host::classify_with_language_model`], for one text.
    fn classify_with_language_model(&self, _text: &str) -> Result<Logits> {
        Err(missing_probe())
    }

    /// Answers [`Host::relevance`].
    fn relevance(&self, _query: &str, _passage: &str) -> Result<f32> {
        Err(missing_probe())
    }

    /// Answers [`Host::answer`].
    fn answer(&self, _question: &str, _passage: &str) -> Result<Option<Excerpt>> {
        Err(missing_probe())
    }

    /// Answers [`Host::entailment`].
    fn entailment(&self, _premise: &str, _hypothesis: &str) -> Result<Entailment> {
        Err(missing_probe())
    }

    /// Answers [`Host::run_model`].
    fn run_model(&self, _model: &str, _inputs: BTreeMap<String, Tensor>) -> Result<BTreeMap<String, Tensor>> {
        Err(missing_probe())
    }
}

impl Probes for () {}

fn missing_probe() -> Error {
    Error::failed(MISSING_PROBE)
}
