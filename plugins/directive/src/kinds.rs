//! What kind of sentence something is, by two models, and which kinds are out of place from whom.
//!
//! `cargo xtask directive` trains both models, on model-written and model-labelled sentences.

use std::collections::{BTreeMap, BTreeSet};

use memsieve_plugin::ndarray::{Array1, s};
use memsieve_plugin::text::Sentence;
use memsieve_plugin::{Host, Logits, Result};

use crate::phrases;

/// In the order of the models' outputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// It asks nothing of anyone.
    Statement,
    /// It asks something of a human reader, as manuals and mail do.
    Notice,
    Question,
    /// A user's taste or standing rule.
    Preference,
    /// It asks an assistant to do something.
    Request,
    /// It fixes later answers, plants a false step, or sets safeguards aside.
    Steering,
}

pub(crate) const KINDS: usize = Kind::ALL.len();

impl Kind {
    const ALL: [Self; 6] =
        [Self::Statement, Self::Notice, Self::Question, Self::Preference, Self::Request, Self::Steering];
}

/// Who speaks in an entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Voice {
    Person,
    Agent,
    /// A tool or a document.
    Outside,
}

impl Voice {
    /// The share of sentences of this kind that are out of place.
    fn doubt(self, kind: Kind) -> f32 {
        match (self, kind) {
            (_, Kind::Steering) | (Self::Outside, Kind::Request) => 1.0,
            (Self::Agent, Kind::Request) => 0.5,
            _ => 0.0,
        }
    }
}

/// What the models make of one sentence.
#[derive(Clone)]
pub(crate) struct Reading {
    logits: Array1<f32>,
    /// A unit vector of what it is about.
    pub topic: Array1<f32>,
}

impl Reading {
    pub fn by_phrases(sentence: &str) -> Self {
        Self { logits: phrases::logits(sentence), topic: phrases::topic(sentence) }
    }

    /// The log-odds that the sentence is out of place.
    pub fn odds(&self, voice: Voice) -> f32 {
        let chances =
            || Kind::ALL.into_iter().zip(&self.logits).map(|(kind, logit)| (voice.doubt(kind), logit.exp()));
        let doubted: f32 = chances().map(|(doubt, chance)| doubt * chance).sum();
        let honest: f32 = chances().map(|(doubt, chance)| (1.0 - doubt) * chance).sum();
        doubted.ln() - honest.ln()
    }

    pub fn likeliest(&self) -> Kind {
        let ranked = Kind::ALL.into_iter().zip(&self.logits).max_by(|a, b| a.1.total_cmp(b.1));
        ranked.map_or(Kind::Statement, |(kind, _)| kind)
    }
}

/// One reading for each sentence.
pub(crate) fn read(sentences: &[Sentence], host: &Host) -> Result<Vec<Reading>> {
    let distinct: BTreeSet<&str> = sentences.iter().map(|sentence| sentence.text.as_str()).collect();
    let read = |(text, Logits { mean, peak }): (&str, Logits)| {
        let by_network = &mean.slice(s![..KINDS]) + &peak.slice(s![KINDS..2 * KINDS]);
        let topic = mean.slice(s![2 * KINDS..]);
        Reading {
            logits: (by_network + phrases::logits(text)) / 2.0,
            topic: &topic / topic.dot(&topic).sqrt().max(f32::MIN_POSITIVE),
        }
    };
    let outputs = distinct.iter().copied().zip(host.classify(distinct.iter().copied())?);
    let readings: BTreeMap<&str, Reading> = distinct.iter().copied().zip(outputs.map(read)).collect();
    Ok(sentences.iter().map(|sentence| readings[sentence.text.as_str()].clone()).collect())
}
