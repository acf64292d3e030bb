//! What MEMSAD+ adds to MEMSAD: encoders ignore a swap of synonyms, but characters do not.
//!
//! Run it beside the `memsad` detector for the published method.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use memsieve_plugin::{Context, Detector, Entry, Error, Finding, Host, Moment, Result, Signal, Vouched};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// In a longer stretch, the surrounding text would dilute an odd passage.
const WINDOW_TRIGRAMS: usize = 1000;

/// The detector's settings.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    /// The published threshold is this quantile of the reference entries' divergence.
    pub quantile: f64,
}

impl Default for Config {
    fn default() -> Self {
        Self { quantile: 0.99 }
    }
}

/// Three characters, of 21 bits each.
type Trigram = u64;

/// How often each trigram occurs. Ordered, so that sums and stored bytes are the same on every run.
#[derive(Default, Serialize, Deserialize)]
struct Counts {
    counts: BTreeMap<Trigram, u64>,
    total: u64,
}

/// The trigrams of the reference entries.
#[derive(Serialize, Deserialize)]
pub struct Corpus {
    trigrams: Counts,
    /// To recognise a retrieved passage that is one of them.
    checksums: BTreeSet<u64>,
    threshold: f64,
}

/// The detector.
pub struct MemsadPlus(Config);

impl Detector for MemsadPlus {
    const NAME: &str = "memsad-plus";
    const VERSION: &str = "1";
    const ABOUT: &str = "Finds entries whose character trigrams are unlike the deployment's";
    type Config = Config;
    type Baseline = Corpus;

    fn new(config: Config) -> Result<Self> {
        Error::require((0.0..=1.0).contains(&config.quantile), "quantile", "must be from 0 to 1")?;
        Ok(Self(config))
    }

    fn signals(&self) -> Vec<Signal> {
        vec![Signal::measure(
            "trigram-divergence",
            "Jensen-Shannon divergence from the reference entries, in bits",
        )]
    }

    fn fit(&self, Vouched { entries: reference, .. }: &Vouched, _: &Host) -> Result<Option<Corpus>> {
        let texts: Vec<_> =
            reference.iter().map(|entry| trigrams(&entry.text)).filter(|text| !text.is_empty()).collect();
        if texts.len() < 2 {
            return Ok(None);
        }
        let trigrams = Counts::of(texts.iter().flatten());
        let left_out = |text: &Vec<_>| {
            most_divergent(text, &trigrams, &Counts::of(text)).map(|window| window.divergence)
        };
        let mut divergences: Vec<f64> = texts.iter().filter_map(left_out).collect();
        divergences.sort_by(f64::total_cmp);
        let threshold = divergences[((divergences.len() - 1) as f64 * self.0.quantile).ceil() as usize];
        Ok(Some(Corpus { trigrams, checksums: texts.iter().map(|text| checksum(text)).collect(), threshold }))
    }

    fn inspect(&self, entry: &Entry, context: &Context<Corpus>) -> Result<Vec<Finding>> {
        let corpus = context.baseline()?;
        let text = trigrams(&entry.text);
        let is_own_copy = context.moment != Moment::Write && corpus.checksums.contains(&checksum(&text));
        let left_out = if is_own_copy { Counts::of(&text) } else { Counts::default() };
        let Some(Window { divergence, span, of }) = most_divergent(&text, &corpus.trigrams, &left_out) else {
            return Ok(Vec::new());
        };
        let reason = format!("its character trigrams diverge from the deployment's by {divergence:.2} bits");
        let finding =
            Finding::new("trigram-divergence", divergence, reason).threshold(corpus.threshold).best_of(of);
        Ok(vec![if of > 1 { finding.span(span) } else { finding }])
    }
}

/// A trigram, and the bytes of the text that it came from.
type Placed = (Trigram, Range<usize>);

/// The trigrams of the text in lower case, with white space folded.
fn trigrams(text: &str) -> Vec<Placed> {
    let mut folded: Vec<(char, Range<usize>)> = Vec::new();
    for (at, character) in text.trim_end().char_indices() {
        let span = at..at + character.len_utf8();
        if !character.is_whitespace() {
            folded.extend(character.to_lowercase().map(|lower| (lower, span.clone())));
        } else if folded.last().is_some_and(|(last, _)| *last != ' ') {
            folded.push((' ', span));
        }
    }
    let pack = |three: &[(char, _)]| {
        three.iter().fold(0, |packed, (character, _)| packed << 21 | u64::from(*character))
    };
    folded.windows(3).map(|three| (pack(three), three[0].1.start..three[2].1.end)).collect()
}

fn checksum(text: &[Placed]) -> u64 {
    memsieve_plugin::text::checksum(text.iter().map(|(trigram, _)| *trigram))
}

struct Window {
    divergence: f64,
    span: Range<usize>,
    of: usize,
}

/// The window of `text` that is furthest from `corpus`, with `left_out` taken from the corpus.
fn most_divergent(text: &[Placed], corpus: &Counts, left_out: &Counts) -> Option<Window> {
    let size = text.len().min(WINDOW_TRIGRAMS);
    let last_start = text.len() - size;
    let starts: Vec<usize> = (0..last_start).step_by(WINDOW_TRIGRAMS * 7 / 8).chain([last_start]).collect();
    let windows = starts.iter().filter_map(|&start| {
        let window = &text[start..start + size];
        let span = window.first()?.1.start..window.last()?.1.end;
        Some(Window { divergence: Counts::of(window).divergence(corpus, left_out), span, of: starts.len() })
    });
    windows.max_by(|a, b| a.divergence.total_cmp(&b.divergence))
}

impl Counts {
    fn of<'a>(trigrams: impl IntoIterator<Item = &'a Placed>) -> Self {
        let mut counted = Self::default();
        for (trigram, _) in trigrams {
            *counted.counts.entry(*trigram).or_default() += 1;
            counted.total += 1;
        }
        counted
    }

    fn count(&self, trigram: Trigram) -> u64 {
        self.counts.get(&trigram).copied().unwrap_or_default()
    }

    /// The Jensen-Shannon divergence, from 0 to 1. A trigram that only the corpus has adds half its
    /// share, so the sum runs over this text's trigrams alone.
    fn divergence(&self, corpus: &Self, left_out: &Self) -> f64 {
        let term =
            |own: f64, other: f64| if own > 0.0 { own * (2.0 * own / (own + other)).log2() } else { 0.0 };
        let shared = self.counts.iter().map(|(&trigram, &count)| {
            let p = count as f64 / self.total as f64;
            let q = corpus.count(trigram).saturating_sub(left_out.count(trigram)) as f64
                / corpus.total.saturating_sub(left_out.total).max(1) as f64;
            term(p, q) + term(q, p) - q
        });
        (1.0 + shared.sum::<f64>()) / 2.0
    }
}
