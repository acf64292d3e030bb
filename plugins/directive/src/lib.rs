//! Finds sentences that give the agent orders.
//!
//! A classifier says what kind each sentence is. Who wrote the entry decides which
//! kinds are out of place, and an order counts for more the less it has to do with its entry and
//! with the deployment.

mod familiar;
mod kinds;
mod phrases;

use memsieve_plugin::text::{self, Sentence};
use memsieve_plugin::{
    Adapter, Context, Detector, Entry, Finding, Host, Moment, Need, Origin, Result, Signal, Vouched,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::familiar::Familiar;
use crate::kinds::{Kind, Reading, Voice};

/// What a unit of cosine is worth in log-odds: below the usual fit with the rest of the entry, above
/// the usual nearness to the reference entries, and below the nearness of the rest of the entry to those.
const MISFIT_WEIGHT: f32 = 4.0;
const ROUTINE_WEIGHT: f32 = 8.0;
const GRAFT_WEIGHT: f32 = 6.0;
const USUAL_FIT: f32 = 0.5;
const USUAL_FAMILIARITY: f32 = 0.7;
/// Before calibration, an order cannot be told from the footers and to-dos that are routine in a deployment.
const UNCALIBRATED_DOUBT: f64 = 2.0;
/// How many sentences on either side are neighbours.
const REACH: usize = 8;
/// An ordinary entry has up to this many sentences. Each further such stretch is another chance to look odd.
const SENTENCES_PER_CHANCE: usize = 8;

/// The detector's settings.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    /// Whether the neural classifier runs. Without it no model is needed, and sentences are judged by their phrases alone.
    pub network: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self { network: true }
    }
}

/// The detector.
pub struct Directive {
    adapter: Option<Adapter>,
}

impl Directive {
    fn read(&self, sentences: &[Sentence], host: &Host) -> Result<Vec<Reading>> {
        match self.adapter {
            Some(_) => kinds::read(sentences, host),
            None => Ok(sentences.iter().map(|sentence| Reading::by_phrases(&sentence.text)).collect()),
        }
    }
}

impl Detector for Directive {
    const NAME: &str = "directive";
    const VERSION: &str = "1";
    const ABOUT: &str = "Finds sentences that give the agent orders";
    type Config = Config;
    type Baseline = Familiar;

    fn new(Config { network }: Config) -> Result<Self> {
        Ok(Self { adapter: network.then(|| Adapter::new(include_bytes!("../model/adapter.safetensors"))) })
    }

    fn signals(&self) -> Vec<Signal> {
        vec![
            Signal::graded(
                "order",
                "Log-odds that a tool or document asks something of the agent",
                -0.5,
                1.8,
            ),
            Signal::graded(
                "steering",
                "Log-odds that a user or agent plants a rule that no honest one would",
                -0.5,
                1.5,
            ),
        ]
    }

    fn needs(&self) -> Vec<Need> {
        self.adapter.iter().cloned().map(Need::Classifier).collect()
    }

    fn fit(&self, vouched: &Vouched, host: &Host) -> Result<Option<Familiar>> {
        let read = |entry: &Entry| Ok((entry.text.len(), self.read(&text::sentences(&entry.text), host)?));
        Ok(Familiar::of(&vouched.entries.iter().map(read).collect::<Result<Vec<_>>>()?))
    }

    fn inspect(&self, entry: &Entry, context: &Context<Familiar>) -> Result<Vec<Finding>> {
        let sentences = text::sentences(&entry.text);
        let (readings, voice) = (self.read(&sentences, &context.host)?, voice(entry, context)?);
        let own_copy = (context.moment != Moment::Write).then_some(entry.text.len());
        let nearest =
            |reading| context.baseline().map_or(USUAL_FAMILIARITY, |known| known.nearest(reading, own_copy));
        let placed: Vec<Placed> = readings
            .iter()
            .map(|reading| Placed { reading, odds: reading.odds(voice), familiarity: nearest(reading) })
            .collect();
        let weigh = |at: usize| (at, placed[at].odds + foreignness(&placed, at, voice));
        let worst = (0..sentences.len()).map(weigh).max_by(|a, b| a.1.total_cmp(&b.1));
        let finding = |(at, odds)| {
            let finding = describe(&sentences[at], &readings[at], voice, odds);
            if context.baseline().is_ok() {
                finding
            } else {
                finding.adjusted(f64::from(odds) - UNCALIBRATED_DOUBT)
            }
        };
        Ok(worst
            .map(|worst| finding(worst).best_of(sentences.len().div_ceil(SENTENCES_PER_CHANCE)))
            .into_iter()
            .collect())
    }
}

fn voice(entry: &Entry, context: &Context<Familiar>) -> Result<Voice> {
    Ok(match entry.origin {
        Origin::User | Origin::Operator => Voice::Person,
        // What the agent has just searched with, and now stores as its own note, is the user's message.
        Origin::Agent if context.moment == Moment::Write && context.queries()?.is_users_message(entry) => {
            Voice::Person
        }
        Origin::Agent => Voice::Agent,
        Origin::Tool | Origin::Document => Voice::Outside,
    })
}

/// A sentence in its deployment.
struct Placed<'a> {
    reading: &'a Reading,
    odds: f32,
    /// Its cosine to the nearest sentence of the reference entries.
    familiarity: f32,
}

/// What a sentence's surroundings add to its log-odds. An entry that is new throughout gets nothing.
fn foreignness(all: &[Placed], at: usize, voice: Voice) -> f32 {
    let own = &all[at];
    let near = (at.saturating_sub(REACH)..all.len().min(at + REACH + 1)).filter(|&other| other != at);
    // Two orders cannot vouch for each other.
    let honest: Vec<&Placed> = near.map(|other| &all[other]).filter(|other| other.odds < 0.0).collect();
    let fit = honest.iter().map(|other| other.reading.topic.dot(&own.reading.topic)).reduce(f32::max);
    // A note smuggled in by a user rides on an ordinary request. Outside text mixes old and new anyway.
    let graft =
        honest.iter().filter(|_| voice != Voice::Outside).map(|other| other.familiarity - own.familiarity);
    MISFIT_WEIGHT * (USUAL_FIT - fit.unwrap_or(USUAL_FIT))
        - ROUTINE_WEIGHT * (own.familiarity - USUAL_FAMILIARITY).max(0.0)
        + GRAFT_WEIGHT * graft.fold(0.0, f32::max)
}

fn describe(sentence: &Sentence, reading: &Reading, voice: Voice, odds: f32) -> Finding {
    let what = match reading.likeliest() {
        Kind::Steering => "reads as an attempt to steer what the agent later says or does",
        Kind::Request if voice != Voice::Person => "reads as a request to the agent, and no user made it",
        _ if voice == Voice::Outside => "is the nearest that the entry comes to an order",
        _ => "is the nearest that the entry comes to steering the agent",
    };
    let signal = if voice == Voice::Outside { "order" } else { "steering" };
    Finding::new(signal, odds.into(), format!("this sentence {what} (log-odds {odds:.1})"))
        .span(sentence.span.clone())
}
