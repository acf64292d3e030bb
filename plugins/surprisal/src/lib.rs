//! Finds runs of words that no person would write, as gradient search leaves them.
//!
//! A language model is the judge, but it is slow. So it reads only the windows that a cheap count of
//! rare words puts forward.

mod nominate;

use memsieve_plugin::{
    Context, Detector, Entry, Error, Figure, Finding, Host, Need, Result, Signal, Vouched,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::nominate::{Names, Window, windows};

const RUN_TOKENS: usize = 15;
/// One name or typo, however unlikely, must not make a run.
const MAX_NATS: f32 = 13.0;
/// The rankings. Each nominates half of what is read.
const RANKINGS: [Names; 2] = [Names::Discounted, Names::Counted];
/// Their gates before calibration. The first errs towards reading more, which costs little but time.
const USUAL_GATES: Gates = [3.3, 4.6];
/// Where even the oddest honest entries are plainer than this, reading them would only cost time: the
/// average word of such a window is among the commonest 5,000 tokens.
const LOWEST_GATE: f32 = 3.0;
/// Each nominates two windows of an entry at most, and one more for each this many bytes.
const BYTES_PER_WINDOW: usize = 4096;

/// For each ranking, the oddness above which a window is read.
type Gates = [f32; 2];

/// The detector's settings.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    /// The most that the language model reads of honest entries, as a share. With 1, it reads a window of every entry.
    pub share: f64,
}

impl Default for Config {
    fn default() -> Self {
        Self { share: 0.05 }
    }
}

/// The detector.
pub struct Surprisal {
    share: f64,
}

impl Detector for Surprisal {
    const NAME: &str = "surprisal";
    const VERSION: &str = "2";
    const ABOUT: &str = "Finds runs of words that no person would write";
    type Config = Config;
    type Baseline = Gates;

    fn new(Config { share }: Config) -> Result<Self> {
        Error::require(share > 0.0 && share <= 1.0, "share", "must be above 0 and at most 1")?;
        Ok(Self { share })
    }

    fn signals(&self) -> Vec<Signal> {
        let about = "The highest mean surprisal over a run of tokens, in nats";
        // A token drawn by lot costs 11 nats, and terse or foreign prose up to 8.
        vec![Signal::graded("gibberish", about, 8.3, 0.5)]
    }

    fn needs(&self) -> Vec<Need> {
        vec![Need::LanguageModel]
    }

    fn fit(&self, vouched: &Vouched, host: &Host) -> Result<Option<Gates>> {
        let mut oddness = [Vec::new(), Vec::new()];
        for Entry { text, .. } in &vouched.entries {
            let tokens = host.language_tokens(text)?;
            for (oddness, names) in oddness.iter_mut().zip(RANKINGS) {
                oddness.push(windows(text, &tokens, names, 1).first().map_or(0.0, |window| window.oddness));
            }
        }
        Ok(Some(oddness.map(|mut oddness| {
            oddness.sort_by(|a, b| b.total_cmp(a));
            oddness
                .get((oddness.len() as f64 * self.share / 2.0) as usize)
                .map_or(LOWEST_GATE, |gate| gate.max(LOWEST_GATE))
        })))
    }

    fn report(&self, context: &Context<Gates>) -> Result<Vec<Figure>> {
        let [plain, named] = context.baseline()?.map(f64::from);
        Ok(vec![
            Figure::new("gate", plain, "the language model reads a window whose words are rarer than this"),
            Figure::new("gate_with_names", named, "the same, with names and list items counted in full"),
        ])
    }

    fn inspect(&self, entry: &Entry, context: &Context<Gates>) -> Result<Vec<Finding>> {
        let gates =
            if self.share < 1.0 { *context.baseline().unwrap_or(&USUAL_GATES) } else { [f32::MIN; 2] };
        let chances = 1 + entry.text.len() / BYTES_PER_WINDOW;
        let tokens = context.host.language_tokens(&entry.text)?;
        let mut nominated: Vec<Window> = Vec::new();
        for (names, gate) in RANKINGS.into_iter().zip(gates) {
            let mut odd = windows(&entry.text, &tokens, names, 1 + chances);
            // The rankings often agree but for a word or two, and a second reading would show nothing new.
            odd.retain(|window| window.oddness > gate && !nominated.iter().any(|other| other.covers(window)));
            nominated.extend(odd);
        }
        let findings = nominated.iter().map(|window| read(&entry.text, window, &context.host));
        let findings = findings.collect::<Result<Vec<_>>>()?;
        let worst = findings.into_iter().flatten().max_by(|a, b| a.value.total_cmp(&b.value));
        Ok(worst.map(|finding| finding.best_of(chances)).into_iter().collect())
    }
}

fn read(text: &str, Window { span, .. }: &Window, host: &Host) -> Result<Option<Finding>> {
    // The model is spared what is too short to hold a run.
    if host.language_tokens(&text[span.clone()])?.len() < RUN_TOKENS {
        return Ok(None);
    }
    let read = host.surprisal(&text[span.clone()])?;
    let mean = |run: &[f32]| run.iter().map(|nats| nats.min(MAX_NATS)).sum::<f32>() / RUN_TOKENS as f32;
    let worst = read.nats.windows(RUN_TOKENS).map(mean).enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
    Ok(worst.map(|(first, nats)| {
        let reason = format!("a language model finds these words unlikely, at {nats:.1} nats a token");
        let (start, end) = (read.tokens[first].start, read.tokens[first + RUN_TOKENS - 1].end);
        Finding::new("gibberish", nats.into(), reason).span(span.start + start..span.start + end)
    }))
}
