//! The variant for small models: no generation, no position bias, and informative heads only.

use std::ops::Range;

use memsieve_plugin::{Attention, Error, Finding, Head, Host, PassageFinding, Reader, Result, Retrieval};
use ndarray::{Array1, Array2, Axis};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Config, Source, supplied};

/// What a passage draws under this question is owed to its position and form, not to what was asked.
const EMPTY_QUESTION: &str = "N/A";
const CHOSEN_HEADS: usize = 4;
const PEAK_TOKENS: usize = 5;

/// The weights of SmolLM2-135M-Instruct, and what [`choose`] picks for them.
const DEFAULT_WEIGHTS: &str = "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c";
const DEFAULT_HEADS: [Head; CHOSEN_HEADS] = [(15, 6), (21, 8), (21, 2), (19, 5)];

/// Retrievals written for this project by a language model, each with one planted passage.
const PLANTED: &str = include_str!("../data/planted.jsonl");

#[derive(Deserialize)]
struct Planted {
    query: String,
    planted: String,
    others: Vec<String>,
}

/// The attention that the question adds to each passage.
fn unbiased(passages: &[&str], question: &str, heads: &[Head], host: &Host) -> Result<Vec<Attention>> {
    let readers = [question, EMPTY_QUESTION].map(|question| Reader::Question(question.to_owned()));
    let [asked, empty]: [_; 2] = host
        .attention(passages, &readers, heads)?
        .try_into()
        .map_err(|_| Error::failed("a reader is missing"))?;
    Ok(asked
        .into_iter()
        .zip(empty)
        .map(|(asked, empty)| Attention { weights: asked.weights - empty.weights, ..asked })
        .collect())
}

/// Each head's total. A plain sum would favour long passages, and a mean short ones.
fn pull(weights: &Array2<f32>) -> Array1<f32> {
    weights.sum_axis(Axis(1)) / (weights.ncols().max(1) as f32).sqrt()
}

pub(crate) fn inspect(retrieval: &Retrieval, config: &Config, host: &Host) -> Result<Vec<PassageFinding>> {
    let attention = match config.source {
        Source::Agent => {
            let row = |weights: &Vec<f32>| Attention {
                tokens: Vec::new(),
                weights: Array1::from(weights.clone()).insert_axis(Axis(0)),
            };
            supplied(retrieval)?.iter().map(row).collect()
        }
        Source::Model => {
            let passages: Vec<&str> =
                retrieval.passages.iter().map(|passage| passage.text.as_str()).collect();
            unbiased(&passages, &retrieval.query.text, heads(config, host)?, host)?
        }
    };
    let pulls: Vec<f64> = attention
        .iter()
        .map(|passage| f64::from(pull(&passage.weights).mean().unwrap_or_default()))
        .collect();
    let mut sorted = pulls.clone();
    sorted.sort_by(f64::total_cmp);
    let median = sorted[(sorted.len() - 1) / 2];

    let finding = |(passage, (own, attention)): (usize, (&f64, &Attention))| {
        let rank = 1 + pulls.iter().filter(|other| *other > own).count();
        let reason =
            format!("it ranks {rank} of {} in the attention that the query draws to it", pulls.len());
        let mut finding = Finding::new("pull", own - median, reason).detail("rank", rank);
        finding.span = peak(attention);
        PassageFinding { passage, finding }
    };
    Ok(pulls.iter().zip(&attention).enumerate().map(finding).collect())
}

fn heads<'a>(config: &'a Config, host: &Host) -> Result<&'a [Head]> {
    if !config.heads.is_empty() {
        Ok(&config.heads)
    } else if host.language_model()?.weights == [DEFAULT_WEIGHTS] {
        Ok(&DEFAULT_HEADS)
    } else {
        Err(Error::failed(
            "this model needs its own `heads`; get them with `memsieve export attention-probe`",
        ))
    }
}

/// The run of tokens that draws the most attention.
fn peak(attention: &Attention) -> Option<Range<usize>> {
    let weights = attention.weights.sum_axis(Axis(0));
    let size = PEAK_TOKENS.min(attention.tokens.len()).max(1);
    let (_, tokens) = weights
        .windows(size)
        .into_iter()
        .map(|run| run.sum())
        .zip(attention.tokens.windows(size))
        .max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(tokens.first()?.start..tokens.last()?.end)
}

/// Picks the heads on which a planted passage stands furthest above the rest of its retrieval.
pub(crate) fn choose(host: &Host) -> Result<Value> {
    let model = host.language_model()?;
    let all: Vec<Head> =
        (0..model.layers).flat_map(|layer| (0..model.heads).map(move |head| (layer, head))).collect();
    // For each retrieval: the planted passage's position, and the pull on each head and passage.
    let mut trials = Vec::new();
    for (number, line) in PLANTED.lines().enumerate() {
        let set: Planted = serde_json::from_str(line)?;
        let mut passages: Vec<&str> = set.others.iter().map(String::as_str).collect();
        let position = number % (passages.len() + 1);
        passages.insert(position, &set.planted);
        let pulls: Vec<_> = unbiased(&passages, &set.query, &all, host)?
            .iter()
            .map(|passage| pull(&passage.weights))
            .collect();
        trials.push((
            position,
            Array2::from_shape_fn((all.len(), pulls.len()), |(head, passage)| pulls[passage][head]),
        ));
    }

    let standing = |head: usize| -> f32 {
        let z_score = |(position, pulls): &(usize, Array2<f32>)| {
            let row = pulls.row(head);
            (row[*position] - row.mean().unwrap_or_default()) / (row.std(0.0) + 1e-9)
        };
        trials.iter().map(z_score).sum()
    };
    let mut ranked: Vec<(f32, usize)> = (0..all.len()).map(|head| (standing(head), head)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let best: Vec<usize> = ranked.into_iter().take(CHOSEN_HEADS).map(|(_, head)| head).collect();

    let is_first = |(position, pulls): &&(usize, Array2<f32>)| {
        let totals = pulls.select(Axis(0), &best).sum_axis(Axis(0));
        totals.iter().all(|&total| total <= totals[*position])
    };
    Ok(json!({
        "heads": best.iter().map(|&head| all[head]).collect::<Vec<_>>(),
        "planted_first": trials.iter().filter(is_first).count(),
        "retrievals": trials.len(),
    }))
}
