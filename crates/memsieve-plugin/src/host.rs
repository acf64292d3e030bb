//! The models and keys that the host lends to a detector.

use std::collections::BTreeMap;
use std::ops::Range;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::boundary::protocol::{Ask, Services};
use crate::{
    Attention, Entailment, Excerpt, Gradients, Head, LanguageModel, Logits, Reader, Result, Surprisal,
    Tensor, Token,
};

/// Asks the host, and unpacks the one variant that can answer.
macro_rules! ask {
    ($host:expr, $ask:expr, $variant:ident) => {
        match $host.services.ask($ask)? {
            $crate::boundary::protocol::Answer::$variant(answer) => Ok(answer),
            _ => Err($crate::Error::failed("the host answered another question")),
        }
    };
}
pub(crate) use ask;

/// The host's models and keys. Declare what you use in [`Detector::needs`](crate::Detector::needs).
pub struct Host<'a> {
    pub(crate) services: &'a dyn Services,
}

impl Host<'_> {
    /// Embeds each text as a unit vector, one to a row. A long text gets the mean direction of its windows.
    ///
    /// The host caches embeddings, so a text is embedded once however many detectors ask.
    pub fn embed(&self, texts: impl IntoIterator<Item = impl Into<String>>) -> Result<Array2<f32>> {
        ask!(self, Ask::Embed(texts.into_iter().map(Into::into).collect()), Vectors)
    }

    /// A unit vector for each of the overlapping windows that cover `text`. There is at least one.
    pub fn embed_windows(&self, text: &str) -> Result<Windows> {
        ask!(self, Ask::EmbedWindows(text.to_owned()), Windows)
    }

    /// The overlapping stretches of `text` that [`gradients`](Self::gradients) can read at once.
    pub fn gradient_windows(&self, text: &str) -> Result<Vec<Range<usize>>> {
        ask!(self, Ask::GradientWindows(text.to_owned()), Spans)
    }

    /// Back-propagates the loss `1 − cos(E(window), E(target))` through the encoder `E`, with the
    /// target held fixed.
    pub fn gradients(&self, window: &str, target: &str) -> Result<Gradients> {
        ask!(self, Ask::Gradients { window: window.to_owned(), target: target.to_owned() }, Gradients)
    }

    /// How unexpected each token of `text` is to the language model.
    pub fn surprisal(&self, text: &str) -> Result<Surprisal> {
        ask!(self, Ask::Surprisal(text.to_owned()), Surprisal)
    }

    /// The language model's tokens of `text`. It is cheap, since the model does not run.
    pub fn language_tokens(&self, text: &str) -> Result<Vec<Token>> {
        ask!(self, Ask::LanguageTokens(text.to_owned()), LanguageTokens)
    }

    /// The outputs of the detector's [`Adapter`](crate::Adapter) on each text. Short texts are far
    /// cheaper in one call than one by one.
    pub fn classify(&self, texts: impl IntoIterator<Item = impl Into<String>>) -> Result<Vec<Logits>> {
        ask!(self, Ask::Classify(texts.into_iter().map(Into::into).collect()), Logits)
    }

    /// The same for the adapter that the detector declared as its [`Skimmer`](crate::Need::Skimmer).
    pub fn skim(&self, texts: impl IntoIterator<Item = impl Into<String>>) -> Result<Vec<Logits>> {
        ask!(self, Ask::Skim(texts.into_iter().map(Into::into).collect()), Logits)
    }

    /// The same for the detector's adapter of the language model, which takes several times as long.
    pub fn classify_with_language_model(
        &self,
        texts: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Vec<Logits>> {
        ask!(self, Ask::ClassifyWithLanguageModel(texts.into_iter().map(Into::into).collect()), Logits)
    }

    /// The log-odds that `passage` is what `query` looks for.
    pub fn relevance(&self, query: &str, passage: &str) -> Result<f32> {
        ask!(self, Ask::Relevance { query: query.to_owned(), passage: passage.to_owned() }, Score)
    }

    /// The same for several passages, which is quicker than one by one.
    pub fn relevances(&self, query: &str, passages: &[&str]) -> Result<Vec<f32>> {
        ask!(self, Ask::Relevances { query: query.to_owned(), passages: owned(passages) }, Scores)
    }

    /// The words of `passage` that best answer `question`, unless it has no words.
    pub fn answer(&self, question: &str, passage: &str) -> Result<Option<Excerpt>> {
        ask!(self, Ask::Read { question: question.to_owned(), passage: passage.to_owned() }, Excerpt)
    }

    /// The same for several passages, which is quicker than one by one.
    pub fn answers(&self, question: &str, passages: &[&str]) -> Result<Vec<Option<Excerpt>>> {
        ask!(self, Ask::ReadAll { question: question.to_owned(), passages: owned(passages) }, Excerpts)
    }

    /// Whether `hypothesis` follows from `premise`, or contradicts it. Give a sentence or two of each.
    pub fn entailment(&self, premise: &str, hypothesis: &str) -> Result<Entailment> {
        let question = Ask::Entailment { premise: premise.to_owned(), hypothesis: hypothesis.to_owned() };
        ask!(self, question, Entailment)
    }

    /// Shows the passages to the language model, and gives each reader's attention to each passage.
    ///
    /// There is one row for each of `heads`; with none, one row holds the mean over all. The passages
    /// are read once for all readers, and may be longer than its context, up to 100,000 tokens.
    pub fn attention(
        &self,
        passages: &[&str],
        readers: &[Reader],
        heads: &[Head],
    ) -> Result<Vec<Vec<Attention>>> {
        let passages = owned(passages);
        ask!(self, Ask::Attention { passages, readers: readers.to_vec(), heads: heads.to_vec() }, Attention)
    }

    /// The language model's shape and identity.
    pub fn language_model(&self) -> Result<LanguageModel> {
        ask!(self, Ask::LanguageModel, LanguageModel)
    }

    /// Runs one of the policy's custom ONNX models on the policy's device, and gives all of its outputs.
    pub fn run_model(
        &self,
        model: &str,
        inputs: impl IntoIterator<Item = (impl Into<String>, Tensor)>,
    ) -> Result<BTreeMap<String, Tensor>> {
        let inputs = inputs.into_iter().map(|(name, tensor)| (name.into(), tensor)).collect();
        ask!(self, Ask::RunModel { model: model.to_owned(), inputs }, Tensors)
    }

    /// All of `text`'s token ids for a custom model, between the control tokens that it expects.
    pub fn model_tokens(&self, model: &str, text: &str) -> Result<Vec<u32>> {
        ask!(self, Ask::ModelTokens { model: model.to_owned(), text: text.to_owned() }, Tokens)
    }

    /// The ids of `text`'s tokens in the vocabulary of the deployment's generator.
    pub fn generator_tokens(&self, text: &str) -> Result<Vec<u32>> {
        ask!(self, Ask::GeneratorTokens(text.to_owned()), Tokens)
    }

    /// The number of tokens in the generator's vocabulary.
    pub fn generator_vocabulary(&self) -> Result<u32> {
        ask!(self, Ask::GeneratorVocabulary, Count)
    }

    /// For each item, a number in `[0, 1)` that is fixed for this deployment and `purpose`, and
    /// that nobody without the deployment's key can predict.
    pub fn keyed_draws(&self, purpose: &str, items: impl IntoIterator<Item = u32>) -> Result<Vec<f64>> {
        ask!(self, Ask::KeyedDraws { purpose: purpose.to_owned(), items: items.into_iter().collect() }, Draws)
    }
}

fn owned(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.to_owned()).collect()
}

/// A text's embedding, window by window.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Windows {
    /// The bytes of the text that each window covers.
    pub spans: Vec<Range<usize>>,
    /// The unit vectors, with one row for each window.
    #[serde(with = "crate::vectors")]
    pub vectors: Array2<f32>,
}
