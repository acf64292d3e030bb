//! Gradients, attention, surprisal and custom models, in the SDK's terms.

use std::collections::BTreeMap;

use memsieve_onnx as onnx;
use memsieve_plugin::boundary::protocol::Answer;
use memsieve_plugin::{Attention, Gradients, Head, LanguageModel, Reader, Surprisal, Tensor};
use ndarray::Axis;
use serde::Serialize;

use crate::models::Models;
use crate::{Error, Result};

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
