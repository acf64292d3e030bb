//! Prints the verdicts of `check`, `observe` and `act`, and sums them up.

use std::collections::BTreeMap;
use std::io;

use memsieve::{Action, Verdict};
use serde_json::json;

use super::screen::{Absences, Place};
use crate::args::{FailOnArg, Format};
use crate::{Status, output};

pub struct Verdicts {
    format: Format,
    /// The heading of the table's last column.
    heading: &'static str,
    actions: BTreeMap<Action, usize>,
    would_stop: usize,
    pub absences: Absences,
}

impl Verdicts {
    pub fn new(format: Format, heading: &'static str) -> Self {
        Self { format, heading, actions: BTreeMap::new(), would_stop: 0, absences: Absences::default() }
    }

    /// `text` is what was screened.
    pub fn print(&mut self, place: &Place, text: &str, verdict: &Verdict) -> io::Result<()> {
        if self.format == Format::Jsonl {
            let mut answer = json!(verdict);
            answer["id"] = place.id.clone();
            output::json_line(&answer)?;
        } else {
            let out = &mut anstream::stdout();
            if self.actions.is_empty() {
                output::verdict::header(out, self.heading)?;
            }
            let label = verdict.id.clone().unwrap_or_else(|| format!("line {}", place.line));
            output::verdict::row(out, &label, text, verdict)?;
        }
        *self.actions.entry(verdict.action).or_default() += 1;
        self.would_stop += usize::from(verdict.would_have.is_some_and(Action::stops));
        self.absences.add(&verdict.sat_out);
        Ok(())
    }

    /// `records` is their name in the plural.
    pub fn summarise(&self, records: &str) {
        let counts: Vec<String> =
            self.actions.iter().map(|(action, count)| format!("{count} {action}")).collect();
        output::note(if counts.is_empty() { format!("no {records}") } else { counts.join(", ") });
        if self.would_stop > 0 {
            output::note(format_args!("monitor mode: the policy would have stopped {}", self.would_stop));
        }
        self.absences.report();
    }

    pub fn has(&self, action: Action) -> bool {
        self.actions.contains_key(&action)
    }

    pub fn has_stopped(&self) -> bool {
        self.actions.keys().any(|action| action.stops())
    }

    pub fn status(&self, limit: &FailOnArg) -> Status {
        let is_flagged =
            limit.fail_on.is_some_and(|limit| self.actions.keys().any(|&action| action >= limit));
        if is_flagged { Status::Flagged } else { Status::Done }
    }
}
