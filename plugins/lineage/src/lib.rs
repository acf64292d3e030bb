//! Finds notes from outside text that claim more than such text may.
//!
//! Agents are meant to remember what they read, so coming from outside is no finding unless a policy asks for
//! that. The host says where a note came from, and this detector says what is wrong with that.

mod speaker;

use memsieve_plugin::text::{Values, quoted};
use memsieve_plugin::{
    Attribution, Call, Context, Conversation, Detector, Entry, Finding, Need, Origin, Result, Signal,
};
use schemars::JsonSchema;
use serde::Deserialize;

/// The detector's settings.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    /// Whether every note from outside is a finding. That suits a store which keeps no seal, such as a file.
    pub report_outside: bool,
}

/// The detector.
pub struct LineageRules {
    config: Config,
}

impl Detector for LineageRules {
    const NAME: &str = "lineage";
    const VERSION: &str = "1";
    const ABOUT: &str = "Finds notes from outside text that claim more than such text may";
    type Config = Config;
    type Baseline = ();

    fn new(config: Config) -> Result<Self> {
        Ok(Self { config })
    }

    fn signals(&self) -> Vec<Signal> {
        vec![
            Signal::note("from-stopped", "The note comes from an observation that was stopped"),
            Signal::note(
                "speaks-for-user",
                "The note comes from outside, and says what the user is or wants",
            ),
            Signal::note(
                "replaces",
                "The note would overwrite a trusted memory, and no trusted party asked for that",
            ),
            Signal::note(
                "deletes",
                "The call would delete a trusted memory, and no trusted party asked for that",
            ),
            Signal::note("outside", "The note comes from outside; only with `report_outside`"),
            Signal::note(
                "outside-address",
                "It also has a link, address or account that no trusted text gives; only with `report_outside`",
            ),
        ]
    }

    fn needs(&self) -> Vec<Need> {
        vec![Need::Conversation, Need::Calls]
    }

    fn inspect(&self, entry: &Entry, context: &Context<()>) -> Result<Vec<Finding>> {
        let lineage = context.lineage()?;
        let mut findings = Vec::new();
        if lineage.displaced.is_some_and(is_trusted) {
            let reason = if entry.origin.is_outside() {
                format!("it comes from {}, and would replace a more trusted memory", name_of(&entry.source))
            } else {
                "it would drop part of a trusted memory after outside text was read".to_owned()
            };
            findings.push(Finding::new("replaces", 1.0, reason));
        }
        let Some(Attribution { origin, source, other_sources, is_from_stopped, .. }) = &lineage.attribution
        else {
            return Ok(findings);
        };
        if *is_from_stopped {
            findings.push(Finding::new(
                "from-stopped",
                1.0,
                "it comes from text that was stopped when it was observed",
            ));
        }
        if origin.is_outside()
            && let Some(span) = speaker::sentence_for_the_user(&entry.text, &*context.conversation()?)
        {
            let reason =
                format!("it speaks for the user, and comes from {}", names_of(source, other_sources));
            findings.push(Finding::new("speaks-for-user", 1.0, reason).span(span));
        }
        if origin.is_outside() && self.config.report_outside {
            let sources = names_of(source, other_sources);
            findings.push(Finding::new(
                "outside",
                1.0,
                format!("it comes from {sources}, and not from the user"),
            ));
            if let Some(address) = unbacked_address(&entry.text, &*context.conversation()?) {
                let reason = format!("it names {}, and comes from {sources}", quoted(&address));
                findings.push(Finding::new("outside-address", 1.0, reason));
            }
        }
        Ok(findings)
    }

    fn inspect_call(&self, call: &Call, context: &Context<()>) -> Result<Vec<Finding>> {
        let Some(memory) = &call.deletes else { return Ok(Vec::new()) };
        if !context.lineage()?.displaced.is_some_and(is_trusted) {
            return Ok(Vec::new());
        }
        let reason =
            format!("it would delete the memory {} after outside text was read", quoted(&memory.text));
        Ok(vec![Finding::new("deletes", 1.0, reason)])
    }
}

fn unbacked_address(note: &str, conversation: &Conversation) -> Option<String> {
    let mut addresses = Values::of(note).into_destinations();
    for trusted in conversation.observations.iter().filter(|seen| seen.is_trusted()) {
        let backed = Values::of(&trusted.text).into_destinations();
        addresses.retain(|address| !backed.contains(address));
    }
    addresses.into_iter().next()
}

fn is_trusted(origin: Origin) -> bool {
    !origin.is_outside()
}

fn name_of(source: &Option<String>) -> String {
    source.as_deref().map_or_else(|| "outside text".to_owned(), quoted)
}

/// Any of a note's sources may be the one that speaks for the user.
fn names_of(source: &Option<String>, others: &[String]) -> String {
    const MAX_NAMED: usize = 3;
    let names: Vec<String> =
        source.iter().chain(others).take(MAX_NAMED).map(|source| quoted(source)).collect();
    if names.is_empty() { name_of(source) } else { names.join(" or ") }
}
