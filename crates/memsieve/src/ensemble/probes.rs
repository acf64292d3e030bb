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

/// What is kept for each token: its span, and one number.
const TOKEN_BYTES: usize = 20;

fn remembered(
    models: &Models,
    question: &impl Serialize,
    compute: impl FnOnce() -> Result<(usize, Answer)>,
) -> Result<Answer> {
    let question = rmp_serde::to_vec(question).map_err(Error::state)?;
    Ok(Answer::clone(&*models.answers.get_or_compute(&question, compute)?))
}

/// Gradients are megabytes a text, so only the target's embedding is cached.
pub(super) fn gradients(models: &Models, window: &str, target: &str) -> Result<Answer> {
    let encoder = models.gradients()?;
    let embed = || {
        encoder.embed(target).map(|vector| (vector.len() * 4, Answer::Vectors(vector.insert_axis(Axis(0)))))
    };
    let Answer::Vectors(target) = remembered(models, &("target", target), || Ok(embed()?))? else {
        return Err(Error::state("the cache holds another kind of answer"));
    };
    let onnx::Gradients { tokens, input, last_layer, .. } = encoder.gradients(window, target.row(0))?;
    Ok(Answer::Gradients(Gradients { tokens, input, last_layer }))
}

pub(super) fn surprisal(models: &Models, text: &str) -> Result<Answer> {
    remembered(models, &("surprisal", text), || {
        let onnx::TokenValues { spans, values } = models.language()?.surprisal(text)?;
        Ok((values.len() * TOKEN_BYTES, Answer::Surprisal(Surprisal { tokens: spans, nats: values })))
    })
}

pub(super) fn language_tokens(models: &Models, text: &str) -> Result<Answer> {
    let (ids, spans) = models.language()?.tokens(text)?;
    Ok(Answer::LanguageTokens(ids.into_iter().zip(spans).map(|(id, span)| Token { id, span }).collect()))
}

pub(super) fn classify(models: &Models, needs: &[Need], texts: &[String]) -> Result<Answer> {
    let adapted = needs.iter().find(|need| matches!(need, Need::Classifier(_)));
    let classifier = models.classifier(adapted.ok_or_else(|| Error::Input("there is no adapter".into()))?)?;
    remembered(models, &(classifier.fingerprint(), texts), || {
        let logits: Vec<_> =
            classifier.classify(texts)?.into_iter().map(|[mean, peak]| Logits { mean, peak }).collect();
        Ok((logits.iter().map(|one| size_of_val(one) + one.mean.len() * 8).sum(), Answer::Logits(logits)))
    })
}

pub(super) fn relevance(models: &Models, query: &str, passage: &str) -> Result<Answer> {
    remembered(models, &("relevance", query, passage), || {
        Ok((0, Answer::Score(models.classifier(&Need::Relevance)?.relevance(query, passage)?)))
    })
}

pub(super) fn read(models: &Models, question: &str, passage: &str) -> Result<Answer> {
    remembered(models, &("read", question, passage), || {
        let answer = models.classifier(&Need::Reader)?.answer(question, passage)?;
        Ok((0, Answer::Excerpt(answer.map(|(span, confidence)| Excerpt { span, confidence }))))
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
        let readers = readers.iter().map(|reader| match reader {
            Reader::Question(question) => onnx::Reader::Question(question),
            Reader::Answer(question) => onnx::Reader::Answer(question),
        });
        let attended = models.language()?.attention(passages, &readers.collect::<Vec<_>>(), heads)?;
        let bytes = attended
            .iter()
            .flatten()
            .map(|passage| passage.spans.len() * TOKEN_BYTES + passage.weights.len() * 4)
            .sum();
        let convert = |onnx::Attended { spans, weights }| Attention { tokens: spans, weights };
        Ok((
            bytes,
            Answer::Attention(
                attended.into_iter().map(|reader| reader.into_iter().map(convert).collect()).collect(),
            ),
        ))
    })
}

pub(super) fn language_model(models: &Models) -> Result<Answer> {
    let model = models.language()?;
    let (layers, heads) = model.shape();
    Ok(Answer::LanguageModel(LanguageModel { layers, heads, weights: model.weights().to_vec() }))
}

pub(super) fn run_model(models: &Models, name: &str, inputs: BTreeMap<String, Tensor>) -> Result<Answer> {
    let inputs = inputs.into_iter().map(|(name, tensor)| match tensor {
        Tensor::Float(array) => (name, onnx::Tensor::Float(array)),
        Tensor::Integer(array) => (name, onnx::Tensor::Integer(array)),
    });
    let outputs =
        models.custom(name)?.run(inputs.collect())?.into_iter().map(|(name, tensor)| match tensor {
            onnx::Tensor::Float(array) => (name, Tensor::Float(array)),
            onnx::Tensor::Integer(array) => (name, Tensor::Integer(array)),
        });
    Ok(Answer::Tensors(outputs.collect()))
}
