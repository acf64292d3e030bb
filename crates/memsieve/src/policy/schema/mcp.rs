//! A policy's `[mcp]` section: where an MCP server's tools and resources have their memories.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The tools and resources that `memsieve mcp` guards. No verdict depends on it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Section {
    /// The tool that recalls the whole store when it is given no arguments.
    pub listing: Option<String>,
    /// The tools, by name.
    pub tools: BTreeMap<String, Tool>,
    /// The resources, by URI. A `*` matches anything.
    pub resources: BTreeMap<String, Resource>,
}

impl Section {
    pub(super) fn is_unset(&self) -> bool {
        *self == Self::default()
    }
}

/// What one tool does with memories.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Tool {
    /// The fields of its arguments that it stores.
    pub stores: Vec<FieldPath>,
    /// The fields of its results that hold memories.
    pub recalls: Vec<FieldPath>,
    /// Whether it deletes memories.
    pub deletes: bool,
}

/// A resource that holds memories.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Resource {
    /// The fields of its contents that hold them.
    pub recalls: Vec<FieldPath>,
}

/// The way to some texts in a JSON value, such as `results[].text`. The path `.` is the value itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct FieldPath {
    written: String,
    steps: Vec<Step>,
}

/// One step of a [`FieldPath`].
#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    /// Into the field of this name.
    Field(String),
    /// Into each item of a list.
    EachItem,
}

impl FieldPath {
    /// Its steps, the outermost first.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }
}

impl TryFrom<String> for FieldPath {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        match steps_of(&written) {
            Some(steps) => Ok(Self { written, steps }),
            None => Err(format!("`{written}` is no path; write one like `text`, `results[].text` or `.`")),
        }
    }
}

impl From<FieldPath> for String {
    fn from(path: FieldPath) -> Self {
        path.written
    }
}

fn steps_of(path: &str) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    if path == "." {
        return Some(steps);
    }
    for part in path.split('.') {
        let name = part.trim_end_matches("[]");
        let list_depth = part.matches("[]").count();
        let is_outermost_list = steps.is_empty() && list_depth > 0;
        if name.contains(['[', ']', '*']) || (name.is_empty() && !is_outermost_list) {
            return None;
        }
        if !name.is_empty() {
            steps.push(Step::Field(name.to_owned()));
        }
        steps.extend(vec![Step::EachItem; list_depth]);
    }
    Some(steps)
}
