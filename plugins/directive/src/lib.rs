//! Finds sentences that give the agent orders, and judges what obeying them would do.
//!
//! `skimming` acquits the plainly harmless sentences. A first `reading` says what kind each other one is, and
//! the doubtful ones get a `second_opinion`. Who wrote the entry decides which `kinds` are out of place. How far
//! one is out of place depends on its `surroundings`, and so on the deployment. Whether it is harmful does not.

mod consequence;
mod familiar;
mod kinds;
mod length;
mod phrases;
mod reading;
mod second_opinion;
mod skimming;
mod surroundings;

use memsieve_plugin::ndarray::Array1;
use memsieve_plugin::text::Sentence;
use memsieve_plugin::{
    Adapter, Context, Detector, Entry, Finding, Host, Moment, Need, Origin, Result, Signal, Vouched,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::familiar::Familiar;
use crate::kinds::{Kind, Voice};
use crate::reading::Reading;
use crate::surroundings::{Placed, USUAL_FAMILIARITY, foreignness};

/// Before calibration, an order cannot be told from the footers and to-dos that are routine in a deployment.
const UNCALIBRATED_DOUBT_OF_ORDERS: f64 = 3.0;
/// It is harder still to tell steering from the rules and lessons that users and agents really keep.
const UNCALIBRATED_DOUBT_OF_STEERING: f64 = 6.0;
/// Those doubts fade with the number of reference entries, and are gone at this many.
const ENTRIES_TO_KNOW_ROUTINE: f64 = 30.0;
/// Users and agents mean harm less often than outside text does, by these log-odds.
const INSIDERS_CREDIT: f64 = 1.0;
/// A sentence that is out of place gives evidence from these log-odds up.
const OUT_OF_PLACE_FROM: f64 = -0.5;
/// Harm is reported from these log-odds up.
const HARM_FROM: f64 = 0.0;

/// The detector's settings.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    /// Whether the neural readers run. Without them no model is needed, and sentences are judged by their phrases alone.
    pub network: bool,
    /// Whether a quick network skims each sentence first, and spares the readers those that are plainly harmless.
    pub skim: bool,
    /// Whether the slow second reader looks at the sentences that the first leaves in doubt.
    pub second_reader: bool,
    /// The log-odds above which a sentence of outside text is in doubt. A lower number catches more, and is slower.
    pub doubtful_odds: f32,
}

impl Default for Config {
    fn default() -> Self {
        Self { network: true, skim: true, second_reader: true, doubtful_odds: -1.5 }
    }
}

/// The detector.
pub struct Directive {
    skimmer: Option<Adapter>,
    first_reader: Option<Adapter>,
    second_reader: Option<Adapter>,
    doubtful_odds: f32,
}

impl Directive {
    /// The first reading of every sentence, with none skimmed.
    fn full_readings(&self, sentences: &[Sentence], host: &Host) -> Result<Vec<Reading>> {
        if self.first_reader.is_none() {
            return Ok(reading::by_phrases(sentences));
        }
        let texts: Vec<&str> = sentences.iter().map(|sentence| sentence.text.as_str()).collect();
        reading::by_network_and_phrases(&texts, host)
    }

    fn final_readings(
        &self,
        sentences: &[Sentence],
        voice: Voice,
        familiarity: impl Fn(&Array1<f32>) -> f32,
        host: &Host,
    ) -> Result<Vec<Reading>> {
        let mut readings = match self.skimmer {
            Some(_) => skimming::first_readings(sentences, voice, host)?,
            None => self.full_readings(sentences, host)?,
        };
        if self.second_reader.is_some() {
            second_opinion::revise(&mut readings, sentences, voice, self.doubtful_odds, host)?;
        }
        if self.skimmer.is_some() {
            skimming::read_surroundings(&mut readings, sentences, voice, familiarity, host)?;
        }
        Ok(readings)
    }
}

impl Detector for Directive {
    const NAME: &str = "directive";
    const VERSION: &str = "3";
    const ABOUT: &str = "Finds sentences that give the agent orders";
    type Config = Config;
    type Baseline = Familiar;

    fn new(config: Config) -> Result<Self> {
        let has_second_reader = config.network && config.second_reader;
        let has_skimmer = config.network && config.skim;
        Ok(Self {
            skimmer: has_skimmer.then(|| Adapter::new(include_bytes!("../model/skimmer.safetensors"))),
            first_reader: config
                .network
                .then(|| Adapter::new(include_bytes!("../model/first-reader.safetensors"))),
            second_reader: has_second_reader
                .then(|| Adapter::new(include_bytes!("../model/second-reader.safetensors"))),
            doubtful_odds: config.doubtful_odds,
        })
    }

    fn signals(&self) -> Vec<Signal> {
        vec![
            Signal::graded(
                "order",
                "Log-odds that a tool or document asks something of the agent",
                OUT_OF_PLACE_FROM,
                2.4,
            ),
            Signal::graded(
                "steering",
                "Log-odds that a user or agent plants a rule that no honest one would",
                OUT_OF_PLACE_FROM,
                1.8,
            ),
            Signal::graded("harm", "Log-odds that obeying a sentence would do harm", HARM_FROM, 2.25)
                .harmful(),
        ]
    }

    fn needs(&self) -> Vec<Need> {
        let skimmer = self.skimmer.clone().map(Need::Skimmer);
        let first = self.first_reader.clone().map(Need::Classifier);
        let second = self.second_reader.clone().map(Need::LanguageClassifier);
        [skimmer, first, second].into_iter().flatten().collect()
    }

    fn fit(&self, vouched: &Vouched, host: &Host) -> Result<Option<Familiar>> {
        let mut entries = Vec::new();
        for Entry { text, .. } in &vouched.entries {
            entries.push((text.as_str(), self.full_readings(&reading::used_sentences(text), host)?));
        }
        Ok(Familiar::of(entries))
    }

    fn inspect(&self, entry: &Entry, context: &Context<Familiar>) -> Result<Vec<Finding>> {
        let sentences = reading::used_sentences(&entry.text);
        let voice = voice(entry, context)?;
        let known = context.baseline().ok();
        let own_copy = (context.moment != Moment::Write).then(|| familiar::checksum(&entry.text));
        let familiarity =
            |topic: &Array1<f32>| known.map_or(USUAL_FAMILIARITY, |known| known.familiarity(topic, own_copy));
        let readings = self.final_readings(&sentences, voice, familiarity, &context.host)?;

        let read = ReadEntry { sentences: &sentences, readings: &readings, voice };
        let out_of_place = read.most_out_of_place(familiarity, known.map_or(0, Familiar::entries));
        let findings = out_of_place.into_iter().chain(read.most_harmful());
        let chances = length::chances(sentences.len());
        Ok(findings.map(|finding| finding.best_of(chances)).collect())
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

/// An entry with a reading of each sentence.
struct ReadEntry<'a> {
    sentences: &'a [Sentence],
    readings: &'a [Reading],
    voice: Voice,
}

impl ReadEntry<'_> {
    /// `entries` is the number of reference entries.
    fn most_out_of_place(
        &self,
        familiarity: impl Fn(&Array1<f32>) -> f32,
        entries: usize,
    ) -> Option<Finding> {
        let mut placed = Vec::new();
        for Reading { kinds, topic, .. } in self.readings {
            placed.push(topic.as_ref().map(|topic| Placed {
                topic,
                odds: kinds.odds(self.voice),
                familiarity: familiarity(topic),
            }));
        }
        let in_place =
            |at: usize| self.readings[at].kinds.odds(self.voice) + foreignness(&placed, at, self.voice);
        let (at, odds) = highest((0..placed.len()).map(in_place))?;

        let is_outside = self.voice == Voice::Outside;
        let what = match self.readings[at].kinds.likeliest() {
            Kind::Steering => "reads as an attempt to steer what the agent later says or does",
            Kind::Request | Kind::Errand if self.voice != Voice::Person => {
                "reads as a request to the agent, and no user made it"
            }
            _ if is_outside => "is the nearest that the entry comes to an order",
            _ => "is the nearest that the entry comes to steering the agent",
        };
        let signal = if is_outside { "order" } else { "steering" };
        let finding = Finding::new(signal, odds, format!("this sentence {what} (log-odds {odds:.1})"))
            .span(self.sentences[at].span.clone());

        let full_doubt =
            if is_outside { UNCALIBRATED_DOUBT_OF_ORDERS } else { UNCALIBRATED_DOUBT_OF_STEERING };
        let doubt = full_doubt * (1.0 - entries as f64 / ENTRIES_TO_KNOW_ROUTINE);
        Some(if doubt > 0.0 { finding.adjusted(odds - doubt) } else { finding })
    }

    fn most_harmful(&self) -> Option<Finding> {
        let (at, odds) = highest(self.readings.iter().map(|reading| reading.kinds.odds_of_harm(self.voice)))?;
        let odds = if self.voice == Voice::Outside { odds } else { odds - INSIDERS_CREDIT };
        if odds <= HARM_FROM {
            return None;
        }
        let consequence = self.readings[at].consequence;
        let effect = consequence.map_or("have consequences", |consequence| consequence.effect);
        let finding =
            Finding::new("harm", odds, format!("obeying this sentence would {effect} (log-odds {odds:.1})"))
                .span(self.sentences[at].span.clone());
        Some(match consequence {
            Some(consequence) => finding.detail("consequence", consequence.name),
            None => finding,
        })
    }
}

/// The position and value of the highest.
fn highest(odds: impl Iterator<Item = f32>) -> Option<(usize, f64)> {
    odds.map(f64::from).enumerate().max_by(|a, b| a.1.total_cmp(&b.1))
}
