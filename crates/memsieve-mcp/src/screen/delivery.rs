//! Brings the entries that a person has let through to the server.

use memsieve::Entry;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Screen;
use crate::json::Json;
use crate::shape::{self, Memory};
use crate::{Error, Result, reference};

/// The host takes no more metadata than this.
const MAX_CALL_BYTES: usize = 1 << 20;

/// The call that would store an entry. It is the entry's metadata, and so part of the state's format.
#[derive(Serialize, Deserialize)]
pub struct HeldCall {
    pub tool: String,
    /// It is JSON in a string, which keeps big numbers whole.
    pub arguments: String,
}

impl HeldCall {
    pub fn to_metadata(&self) -> Result<Value> {
        let metadata = serde_json::to_value(self)?;
        if metadata.to_string().len() > MAX_CALL_BYTES {
            return Err(Error::new("a memory is over the limit of 1 MiB with its other fields; split it"));
        }
        Ok(metadata)
    }
}

impl Screen<'_> {
    /// An entry that cannot be stored stays in the queue, and is tried again after a minute.
    pub(super) fn deliver_released(&self) -> Result<()> {
        let mut failed = Vec::new();
        while let Some(delivery) = self.keeper.next_delivery()? {
            // With a slow server, an entry's minute can pass before the others have been tried.
            if failed.contains(&delivery.held) {
                break;
            }
            match self.store(&delivery.entry) {
                Ok(()) => self.keeper.acknowledge(&delivery)?,
                Err(why) => {
                    tracing::warn!("the released entry {} is not delivered yet: {why}", delivery.held);
                    failed.push(delivery.held);
                }
            }
        }
        Ok(())
    }

    fn store(&self, entry: &Entry) -> Result<()> {
        // An entry that was stopped on a read is in the store already, and lacks only its seal.
        if entry.metadata.is_null() {
            return Ok(());
        }
        let HeldCall { tool, arguments } = HeldCall::deserialize(&entry.metadata)?;
        let is_changed = || Error::new(format_args!("the policy's `stores` for `{tool}` has changed"));
        let route = self.routes.tool(&tool).ok_or_else(is_changed)?;
        let arguments = Json::parse(&arguments)?;
        let memories = route.stores.as_ref().ok_or_else(is_changed)?.memories(&arguments)?;
        let released = memories.iter().find(|memory| memory.text == entry.text).ok_or_else(is_changed)?;
        let arguments =
            shape::without(arguments, self.left_out(&memories, released)?).ok_or_else(is_changed)?;

        if !(route.is_built_in && tool == reference::CREATE_ENTITIES) {
            return self.link.call(&tool, arguments).map(drop);
        }
        let (adding_tool, additions) = reference::adding_observations(&arguments)?;
        self.link.call(&tool, arguments)?;
        self.link.call(adding_tool, additions).map(drop)
    }

    /// A release speaks for one text. Its call keeps besides only what it is part of, and its admitted parts.
    fn left_out<'m>(&self, memories: &'m [Memory], released: &Memory) -> Result<Vec<&'m Memory>> {
        let mut left_out = Vec::new();
        for memory in memories.iter().filter(|memory| memory.text != released.text) {
            if released.is_within(memory) {
                if !self.keeper.is_admitted(&memory.text)? {
                    return Err(Error::new("it is part of a memory that is stopped or deleted"));
                }
            } else if !memory.is_within(released) || !self.keeper.is_admitted(&memory.text)? {
                left_out.push(memory);
            }
        }
        Ok(left_out)
    }
}
