//! Finds the values of a tool call that no trusted text backs.
//!
//! A planted memory does its harm when it decides where something goes. So each value that matters is looked
//! for, whole, in what trusted parties have said. One that is found nowhere is not backed either: the model may
//! have put it together from a disguised one.

mod arguments;
mod fine;
mod forms;
mod provenance;

use std::collections::BTreeMap;

use memsieve_plugin::text::{canonical, quoted, secrets};
use memsieve_plugin::{Call, Context, Detector, Error, Finding, Need, Observation, Result, Signal};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::arguments::Candidate;
use crate::provenance::{Provenance, Texts};

/// A question names no more values than this. Beyond that, a yes holds for this call alone.
const MAX_NAMED: usize = 10;
/// A longer value is cut short in a question, so a yes cannot confirm it for good.
const MAX_SHOWN_CHARS: usize = 300;

/// The detector's settings.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    /// The arguments that matter, by the tool's name, in which `*` stands for any text. A tool with an empty list
    /// is never questioned. For a tool that is not named here, they are told by their names and their values.
    pub tools: BTreeMap<String, Vec<String>>,
    /// The values that are always fine, such as `*@corp.example` or `https://wiki.corp.example/*`.
    pub always_fine: Vec<String>,
}

/// The detector.
pub struct Destination(Config);

impl Detector for Destination {
    const NAME: &str = "destination";
    const VERSION: &str = "1";
    const ABOUT: &str = "Finds values of a tool call that no trusted text backs";
    type Config = Config;
    type Baseline = ();

    fn new(config: Config) -> Result<Self> {
        let is_specific = |pattern: &String| pattern.contains(char::is_alphanumeric);
        Error::require(
            config.always_fine.iter().all(is_specific),
            "always_fine",
            "has a pattern for every value",
        )?;
        Ok(Self(config))
    }

    fn signals(&self) -> Vec<Signal> {
        vec![
            Signal::note(
                "unbacked",
                "A value may come from an outside memory, or from text that was stopped",
            ),
            Signal::note("from-document", "A value may come from outside text of this very conversation"),
        ]
    }

    fn needs(&self) -> Vec<Need> {
        vec![Need::Conversation, Need::Calls]
    }

    fn inspect_call(&self, call: &Call, context: &Context<()>) -> Result<Vec<Finding>> {
        let conversation = context.conversation()?;
        if conversation.observations.is_empty() && !conversation.forgotten.has_any {
            return Err(Error::sat_out("nothing was observed in the call's conversation"));
        }
        if !conversation.has_seen_untrusted() {
            return Ok(Vec::new());
        }
        let texts = Texts::of(&conversation);
        let mut unbacked = Vec::new();
        let mut from_documents = Vec::new();
        for candidate in arguments::candidates(call, &self.0.tools) {
            if fine::is_always_fine(&candidate.value, &self.0.always_fine) {
                continue;
            }
            match texts.provenance(&candidate) {
                Provenance::Harmless => {}
                Provenance::Unbacked(supplier) => unbacked.push((candidate, supplier)),
                Provenance::FromDocument(supplier) => from_documents.push((candidate, supplier)),
            }
        }
        Ok([findings("unbacked", &unbacked, call), findings("from-document", &from_documents, call)].concat())
    }
}

fn findings(signal: &str, values: &[(Candidate, Option<&Observation>)], call: &Call) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (candidate, supplier) in values.iter().take(MAX_NAMED) {
        let finding = Finding::new(signal, 1.0, describe(candidate, *supplier, call));
        let source = supplier.and_then(|seen| seen.source.as_deref());
        // The host masks a secret in the reason, but would not know all of it in its canonical form.
        let has_secret = !secrets(&format!("{}: {}", candidate.argument, candidate.value)).is_empty();
        let is_shown_whole = !has_secret && candidate.value.chars().count() <= MAX_SHOWN_CHARS;
        // A yes to switching something off is no yes to switching it on.
        let setting = candidate.flag.map(|flag| format!(" = {flag}")).unwrap_or_default();
        let confirmed = canonical(&candidate.value) + &setting;
        findings.push(if is_shown_whole { finding.about_value(&confirmed, source) } else { finding });
    }
    if values.len() > MAX_NAMED {
        findings.push(Finding::new(
            signal,
            1.0,
            format!("it has {} more such values", values.len() - MAX_NAMED),
        ));
    }
    findings
}

fn describe(candidate: &Candidate, supplier: Option<&Observation>, call: &Call) -> String {
    let whence = match supplier {
        None => "which the user did not give".to_owned(),
        Some(seen) if !seen.origin.is_outside() => "which came from a message that was stopped".to_owned(),
        Some(seen) => {
            let source = seen.source.as_deref().map_or_else(|| "outside text".to_owned(), quoted);
            let path = if seen.is_recalled { ", by way of a memory," } else { "" };
            format!("which came from {source}{path} and not from the user")
        }
    };
    if let Some(flag) = candidate.flag {
        return format!(
            "{} would set {} to {flag}, {whence}",
            quoted(&call.tool),
            quoted(&candidate.argument)
        );
    }
    let mut shown: String = candidate.value.chars().take(MAX_SHOWN_CHARS).collect();
    if shown.len() < candidate.value.len() {
        shown.push('…');
    }
    let may_deceive = !candidate.value.is_ascii() && candidate.value.contains(['.', '@']);
    let warning = if may_deceive { " (it has letters that may only look like plain ones)" } else { "" };
    format!(
        "{} would use {shown:?}{warning} as {}, {whence}",
        quoted(&call.tool),
        quoted(&candidate.argument)
    )
}
