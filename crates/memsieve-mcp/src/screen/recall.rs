//! Filters the answer of a tool or resource that recalls. What is not understood is withheld.

use std::collections::{BTreeSet, HashSet};

use memsieve::{Entry, Query, Retrieval};

use super::Screen;
use super::link::failure_in;
use crate::json::Json;
use crate::routes::Route;
use crate::shape::{self, Memory, Shape};
use crate::{Error, Result};

const STRUCTURED: &str = "structuredContent";

/// One of the forms in which a result has its memories: a text, or the structured result.
struct Part {
    value: Json,
    memories: Vec<Memory>,
}

impl Part {
    fn of(value: Json, shape: &Shape) -> Result<Self> {
        Ok(Self { memories: shape.memories(&value)?, value })
    }

    fn of_block(block: &Json, shape: &Shape) -> Result<Self> {
        let text = block.text_at("text").ok_or_else(|| Error::new("a part of it is not text"))?;
        let as_json =
            Json::parse(text).map_err(|why| Error::new(format_args!("its text is not plain JSON ({why})")));
        match as_json.and_then(|value| Self::of(value, shape)) {
            Err(_) if shape.takes_text => Self::of(Json::Text(text.to_owned()), shape),
            part => part,
        }
    }

    fn has_any(&self, dropped: &HashSet<String>) -> bool {
        self.memories.iter().any(|memory| dropped.contains(&memory.text))
    }

    fn without(self, dropped: &HashSet<String>) -> Option<Json> {
        shape::without(self.value, self.memories.iter().filter(|memory| dropped.contains(&memory.text)))
    }
}

/// The memories in a result.
pub struct Recalled {
    /// The field that lists its blocks of text.
    blocks_key: &'static str,
    blocks: Vec<Part>,
    structured: Option<Part>,
}

impl Recalled {
    pub fn of(result: &Json, route: &Route, shape: &Shape) -> Result<Self> {
        let blocks_key = if route.is_resource { "contents" } else { "content" };
        let structured = result.get(STRUCTURED).map(|value| Part::of(value.clone(), shape)).transpose()?;
        let asks_for_input = result.text_at("resultType") == Some("input_required");
        let blocks = match result.get(blocks_key) {
            Some(Json::List(blocks)) => {
                blocks.iter().map(|block| Part::of_block(block, shape)).collect::<Result<_>>()?
            }
            None if structured.is_some() || asks_for_input => Vec::new(),
            _ => return Err(Error::new(format_args!("`{blocks_key}` should be a list"))),
        };
        Ok(Self { blocks_key, blocks, structured })
    }

    /// Each text once, so that it has one verdict in all of the result's forms.
    pub fn texts(&self) -> BTreeSet<&str> {
        let memories = self.blocks.iter().chain(&self.structured).flat_map(|part| &part.memories);
        memories.map(|memory| memory.text.as_str()).collect()
    }

    fn remove_from(self, result: &mut Json, dropped: &HashSet<String>) -> Result<()> {
        let withheld_whole = || Error::new("the result was withheld, since it may be poisoned");
        if let Some(part) = self.structured {
            result.set(STRUCTURED, part.without(dropped).ok_or_else(withheld_whole)?);
        }
        let Some(Json::List(blocks)) = result.get_mut(self.blocks_key) else { return Ok(()) };
        for (mut block, part) in std::mem::take(blocks).into_iter().zip(self.blocks) {
            if part.has_any(dropped) {
                let Some(rest) = part.without(dropped) else { continue };
                block.set("text", Json::Text(format!("{rest:#}")));
            }
            blocks.push(block);
        }
        Ok(())
    }
}

impl Screen<'_> {
    /// Returns a note for the model if anything was dropped.
    pub(super) fn filter_answer(
        &self,
        route: &Route,
        shape: &Shape,
        answer: &mut Json,
    ) -> Result<Option<String>> {
        if answer.get("result").is_some() {
            answer.remove("error");
        }
        if let Some(failure) = failure_in(answer) {
            self.screen_failure(failure)?;
            return Ok(None);
        }
        let Some(result) = answer.get_mut("result") else { return Ok(None) };
        let recalled = Recalled::of(result, route, shape).map_err(|why| {
            Error::new(format_args!(
                "the result was withheld, since its shape is not understood: {why}; see `[mcp]` in the policy"
            ))
        })?;
        let dropped = self.dropped_among(route, &Vec::from_iter(recalled.texts()))?;
        if dropped.is_empty() {
            return Ok(None);
        }
        recalled.remove_from(result, &dropped)?;
        Ok(Some(format!("memsieve withheld {} of the memories in this result.", dropped.len())))
    }

    fn dropped_among(&self, route: &Route, texts: &[&str]) -> Result<HashSet<String>> {
        let verdicts = self.keeper.filter(texts, self.options.sealing)?;
        let mut dropped = HashSet::new();
        let mut reasons = BTreeSet::new();
        for (&text, verdict) in texts.iter().zip(verdicts) {
            if !verdict.kept {
                dropped.insert(text.to_owned());
                reasons.extend(verdict.reason);
            }
        }
        if !dropped.is_empty() {
            let reasons = Vec::from_iter(reasons.into_iter().take(3)).join("; ");
            let count = dropped.len();
            let name = &route.name;
            tracing::warn!(
                "dropped {count} of the memories from `{name}`: {reasons}; see `memsieve held list`"
            );
        }
        Ok(dropped)
    }

    /// An error may quote the store, as one about a line that cannot be parsed does.
    fn screen_failure(&self, failure: &Json) -> Result<()> {
        let text = failure.texts().join("\n");
        let retrieval = Retrieval::new(Query::new("").scope(&self.options.scope), [Entry::new(text)]);
        if self.guard.filter_each(&retrieval)?.passages.iter().all(|passage| passage.kept) {
            return Ok(());
        }
        tracing::warn!("withheld this error of the server's: {:.500}", failure.to_string());
        Err(Error::new("the server failed, and its message was withheld; the log has it"))
    }
}
