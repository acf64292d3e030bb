//! `memsieve check`.

use std::collections::BTreeMap;

use anyhow::Result;
use memsieve::Action;
use serde_json::json;

use super::screen::{Absences, each_record};
use crate::args::{Check, Format, Screen};
use crate::input::Input;
use crate::{Status, output};

#[derive(Default)]
struct Tally {
    actions: BTreeMap<Action, usize>,
    would_stop: usize,
    absences: Absences,
}

pub fn run(Check { screen: args, fail_on }: &Check) -> Result<Status> {
    let input = Input::open(&args.file, args.input.input_format, &[&args.input.text_field])?;
    let (out, mut tally) = (&mut anstream::stdout(), Tally::default());
    let status = each_record(args, input, |guard, record| {
        let (id, line, entry) = (record.id(), record.line, record.into_entry()?);
        let mut verdict = guard.check(&entry)?;
        // Without a folder the queue ends with this process, so its ids would lead nowhere.
        verdict.held.take_if(|_| args.state.is_none());
        if args.output.chosen() == Format::Jsonl {
            let mut answer = json!(verdict);
            answer["id"] = id;
            output::json_line(&answer)?;
        } else {
            if tally.actions.is_empty() {
                output::verdict::header(out)?;
            }
            output::verdict::row(
                out,
                &entry.id.unwrap_or_else(|| format!("line {line}")),
                &entry.text,
                &verdict,
            )?;
        }
        *tally.actions.entry(verdict.action).or_default() += 1;
        tally.would_stop += usize::from(verdict.would_have.is_some_and(Action::stops));
        tally.absences.add(&verdict.sat_out);
        Ok(())
    })?;
    tally.report(args);
    let is_flagged = fail_on.is_some_and(|limit| tally.actions.keys().any(|&action| action >= limit));
    Ok(status.max(if is_flagged { Status::Flagged } else { Status::Done }))
}

impl Tally {
    fn report(&self, args: &Screen) {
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
