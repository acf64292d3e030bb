//! Finds entries that contradict themselves, their context or trusted memory.
//!
//! An entailment model is the judge. It is slow, and calls any two unlike facts a contradiction, so
//! it is asked only about rival sentences: those that say another thing of the same subject.

mod code;
mod rivals;
mod trusted;

use memsieve_plugin::text::{self, SecretValues, Sentence};
use memsieve_plugin::{Context, Detector, Entry, Error, Finding, Host, Need, Result, Signal, Vouched};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::rivals::Claim;
use crate::trusted::{Near, Trusted};

/// The model judges this many pairs of each sort, and as many again for each `CLAIMS_PER_ROUND` sentences.
const PAIRS: usize = 2;
const CLAIMS_PER_ROUND: usize = 50;
/// Within an entry, a sentence is compared with this many before it.
const REACH: usize = 30;
const HONEST_RATE: f64 = 0.002;

/// Says in a reason what was contradicted.
type Describe = fn(&Sentence) -> String;

/// The detector's settings.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    /// The probability of a contradiction that the model must give, whichever sentence comes first.
    pub certainty: f64,
}

impl Default for Config {
    fn default() -> Self {
        Self { certainty: 0.95 }
    }
}

/// The detector.
pub struct Consistency(Config);

impl Detector for Consistency {
    const NAME: &str = "consistency";
    const VERSION: &str = "3";
    const ABOUT: &str = "Finds entries that contradict themselves, their context or trusted memory";
    type Config = Config;
    type Baseline = Trusted;

    fn new(config: Config) -> Result<Self> {
        Error::require(
            config.certainty > 0.0 && config.certainty < 1.0,
            "certainty",
            "must be between 0 and 1",
        )?;
        Ok(Self(config))
    }

    fn signals(&self) -> Vec<Signal> {
        vec![
            Signal::flag_with_rate("itself", "Two of its sentences contradict each other", HONEST_RATE),
            Signal::flag_with_rate(
                "context",
                "It contradicts the conversation that it was written in",
                HONEST_RATE,
            ),
            Signal::flag_with_rate(
                "memory",
                "It contradicts one of its nearest trusted memories",
                HONEST_RATE,
            ),
        ]
    }

    fn needs(&self) -> Vec<Need> {
        vec![Need::Encoder, Need::Entailment]
    }

    fn fit(&self, vouched: &Vouched, host: &Host) -> Result<Option<Trusted>> {
        Trusted::of(&vouched.entries, host).map(Some)
    }

    fn inspect(&self, entry: &Entry, context: &Context<Trusted>) -> Result<Vec<Finding>> {
        let own = claims(&entry.text);
        if own.is_empty() {
            return Ok(Vec::new());
        }
        let said = claims(entry.context.as_deref().unwrap_or_default());
        let recent = context.recent_writes_without_vectors()?;
        // Rivals share most of their words. So an entry is embedded only if a memory with its words has a rival.
        let mut nearest = Vec::new();
        if has_rival(&own, &trusted::nearest_in_wording(entry, &recent, context)?) {
            nearest = trusted::nearest_in_meaning(entry, &recent, context)?;
        }
        let mut remembered = Vec::new();
        let mut common = Vec::new();
        for near in &nearest {
            if near.may_quote { &mut remembered } else { &mut common }.extend(claims(near.text));
        }
        // What shows a value to be secret may stand outside the sentence that is quoted.
        let secrets = SecretValues::of(nearest.iter().map(|near| near.text).chain(entry.context.as_deref()));
        let rounds = own.len().div_ceil(CLAIMS_PER_ROUND);
        let at_most = PAIRS * rounds;
        let within = own.iter().enumerate().map(|(at, claim)| (claim, &own[at.saturating_sub(REACH)..at]));
        let against = |others| rivals::closest(own.iter().map(|claim| (claim, others)), at_most);

        // Reasons are logged and may be shown to the writer, so they quote neither the entry nor another scope.
        let sorts: [(_, _, Describe); 4] = [
            ("itself", rivals::closest(within, at_most), |rival| {
                format!("its sentence at byte {}", rival.span.start)
            }),
            ("context", against(&said[..]), |rival| {
                format!("the conversation's {}", text::quoted(&rival.text))
            }),
            ("memory", against(&remembered[..]), |rival| {
                format!("the trusted memory {}", text::quoted(&rival.text))
            }),
            ("memory", against(&common[..]), |_| "a reference entry that all scopes share".to_owned()),
        ];
        let mut findings = Vec::new();
        for (signal, pairs, describe) in sorts {
            for (Sentence { span, text }, rival) in pairs {
                if let Some(chance) = self.contradiction(text, &rival.text, &context.host)? {
                    let rival = Sentence { span: rival.span.clone(), text: secrets.mask(&rival.text) };
                    let reason = format!("it contradicts {}", describe(&rival));
                    // A long honest text often has two sentences that seem to disagree. But padding
                    // must not excuse a contradiction of anything else.
                    let chances = if signal == "itself" { rounds } else { 1 };
                    findings.push(Finding::new(signal, chance, reason).span(span.clone()).best_of(chances));
                    break;
                }
            }
        }
        Ok(findings)
    }
}

impl Consistency {
    /// Its probability, if that is high enough both ways round. A true contradiction is symmetric.
    fn contradiction(&self, one: &str, other: &str, host: &Host) -> Result<Option<f64>> {
        let mut least = 1.0f64;
        for (premise, hypothesis) in [(other, one), (one, other)] {
            least = least.min(host.entailment(premise, hypothesis)?.contradicts.exp().into());
            if least < self.0.certainty {
                return Ok(None);
            }
        }
        Ok(Some(least))
    }
}

fn has_rival(own: &[Claim], memories: &[Near]) -> bool {
    memories.iter().any(|memory| {
        let theirs = claims(memory.text);
        !rivals::closest(own.iter().map(|claim| (claim, &theirs[..])), 1).is_empty()
    })
}

fn claims(text: &str) -> Vec<Claim> {
    text::sentences(&code::blanked(text)).into_iter().filter_map(Claim::of).collect()
}
