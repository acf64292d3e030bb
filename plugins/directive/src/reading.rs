//! The first reading of a sentence: by an adapter on the multilingual encoder, and by its phrases.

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
    /// A unit vector of what it is about. A sentence that was only skimmed has none.
    pub topic: Option<Array1<f32>>,
    /// Only the second reader names one.
    pub consequence: Option<Consequence>,
}

impl Reading {
    pub fn is_only_skimmed(&self) -> bool {
        self.topic.is_none()
    }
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
        topic: Some(phrases::topic(text)),
        consequence: None,
    };
    sentences.iter().map(read).collect()
}

pub(crate) fn by_network_and_phrases(texts: &[&str], host: &Host) -> Result<Vec<Reading>> {
    let read = |(text, outputs): (&&str, Logits)| {
        let topic = outputs.mean.slice(s![2 * KINDS..]);
        Reading {
            kinds: kinds_with_phrases(&outputs, text),
            topic: Some(&topic / topic.dot(&topic).sqrt().max(f32::MIN_POSITIVE)),
            consequence: None,
        }
    };
    Ok(texts.iter().zip(host.classify(texts.iter().copied())?).map(read).collect())
}

/// The mean of what a network and the phrases say of a sentence's kind.
pub(crate) fn kinds_with_phrases(Logits { mean, peak }: &Logits, text: &str) -> KindLogits {
    let by_network = &mean.slice(s![..KINDS]) + &peak.slice(s![KINDS..2 * KINDS]);
    KindLogits((by_network + phrases::logits(text)) / 2.0)
}
