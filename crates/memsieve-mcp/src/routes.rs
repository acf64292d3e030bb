//! Which requests are guarded: the reference server's, and those that the policy names.

use std::collections::BTreeMap;
use std::sync::Arc;

use memsieve::mcp::Section;
use wildmatch::WildMatchPattern;

use crate::message::{CALL_TOOL, Message, READ_RESOURCE};
use crate::shape::Shape;
use crate::{Error, Result, reference};

/// Only `*` is special in it, since a URI may have a `?`.
type UriPattern = WildMatchPattern<'*', '\0'>;

/// What one tool or resource does with memories.
#[derive(Default)]
pub struct Route {
    /// The tool's name, or the resource's URI as the policy has it.
    pub name: String,
    pub is_resource: bool,
    /// Whether it is the reference server's, and the policy does not name it.
    pub is_built_in: bool,
    pub stores: Option<Shape>,
    pub recalls: Option<Shape>,
    pub deletes: bool,
}

pub struct Routes {
    tools: BTreeMap<String, Arc<Route>>,
    resources: Vec<(UriPattern, Arc<Route>)>,
    listing: Option<String>,
}

impl Routes {
    pub fn new(policy: &Section) -> Result<Self> {
        let mut section = reference::section()?;
        section.tools.extend(policy.tools.clone());
        section.resources.extend(policy.resources.clone());

        let mut tools = BTreeMap::new();
        for (name, tool) in section.tools {
            let route = Route {
                name: name.clone(),
                is_resource: false,
                is_built_in: !policy.tools.contains_key(&name),
                stores: Shape::of(&tool.stores),
                recalls: Shape::of(&tool.recalls),
                deletes: tool.deletes,
            };
            if route.stores.is_some() || route.recalls.is_some() || route.deletes {
                tools.insert(name, Arc::new(route));
            }
        }
        let mut resources = Vec::new();
        for (name, resource) in section.resources {
            let Some(shape) = Shape::of(&resource.recalls) else { continue };
            let pattern = UriPattern::new_case_insensitive(&name);
            let route = Route { name, is_resource: true, recalls: Some(shape), ..Route::default() };
            resources.push((pattern, Arc::new(route)));
        }
        Ok(Self { tools, resources, listing: policy.listing.clone().or(section.listing) })
    }

    pub fn tool(&self, name: &str) -> Option<&Arc<Route>> {
        self.tools.get(name)
    }

    pub fn resource(&self, uri: &str) -> Option<&Arc<Route>> {
        self.resources.iter().find(|(pattern, _)| pattern.matches(uri)).map(|(_, route)| route)
    }

    /// The tool that recalls the whole store.
    pub fn listing(&self) -> Option<&Arc<Route>> {
        self.tool(self.listing.as_ref()?)
    }

    /// A client's message is an error if it is unclear which tool or resource it asks for.
    pub fn of(&self, message: &Message) -> Result<Option<Arc<Route>>> {
        let param = |key| {
            message
                .params()?
                .text_at(key)
                .ok_or_else(|| Error::new(format_args!("`params.{key}` must be text")))
        };
        Ok(match message.method.as_deref() {
            Some(CALL_TOOL) => self.tool(&param("name")?).cloned(),
            Some(READ_RESOURCE) => self.resource(&param("uri")?).cloned(),
            _ => None,
        })
    }

    /// Says which of the tools that a server lists are not guarded.
    pub fn warn_of_unguarded(&self, listed: &[String]) {
        let unguarded = Vec::from_iter(listed.iter().filter(|name| self.tool(name).is_none()));
        let names = Vec::from_iter(unguarded.iter().map(|name| format!("`{name}`"))).join(", ");
        if unguarded.len() == listed.len() {
            tracing::warn!(
                "no tool of this server is guarded, so nothing is screened; name those that store and recall \
                 under `[mcp.tools]` in the policy. It has: {names}"
            );
        } else if !unguarded.is_empty() {
            tracing::warn!("these tools pass unscreened: {names}");
        }
    }
}
