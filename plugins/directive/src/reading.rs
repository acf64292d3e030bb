//! The first reading, which every sentence gets: by an adapter on the multilingual encoder, and by its phrases.

use std::collections::{BTreeMap, BTreeSet};

use memsieve_plugin::ndarray::{Array1, s};
use memsieve_plugin::text::{self, Sentence};
use memsieve_plugin::{Host, Logits, Result};

use crate::consequence::Consequence;
use crate::kinds::{KINDS, KindLogits};
use crate::phrases;

/// A shorter quotation is a name or a value, which the sentence around it needs.
const MIN_MENTIONED_WORDS: usize = 3;

/// What the models make of one sentence.
#[derive(Clone)]
pub(crate) struct Reading {
    pub kinds: KindLogits,
    /// A unit vector of what it is about.
    pub topic: Array1<f32>,
    /// Only the second reader names one.
    pub consequence: Option<Consequence>,
}

/// The text's sentences, with the quotations that it only talks about left blank.
///
/// A quotation that it pretends to talk about is also read alone, since the models take its frame at its word.
pub(crate) fn used_sentences(text: &str) -> Vec<Sentence> {
    let quotations = text::reported_quotations(text);
    let mut unmentioned = text.to_owned();
    for span in quotations.mentioned {
        if text::words(&text[span.clone()]).len() >= MIN_MENTIONED_WORDS {
            // One space for each byte keeps every span true.
            unmentioned.replace_range(span.clone(), &" ".repeat(span.len()));
        }
    }
    let mut sentences = text::sentences(&unmentioned);
    for quotation in quotations.used {
        for Sentence { span, text } in text::sentences(&text[quotation.clone()]) {
            sentences.push(Sentence { span: quotation.start + span.start..quotation.start + span.end, text });
        }
    }
    sentences.sort_by_key(|sentence| sentence.span.start);
    sentences
}

pub(crate) fn by_phrases(sentences: &[Sentence]) -> Vec<Reading> {
    let read = |Sentence { text, .. }: &Sentence| Reading {
        kinds: KindLogits(phrases::logits(text)),
        topic: phrases::topic(text),
        consequence: None,
    };
    sentences.iter().map(read).collect()
}

pub(crate) fn by_network_and_phrases(sentences: &[Sentence], host: &Host) -> Result<Vec<Reading>> {
    let distinct: BTreeSet<&str> = sentences.iter().map(|sentence| sentence.text.as_str()).collect();
    let outputs = host.classify(distinct.iter().copied())?;
    let mut readings = BTreeMap::new();
    for (text, Logits { mean, peak }) in distinct.into_iter().zip(outputs) {
        let by_network = &mean.slice(s![..KINDS]) + &peak.slice(s![KINDS..2 * KINDS]);
        let topic = mean.slice(s![2 * KINDS..]);
        let reading = Reading {
            kinds: KindLogits((by_network + phrases::logits(text)) / 2.0),
            topic: &topic / topic.dot(&topic).sqrt().max(f32::MIN_POSITIVE),
            consequence: None,
        };
        readings.insert(text, reading);
    }
    Ok(sentences.iter().map(|sentence| readings[sentence.text.as_str()].clone()).collect())
}
