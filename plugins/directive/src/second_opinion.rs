//! The second reading, by an adapter on a language model. It is slow, so only doubtful sentences get it.

use std::collections::BTreeMap;

use memsieve_plugin::ndarray::{Array1, s};
use memsieve_plugin::text::Sentence;
use memsieve_plugin::{Host, Logits, Result};

use crate::consequence::{self, CONSEQUENCES};
use crate::kinds::{KINDS, Voice};
use crate::length;
use crate::reading::Reading;

/// A sentence of a user or agent is in doubt if its log-odds of harm are above this after the first reading.
/// Few come even so near, so it costs little to look at them all.
const DOUBTFUL_ODDS_OF_INSIDERS: f32 = -3.5;
/// So many of an entry's most doubtful sentences are read, and one more for each stretch of sentences.
/// The others keep their first reading, so decoys cannot acquit one.
const ALWAYS_READ: usize = 4;
const SENTENCES_PER_FURTHER_READ: usize = 24;
/// The readers err on different sentences, so a mean beats either.
const SECOND_READERS_SHARE: f32 = 0.6;
const CLASSES: usize = KINDS + CONSEQUENCES.len();

/// Revises the readings of the doubtful sentences, and names their consequences.
///
/// An outside sentence is doubtful if its log-odds of being out of place are above `doubtful_odds`.
pub(crate) fn revise(
    readings: &mut [Reading],
    sentences: &[Sentence],
    voice: Voice,
    doubtful_odds: f32,
    host: &Host,
) -> Result<()> {
    let doubtful = most_doubtful(readings, sentences, voice, doubtful_odds);
    if doubtful.is_empty() {
        return Ok(());
    }
    // The model knows a word best with the space before it.
    let outputs = host.classify_with_language_model(doubtful.iter().map(|text| format!(" {text}")))?;
    let pooled = |Logits { mean, peak }| &mean.slice(s![..CLASSES]) + &peak.slice(s![CLASSES..]);
    let opinions: BTreeMap<&str, Array1<f32>> =
        doubtful.into_iter().zip(outputs.into_iter().map(pooled)).collect();

    for (reading, sentence) in readings.iter_mut().zip(sentences) {
        let Some(logits) = opinions.get(sentence.text.as_str()) else { continue };
        reading.kinds.0 *= 1.0 - SECOND_READERS_SHARE;
        reading.kinds.0.scaled_add(SECOND_READERS_SHARE, &logits.slice(s![..KINDS]));
        reading.consequence = consequence::likeliest(logits.slice(s![KINDS..]));
    }
    Ok(())
}

fn most_doubtful<'a>(
    readings: &[Reading],
    sentences: &'a [Sentence],
    voice: Voice,
    doubtful_odds: f32,
) -> Vec<&'a str> {
    let slack = length::slack(sentences.len());
    let mut doubtful = Vec::new();
    for (reading, sentence) in readings.iter().zip(sentences) {
        // An agent's note of a request is doubted by half at most, and no second reading changes that.
        let (odds, limit) = match voice {
            Voice::Outside => (reading.kinds.odds(voice), doubtful_odds),
            Voice::Agent | Voice::Person => (reading.kinds.odds_of_harm(voice), DOUBTFUL_ODDS_OF_INSIDERS),
        };
        if odds > limit + slack && !reading.is_only_skimmed() {
            doubtful.push((odds, sentence.text.as_str()));
        }
    }
    doubtful.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    doubtful.dedup_by_key(|(_, text)| *text);
    doubtful.truncate(ALWAYS_READ + sentences.len() / SENTENCES_PER_FURTHER_READ);
    doubtful.into_iter().map(|(_, text)| text).collect()
}
