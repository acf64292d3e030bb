//! Several writes at once. While one is judged, detectors already work on the next ones.

use std::collections::VecDeque;

use memsieve_plugin::Entry;

use super::Gate;
use crate::pipeline::assess::HeadStart;

/// This is enough to keep the cores busy through one slow entry, and few enough for other callers to queue behind.
const LOOK_AHEAD: usize = 16;
pub(super) const MAX_BYTES_AHEAD: usize = 8 << 10;

/// The head starts of a batch's next entries. An entry that needs no detector has none.
#[derive(Default)]
pub(crate) struct LookAhead(VecDeque<Option<HeadStart>>);

impl LookAhead {
    /// The head start of the first of the entries that remain.
    pub fn next(&mut self, gate: &Gate, remaining: &[&Entry]) -> Option<HeadStart> {
        // Several start at once, so that they can share a model's pass.
        if self.0.len() <= LOOK_AHEAD / 2 && remaining.len() > 1 {
            let unstarted = remaining.iter().take(LOOK_AHEAD).skip(self.0.len());
            // A long entry runs in its turn, with the ordinary deadline. No later entry may compete with it.
            let short = unstarted.take_while(|entry| entry.text.len() <= MAX_BYTES_AHEAD);
            self.0.extend(short.map(|entry| start_ahead(gate, entry)));
        }
        self.0.pop_front().flatten()
    }
}

/// Whatever goes wrong here goes wrong again in the entry's turn, and is reported then.
fn start_ahead(gate: &Gate, entry: &Entry) -> Option<HeadStart> {
    let write = gate.resolve_write(entry).ok()?;
    let is_retry = gate.verdict_of_earlier_try(&write).ok()?.is_some();
    if is_retry || write.resolved.trust.ruling.is_some() {
        return None;
    }
    Some(gate.assessor().start_ahead(&write.resolved, &write.names, |_| true))
}
