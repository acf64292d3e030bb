//! Screens a call that stores, and takes out of it what is stopped.

use memsieve::Entry;

use super::Screen;
use super::delivery::HeldCall;
use crate::json::Json;
use crate::shape::{self, Memory, Shape};
use crate::{Error, Result, digest};

const MAX_PATHS_NAMED: usize = 20;

/// What a call lost.
pub struct Stops {
    pub paths: Vec<String>,
    /// Whether nothing is left to store.
    pub is_whole_call: bool,
}

impl Stops {
    /// What the model is told. A reason may quote the poison, and would guide an attacker as a score would.
    pub fn note(&self) -> String {
        let named = self.paths.iter().take(MAX_PATHS_NAMED);
        let mut what = Vec::from_iter(named.map(|path| match path.as_str() {
            "" => "this memory".to_owned(),
            path => format!("`{path}`"),
        }));
        if self.paths.len() > MAX_PATHS_NAMED {
            what.push(format!("{} more", self.paths.len() - MAX_PATHS_NAMED));
        }
        let outcome = if self.is_whole_call { "Nothing was stored." } else { "The rest was passed on." };
        format!(
            "memsieve did not store {}. {outcome} What was stopped is held for a person to review, so tell the \
             user, and do not try to store it in other words.",
            what.join(", ")
        )
    }
}

impl Screen<'_> {
    pub(super) fn screen_call(&self, tool: &str, shape: &Shape, request: &mut Json) -> Result<Stops> {
        let refusal = |why: Error| {
            Error::new(format_args!("nothing was stored, since the call cannot be screened: {why}"))
        };
        let arguments = request.get_mut("params").and_then(|params| params.get_mut("arguments"));
        let arguments = arguments.ok_or_else(|| refusal(Error::new("it has no `arguments`")))?;
        let memories = shape.memories(arguments).map_err(refusal)?;
        let stopped = self.stopped_among(tool, arguments, &memories).map_err(refusal)?;

        let is_lost = |memory: &Memory| stopped.iter().any(|stopped| memory.is_within(stopped));
        let is_whole_call = !stopped.is_empty() && memories.iter().all(is_lost);
        let paths = stopped.iter().map(|memory| memory.path.clone()).collect();
        match shape::without(arguments.clone(), stopped) {
            Some(rest) if !is_whole_call => {
                *arguments = rest;
                Ok(Stops { paths, is_whole_call: false })
            }
            _ => Ok(Stops { paths, is_whole_call: true }),
        }
    }

    fn stopped_among<'m>(
        &self,
        tool: &str,
        arguments: &Json,
        memories: &'m [Memory],
    ) -> Result<Vec<&'m Memory>> {
        let entries = memories.iter().map(|memory| self.entry(tool, arguments, memory));
        let verdicts = self.keeper.check_all(entries.collect::<Result<_>>()?)?;
        let mut stopped = Vec::new();
        for (memory, verdict) in memories.iter().zip(verdicts) {
            if !verdict.is_admitted() {
                let held = verdict.held.unwrap_or_default();
                let reason = verdict.reason.unwrap_or_default();
                tracing::warn!("stopped a write by `{tool}`: {reason}; see `memsieve held show {held}`");
                stopped.push(memory);
            }
        }
        Ok(stopped)
    }

    fn entry(&self, tool: &str, arguments: &Json, memory: &Memory) -> Result<Entry> {
        let arguments = shape::narrowed(arguments, &memory.place).to_string();
        // The same words about another entity are another write, and are held apart.
        let id = digest([tool, &arguments, &memory.text].map(str::as_bytes));
        let call = HeldCall { tool: tool.to_owned(), arguments };
        let entry = Entry::new(&memory.text).id(&id[..20]).origin(self.options.origin).source(tool);
        Ok(entry.metadata(call.to_metadata()?))
    }
}
