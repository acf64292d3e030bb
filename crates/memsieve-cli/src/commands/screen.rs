//! What `check` and `filter` share. Each line is answered before the next is read, so that they serve as pipes.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use memsieve::{Guard, SatOut};
use serde_json::{Value, json};

use super::calibrate::{check_one_stdin, read_reference};
use crate::args::{Format, Screen};
use crate::input::{BadLine, Input, Record};
use crate::{Status, output};

/// Why a record got no answer.
pub enum Unanswered {
    Line(BadLine),
    Guard(memsieve::Error),
    Output(std::io::Error),
}

impl From<BadLine> for Unanswered {
    fn from(bad: BadLine) -> Self {
        Self::Line(bad)
    }
}

impl From<memsieve::Error> for Unanswered {
    fn from(error: memsieve::Error) -> Self {
        Self::Guard(error)
    }
}

impl From<std::io::Error> for Unanswered {
    fn from(error: std::io::Error) -> Self {
        Self::Output(error)
    }
}

/// Calibrates if asked to, and has `answer` deal with each record.
pub fn each_record(
    args: &Screen,
    input: Input,
    mut answer: impl FnMut(&Guard, Record) -> Result<(), Unanswered>,
) -> Result<Status> {
    let (memories, queries, retrievals) =
        (args.memories.as_deref(), args.queries.as_deref(), args.retrievals.as_deref());
    check_one_stdin([Some(&*args.file), memories, queries, retrievals])?;
    let reference =
        memories.map(|memories| read_reference(memories, queries, retrievals, &args.input)).transpose()?;
    let guard = super::guard(&args.policy, args.state.as_deref())?;
    let mut status = Status::Done;
    if let Some((reference, read)) = reference {
        output::note(output::calibration::summary(&guard.calibrate(&reference)?));
        status = read;
    }

    for record in input.records {
        let (id, line) =
            record.as_ref().map_or_else(|bad| (Value::Null, bad.line), |record| (record.id(), record.line));
        let bad = match record.map_err(Unanswered::Line).and_then(|record| answer(&guard, record)) {
            Ok(()) => continue,
            Err(Unanswered::Line(bad)) => bad,
            // One tenant's baseline is no reason to leave the others unanswered.
            Err(Unanswered::Guard(
                error @ (memsieve::Error::Input(_) | memsieve::Error::StaleBaseline { scope: Some(_), .. }),
            )) => BadLine::new(line, error),
            Err(Unanswered::Guard(error)) => return Err(error.into()),
            Err(Unanswered::Output(error)) => return Err(error.into()),
        };
        super::report_bad_line(&input.name, &bad);
        // A program on the other end of a pipe waits for one answer a record.
        if args.output.chosen() == Format::Jsonl {
            output::json_line(&json!({ "id": id, "line": bad.line, "error": bad.message }))?;
        }
        status = Status::Error;
    }
    Ok(status)
}

/// The detectors that lacked a baseline or a history, by reason.
#[derive(Default)]
pub struct Absences(BTreeMap<String, BTreeSet<String>>);

impl Absences {
    pub fn add(&mut self, sat_out: &[SatOut]) {
        for sat_out in sat_out.iter().filter(|sat_out| sat_out.was_wanted) {
            self.0.entry(sat_out.reason.clone()).or_default().insert(sat_out.detector.clone());
        }
    }

    pub fn report(&self, args: &Screen) {
        for (reason, detectors) in &self.0 {
            output::note(format_args!(
                "{} sat out: {reason}",
                Vec::from_iter(detectors.iter().map(String::as_str)).join(", ")
            ));
        }
        if !self.0.is_empty() && args.memories.is_none() {
            output::note("to calibrate, give --memories and --queries, here or to `memsieve calibrate`");
        }
    }
}
