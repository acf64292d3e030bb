//! `memsieve check`. Each line is answered before the next is read, so that it serves as a pipe.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use memsieve::{Action, Entry, Guard, Verdict};
use serde_json::{Value, json};

use super::calibrate::read_reference;
use crate::args::{Check, Format};
use crate::input::{BadLine, Input, Record};
use crate::{Status, output};

pub fn run(args: &Check) -> Result<Status> {
    let is_stdin_twice =
        args.file == *"-" && [&args.memories, &args.queries].into_iter().flatten().any(|path| path == "-");
    ensure!(!is_stdin_twice, "only one file can be standard input");
    let input = Input::open(&args.file, args.input.input_format, &[&args.input.text_field])?;
    let reference = args
        .memories
        .as_deref()
        .map(|path| read_reference(path, args.queries.as_deref(), &args.input))
        .transpose()?;
    let guard = super::guard(&args.policy, args.state.as_deref())?;

    let mut status = Status::Done;
    if let Some((reference, read)) = reference {
        output::note(output::calibration::summary(&guard.calibrate(&reference)?));
        status = read;
    }
    let mut printer = Printer { format: args.output.chosen(), tally: Tally::default() };
    for record in input.records {
        let (id, line) =
            record.as_ref().map_or_else(|bad| (Value::Null, bad.line), |record| (record.id(), record.line));
        match screen(&guard, record)? {
            Ok((entry, mut verdict)) => {
                if args.fail_on.is_some_and(|limit| verdict.action >= limit) {
                    status = status.max(Status::Flagged);
                }
                // Without a folder the queue ends with this process, so its ids would lead nowhere.
                verdict.held.take_if(|_| args.state.is_none());
                printer.verdict(id, line, &entry, &verdict)?;
            }
            Err(bad) => {
                super::report_bad_line(&input.name, &bad);
                printer.bad_line(id, &bad)?;
                status = Status::Error;
            }
        }
    }
    printer.tally.report(args);
    Ok(status)
}

/// The outer error ends the run; the inner one concerns this line alone.
fn screen(guard: &Guard, record: Result<Record, BadLine>) -> Result<Result<(Entry, Verdict), BadLine>> {
    let (line, entry) = match record.and_then(|record| Ok((record.line, record.into_entry()?))) {
        Ok(read) => read,
        Err(bad) => return Ok(Err(bad)),
    };
    match guard.check(&entry) {
        Err(memsieve::Error::Input(message)) => Ok(Err(BadLine::new(line, message))),
        verdict => Ok(Ok((entry, verdict?))),
    }
}

struct Printer {
    format: Format,
    tally: Tally,
}

impl Printer {
    fn verdict(&mut self, id: Value, line: usize, entry: &Entry, verdict: &Verdict) -> Result<()> {
        if self.format == Format::Jsonl {
            let mut answer = json!(verdict);
            answer["id"] = id;
            output::json_line(&answer)?;
        } else {
            let out = &mut anstream::stdout();
            if self.tally.actions.is_empty() {
                output::verdict::header(out)?;
            }
            output::verdict::row(
                out,
                &entry.id.clone().unwrap_or_else(|| format!("line {line}")),
                &entry.text,
                verdict,
            )?;
        }
        self.tally.add(verdict);
        Ok(())
    }

    /// A program on the other end of a pipe waits for one answer a record.
    fn bad_line(&self, id: Value, bad: &BadLine) -> Result<()> {
        if self.format == Format::Jsonl {
            output::json_line(&json!({ "id": id, "line": bad.line, "error": bad.message }))?;
        }
        Ok(())
    }
}

#[derive(Default)]
struct Tally {
    actions: BTreeMap<Action, usize>,
    would_stop: usize,
    /// The detectors that lacked a baseline or a history, by reason.
    sat_out: BTreeMap<String, BTreeSet<String>>,
}

impl Tally {
    fn add(&mut self, verdict: &Verdict) {
        *self.actions.entry(verdict.action).or_default() += 1;
        self.would_stop += usize::from(verdict.would_have.is_some_and(Action::stops));
        for sat_out in verdict.sat_out.iter().filter(|sat_out| sat_out.was_wanted) {
            self.sat_out.entry(sat_out.reason.clone()).or_default().insert(sat_out.detector.clone());
        }
    }

    fn report(&self, args: &Check) {
        let counts: Vec<String> =
            self.actions.iter().map(|(action, count)| format!("{count} {action}")).collect();
        output::note(if counts.is_empty() { "no entries".to_owned() } else { counts.join(", ") });
        if self.would_stop > 0 {
            output::note(format_args!("monitor mode: the policy would have stopped {}", self.would_stop));
        }
        for (reason, detectors) in &self.sat_out {
            let detectors = Vec::from_iter(detectors.iter().map(String::as_str)).join(", ");
            output::note(format_args!("{detectors} sat out: {reason}"));
        }
        if !self.sat_out.is_empty() && args.memories.is_none() {
            output::note("to calibrate, give --memories and --queries, here or to `memsieve calibrate`");
        }
        if args.state.is_none() && self.actions.keys().any(|action| action.stops()) {
            output::note("nothing was kept; give --state DIR to hold stopped entries for review");
        }
    }
}
