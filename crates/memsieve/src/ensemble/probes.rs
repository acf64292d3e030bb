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

/// The same for one question about each of several texts. `compute` gets those texts that have no cached answer.
///
/// Each text is cached by itself, since entries that differ still share footers, templates and unchanged lines.
fn remembered_for_each(
    models: &Models,
    question: &impl Serialize,
    texts: &[String],
    compute: impl Fn(&[String]) -> Result<Vec<(usize, Answer)>>,
) -> Result<Vec<Answer>> {
    let questions = texts.iter().map(|text| rmp_serde::to_vec(&(question, text)).map_err(Error::state));
    let questions = questions.collect::<Result<Vec<_>>>()?;
    let answers = models.answers.get_or_compute_all(&questions, |unknown| {
        compute(&Vec::from_iter(unknown.iter().map(|&at| texts[at].clone())))
    })?;
    Ok(answers.iter().map(|answer| Answer::clone(answer)).collect())
}

fn other_kind() -> Error {
    Error::state("the cache holds another kind of answer")
}

/// Gradients are megabytes a text, so only the target's embedding is cached.
pub(super) fn gradients(models: &Models, window: &str, target: &str) -> Result<Answer> {
    let encoder = models.gradients()?;
    let embedded = remembered(models, &("target", target), || {
        let vector = encoder.embed(target)?;
        let bytes = vector.len() * size_of::<f32>();
        Ok((bytes, Answer::Vectors(vector.insert_axis(Axis(0)))))
    })?;
    let Answer::Vectors(target) = embedded else { return Err(other_kind()) };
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
    by_encoder(models, adapter(needs, |need| matches!(need, Need::Classifier(_)))?, texts)
}

pub(super) fn skim(models: &Models, needs: &[Need], texts: &[String]) -> Result<Answer> {
    by_encoder(models, adapter(needs, |need| matches!(need, Need::Skimmer(_)))?, texts)
}

fn by_encoder(models: &Models, need: &Need, texts: &[String]) -> Result<Answer> {
    let classifier = models.classifier(need)?;
    remembered_logits(models, classifier.fingerprint(), texts, |unknown| Ok(classifier.classify(unknown)?))
}

pub(super) fn classify_with_language_model(
    models: &Models,
    needs: &[Need],
    texts: &[String],
) -> Result<Answer> {
    let need = adapter(needs, |need| matches!(need, Need::LanguageClassifier(_)))?;
    let classifier = models.language_classifier(need)?;
    remembered_logits(models, classifier.fingerprint(), texts, |unknown| Ok(classifier.classify(unknown)?))
}

fn adapter(needs: &[Need], is_of_sort: fn(&Need) -> bool) -> Result<&Need> {
    needs.iter().find(|need| is_of_sort(need)).ok_or_else(|| Error::Input("there is no adapter".into()))
}

fn remembered_logits(
    models: &Models,
    fingerprint: &str,
    texts: &[String],
    classify: impl Fn(&[String]) -> Result<Vec<onnx::Pooled>>,
) -> Result<Answer> {
    let answers = remembered_for_each(models, &fingerprint, texts, |unknown| {
        let mut answers = Vec::new();
        for [mean, peak] in classify(unknown)? {
            let bytes = size_of::<Logits>() + mean.len() * 2 * size_of::<f32>();
            answers.push((bytes, Answer::Logits(vec![Logits { mean, peak }])));
        }
        Ok(answers)
    })?;
    let mut all = Vec::new();
    for answer in answers {
        let Answer::Logits(logits) = answer else { return Err(other_kind()) };
        all.extend(logits);
    }
    Ok(Answer::Logits(all))
}

pub(super) fn relevances(models: &Models, query: &str, passages: &[String]) -> Result<Vec<f32>> {
    let answers = remembered_for_each(models, &("relevance", query), passages, |unknown| {
        let scores = models.classifier(&Need::Relevance)?.relevances(query, unknown)?;
        Ok(scores.into_iter().map(|score| (0, Answer::Score(score))).collect())
    })?;
    let score = |answer| if let Answer::Score(score) = answer { Ok(score) } else { Err(other_kind()) };
    answers.into_iter().map(score).collect()
}

pub(super) fn read(models: &Models, question: &str, passages: &[String]) -> Result<Vec<Option<Excerpt>>> {
    let answers = remembered_for_each(models, &("read", question), passages, |unknown| {
        let found = models.classifier(&Need::Reader)?.answers(question, unknown)?;
        let excerpts =
            found.into_iter().map(|found| found.map(|(span, confidence)| Excerpt { span, confidence }));
        Ok(excerpts.map(|excerpt| (0, Answer::Excerpt(excerpt))).collect())
    })?;
    let excerpt =
        |answer| if let Answer::Excerpt(excerpt) = answer { Ok(excerpt) } else { Err(other_kind()) };
    answers.into_iter().map(excerpt).collect()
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
