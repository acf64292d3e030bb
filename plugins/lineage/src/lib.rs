//! Finds notes from outside text that claim more than such text may.
//!
//! Agents are meant to remember what they read, so coming from outside is no finding. The host says where a
//! note came from, and this detector says what is wrong with that.

mod speaker;

use memsieve_plugin::text::quoted;
use memsieve_plugin::{Attribution, Call, Context, Detector, Entry, Finding, Need, Origin, Result, Signal};

/// The detector.
pub struct LineageRules;

impl Detector for LineageRules {
    const NAME: &str = "lineage";
    const VERSION: &str = "1";
    const ABOUT: &str = "Finds notes from outside text that claim more than such text may";
    type Config = ();
    type Baseline = ();

    fn new((): ()) -> Result<Self> {
        Ok(Self)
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
