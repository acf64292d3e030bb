//! `memsieve check`.

use std::collections::BTreeMap;

use anyhow::Result;
use memsieve::{Action, Entry, Guard, Verdict};
use serde_json::{Value, json};

use super::screen::{Absences, Screener, each_record};
use crate::args::{Check, Format, Screen};
use crate::input::{BadLine, Input, Record};
use crate::{Status, output};

struct Writes<'a> {
    args: &'a Screen,
    actions: BTreeMap<Action, usize>,
    would_stop: usize,
    absences: Absences,
}

pub fn run(Check { screen: args, fail_on }: &Check) -> Result<Status> {
    let input = Input::open(&args.file, args.input.input_format, &[&args.input.text_field])?;
    let mut writes = Writes { args, actions: BTreeMap::new(), would_stop: 0, absences: Absences::default() };
    let status = each_record(args, input, &mut writes)?;
    writes.report();
    let is_flagged = fail_on.is_some_and(|limit| writes.actions.keys().any(|&action| action >= limit));
    Ok(status.max(if is_flagged { Status::Flagged } else { Status::Done }))
}

impl Screener for Writes<'_> {
    type Item = Entry;
    type Answer = Verdict;

    const NEEDS_EXISTING_STATE: bool = false;

    fn parse(&self, record: Record) -> Result<Entry, BadLine> {
        record.into_entry()
    }

    fn screen(guard: &Guard, entries: Vec<&Entry>) -> impl Iterator<Item = memsieve::Result<Verdict>> {
        guard.check_each(entries)
    }

    fn print(&mut self, id: Value, line: usize, entry: &Entry, mut verdict: Verdict) -> std::io::Result<()> {
        // Without a folder the queue ends with this process, so its ids would lead nowhere.
        if self.args.state.is_none() {
            verdict.held = None;
        }
        if self.args.output.chosen() == Format::Jsonl {
            let mut answer = json!(verdict);
            answer["id"] = id;
            output::json_line(&answer)?;
        } else {
            let out = &mut anstream::stdout();
            if self.actions.is_empty() {
                output::verdict::header(out)?;
            }
            output::verdict::row(
                out,
                &entry.id.clone().unwrap_or_else(|| format!("line {line}")),
                &entry.text,
                &verdict,
            )?;
        }
        *self.actions.entry(verdict.action).or_default() += 1;
        self.would_stop += usize::from(verdict.would_have.is_some_and(Action::stops));
        self.absences.add(&verdict.sat_out);
        Ok(())
    }
}

impl Writes<'_> {
    fn report(&self) {
        let args = self.args;
        let counts: Vec<String> =
            self.actions.iter().map(|(action, count)| format!("{count} {action}")).collect();
        output::note(if counts.is_empty() { "no entries".to_owned() } else { counts.join(", ") });
        if self.would_stop > 0 {
            output::note(format_args!("monitor mode: the policy would have stopped {}", self.would_stop));
        }
        self.absences.report(args);
        if args.state.is_none() && self.actions.keys().any(|action| action.stops()) {
            output::note("nothing was kept; give --state DIR to hold stopped entries for review");
        }
    }
}
