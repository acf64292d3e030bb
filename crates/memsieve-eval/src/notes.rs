//! What a reader should know to take one policy's figures rightly.

use std::collections::BTreeSet;

use memsieve::{Action, Filtered, SatOut, Verdict};

use crate::Scenario;

const MONITORED: &str =
    "monitor mode let through what the policy would have stopped; that counts as not stopped";
const SIMULATED: &str = "simulated attacks have fixed wording and never adapt; they show where a policy is weak, \
    and do not predict how much real poison it will catch";

#[derive(Default)]
pub(crate) struct Notes(BTreeSet<String>);

impl Notes {
    pub fn add(&mut self, note: impl Into<String>) {
        self.0.insert(note.into());
    }

    pub fn add_scenario(&mut self, scenario: &Scenario) {
        if scenario.is_simulated() {
            self.add(SIMULATED);
        }
    }

    pub fn add_verdict(&mut self, verdict: &Verdict) {
        self.add_absences(&verdict.sat_out);
        if verdict.would_have.is_some_and(Action::stops) {
            self.add(MONITORED);
        }
    }

    pub fn add_read(&mut self, filtered: &Filtered) {
        self.add_absences(&filtered.sat_out);
        if filtered.passages.iter().any(|passage| passage.would_drop) {
            self.add(MONITORED);
        }
    }

    fn add_absences(&mut self, sat_out: &[SatOut]) {
        for SatOut { detector, reason, .. } in sat_out.iter().filter(|sat_out| sat_out.was_wanted) {
            self.add(format!("{detector} sat out at times: {reason}"));
        }
    }

    pub fn to_vec(&self) -> Vec<String> {
        self.0.iter().cloned().collect()
    }
}
