//! Data that a detector offers for use outside memsieve.

use std::sync::Arc;

use memsieve_plugin::Need;

use super::Guard;
use crate::error::{Error, Result};
use crate::history::History;

/// An export gets as much time as this much text would.
const WORK_BYTES: usize = 1 << 20;

impl Guard {
    /// The data that a detector offers for use outside memsieve, such as the watermark's green list.
    pub fn export(&self, detector: &str) -> Result<serde_json::Value> {
        let gate = self.gate();
        let Some(member) = gate.ensemble.member(detector) else {
            return Err(Error::Input(format!("the policy runs no detector `{detector}`")));
        };
        if member.bare.needs.contains(&Need::Key) && !gate.state.has_lasting_keys() {
            return Err(Error::Input(format!(
                "what `{detector}` exports depends on the key; give the state folder that holds it"
            )));
        }
        let instance = Arc::clone(&member.bare);
        let surroundings = gate.ensemble.surroundings(History::none());
        let export = || member.start(WORK_BYTES, surroundings, move |host| instance.export(host)).wait();
        let exported = gate.progress.task(&format!("asking {detector}"), None, export);
        exported.map_err(|failure| Error::detector(detector, failure))
    }
}
