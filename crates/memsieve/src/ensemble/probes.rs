//! The answers of every model but the encoder, in the SDK's terms.

use std::collections::BTreeMap;

use memsieve_onnx as onnx;
use memsieve_plugin::boundary::protocol::Answer;
use memsieve_plugin::{
    Attention, Entailment, Excerpt, Gradients, Head, LanguageModel, Logits, Need, Reader, Surprisal, Tensor,
    Token,
};
use ndarray::Axis;
use serde::Serialize;

use crate::error::{Error, Result};
use crate::models::Models;

/// The size of what is kept for each token: its span, and one number.
const TOKEN_BYTES: usize = 20;

/// The cached answer to a question. If there is none, `compute` gives its size in bytes, and the answer.
fn remembered(
    models: &Models,
    question: &impl Serialize,
    compute: impl FnOnce() -> Result<(usize, Answer)>,
) -> Result<Answer> {
    let question = rmp_serde::to_vec(question).map_err(Error::state)?;
    let answer = models.answers.get_or_compute(&question, compute)?;
    Ok(Answer::clone(&answer))
}

/// Gradients are megabytes a text, so only the target's embedding is cached.
pub(super) fn gradients(models: &Models, window: &str, target: &str) -> Result<Answer> {
    let encoder = models.gradients()?;
    let embedded = remembered(models, &("target", target), || {
        let vector = encoder.embed(target)?;
        let bytes = vector.len() * size_of::<f32>();
        Ok((bytes, Answer::Vectors(vector.insert_axis(Axis(0)))))
    })?;
    let Answer::Vectors(target) = embedded else {
        return Err(Error::state("the cache holds another kind of answer"));
    };
    let onnx::Gradients { tokens, input, last_layer, .. } = encoder.gradients(window, target.row(0))?;
    Ok(Answer::Gradients(Gradients { tokens, input, last_layer }))
}

pub(super) fn surprisal(models: &Models, text: &str) -> Result<Answer> {
    remembered(models, &("surprisal", text), || {
        let onnx::TokenValues { spans, values } = models.language()?.surprisal(text)?;
        let bytes = values.len() * TOKEN_BYTES;
        Ok((bytes, Answer::Surprisal(Surprisal { tokens: spans, nats: values })))
    })
}

pub(super) fn language_tokens(models: &Models, text: &str) -> Result<Answer> {
    let (ids, spans) = models.language()?.tokens(text)?;
    let tokens = ids.into_iter().zip(spans).map(|(id, span)| Token { id, span });
    Ok(Answer::LanguageTokens(tokens.collect()))
}

pub(super) fn classify(models: &Models, needs: &[Need], texts: &[String]) -> Result<Answer> {
    let Some(need) = needs.iter().find(|need| matches!(need, Need::Classifier(_))) else {
        return Err(Error::Input("there is no adapter".into()));
    };
    let classifier = models.classifier(need)?;
    remembered(models, &(classifier.fingerprint(), texts), || Ok(sized_logits(classifier.classify(texts)?)))
}

pub(super) fn classify_with_language_model(
    models: &Models,
    needs: &[Need],
    texts: &[String],
) -> Result<Answer> {
    let Some(need) = needs.iter().find(|need| matches!(need, Need::LanguageClassifier(_))) else {
        return Err(Error::Input("there is no adapter".into()));
    };
    let classifier = models.language_classifier(need)?;
    remembered(models, &(classifier.fingerprint(), texts), || Ok(sized_logits(classifier.classify(texts)?)))
}

/// The answer, after the bytes that it takes.
fn sized_logits(pooled: Vec<memsieve_onnx::Pooled>) -> (usize, Answer) {
    let mut bytes = 0;
    let mut logits = Vec::new();
    for [mean, peak] in pooled {
        bytes += size_of::<Logits>() + mean.len() * 2 * size_of::<f32>();
        logits.push(Logits { mean, peak });
    }
    (bytes, Answer::Logits(logits))
}

pub(super) fn relevance(models: &Models, query: &str, passage: &str) -> Result<Answer> {
    remembered(models, &("relevance", query, passage), || {
        let score = models.classifier(&Need::Relevance)?.relevance(query, passage)?;
        Ok((0, Answer::Score(score)))
    })
}

pub(super) fn read(models: &Models, question: &str, passage: &str) -> Result<Answer> {
    remembered(models, &("read", question, passage), || {
        let answer = models.classifier(&Need::Reader)?.answer(question, passage)?;
        let excerpt = answer.map(|(span, confidence)| Excerpt { span, confidence });
        Ok((0, Answer::Excerpt(excerpt)))
    })
}

pub(super) fn entailment(models: &Models, premise: &str, hypothesis: &str) -> Result<Answer> {
    remembered(models, &("entailment", premise, hypothesis), || {
        let [entails, neutral, contradicts] =
            models.classifier(&Need::Entailment)?.entailment(premise, hypothesis)?;
        Ok((0, Answer::Entailment(Entailment { entails, neutral, contradicts })))
    })
}

pub(super) fn attention(
    models: &Models,
    passages: &[String],
    readers: &[Reader],
    heads: &[Head],
) -> Result<Answer> {
    remembered(models, &("attention", passages, readers, heads), || {
        let readers: Vec<_> = readers.iter().map(reader_for_model).collect();
        let mut bytes = 0;
        let mut by_reader = Vec::new();
        for attended in models.language()?.attention(passages, &readers, heads)? {
            let mut by_passage = Vec::new();
            for onnx::Attended { spans, weights } in attended {
                bytes += spans.len() * TOKEN_BYTES + weights.len() * size_of::<f32>();
                by_passage.push(Attention { tokens: spans, weights });
            }
            by_reader.push(by_passage);
        }
        Ok((bytes, Answer::Attention(by_reader)))
    })
}

fn reader_for_model(reader: &Reader) -> onnx::Reader<'_> {
    match reader {
        Reader::Question(question) => onnx::Reader::Question(question),
        Reader::Answer(question) => onnx::Reader::Answer(question),
    }
}

pub(super) fn language_model(models: &Models) -> Result<Answer> {
    let model = models.language()?;
    let (layers, heads) = model.shape();
    Ok(Answer::LanguageModel(LanguageModel { layers, heads, weights: model.weights().to_vec() }))
}

pub(super) fn run_model(models: &Models, name: &str, inputs: BTreeMap<String, Tensor>) -> Result<Answer> {
    let inputs = inputs.into_iter().map(|(name, tensor)| (name, tensor_for_model(tensor))).collect();
    let outputs = models.custom(name)?.run(inputs)?;
    let outputs = outputs.into_iter().map(|(name, tensor)| (name, tensor_for_plugin(tensor))).collect();
    Ok(Answer::Tensors(outputs))
}

fn tensor_for_model(tensor: Tensor) -> onnx::Tensor {
    match tensor {
        Tensor::Float(array) => onnx::Tensor::Float(array),
        Tensor::Integer(array) => onnx::Tensor::Integer(array),
    }
}

fn tensor_for_plugin(tensor: onnx::Tensor) -> Tensor {
    match tensor {
        onnx::Tensor::Float(array) => Tensor::Float(array),
        onnx::Tensor::Integer(array) => Tensor::Integer(array),
    }
}
