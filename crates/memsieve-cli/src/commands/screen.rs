//! What `check` and `filter` share. No answer waits for a later line to arrive, so that they serve as pipes.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use memsieve::{Error, Guard, SatOut};
use serde_json::{Value, json};

use super::calibrate::{check_one_stdin, read_reference};
use super::setup;
use crate::args::{Format, Screen};
use crate::input::{self, BadLine, Input, Record};
use crate::{Status, output};

/// How a command deals with its records.
pub trait Screener {
    type Item;
    type Answer;

    /// Whether it is of no use on a new state, which knows no seal and no revocation.
    const NEEDS_EXISTING_STATE: bool;

    fn parse(&self, record: Record) -> Result<Self::Item, BadLine>;
    /// One answer for each item, each made only when it is asked for.
    fn screen(guard: &Guard, items: Vec<&Self::Item>)
    -> impl Iterator<Item = memsieve::Result<Self::Answer>>;
    fn print(
        &mut self,
        id: Value,
        line: usize,
        item: &Self::Item,
        answer: Self::Answer,
    ) -> std::io::Result<()>;
}

/// Calibrates if asked to, and has `screener` deal with each record.
pub fn each_record<S: Screener>(args: &Screen, input: Input, screener: &mut S) -> Result<Status> {
    let (guard, mut status) = open_guard(args, S::NEEDS_EXISTING_STATE)?;
    for batch in input::in_batches(input.records) {
        let parse = |record: Result<Record, BadLine>| match record {
            Ok(record) => (record.id(), record.line, screener.parse(record)),
            Err(bad) => (Value::Null, bad.line, Err(bad)),
        };
        let parsed: Vec<_> = batch.into_iter().map(parse).collect();
        let mut answers = S::screen(&guard, parsed.iter().flat_map(|(.., item)| item).collect());
        for (id, line, item) in &parsed {
            let bad = match item.as_ref().map(|item| (item, answers.next())) {
                Ok((item, Some(Ok(answer)))) => {
                    screener.print(id.clone(), *line, item, answer)?;
                    continue;
                }
                Ok((_, Some(Err(error)))) if concerns_one_record(&error) => &BadLine::new(*line, error),
                Ok((_, Some(Err(error)))) => return Err(error.into()),
                Ok((_, None)) => bail!("line {line} got no answer"),
                Err(bad) => bad,
            };
            super::report_bad_line(&input.name, bad);
            // A program on the other end of a pipe waits for one answer a record.
            if args.output.chosen() == Format::Jsonl {
                output::json_line(&json!({ "id": id, "line": bad.line, "error": bad.message }))?;
            }
            status = Status::Error;
        }
    }
    Ok(status)
}

/// The guard, calibrated if that was asked for. The status says whether the calibration's files had bad lines.
fn open_guard(args: &Screen, needs_existing_state: bool) -> Result<(Guard, Status)> {
    let state = args.state.as_deref();
    let Some(memories) = &args.memories else {
        let builder = if needs_existing_state {
            setup::builder_on_existing(&args.policy, state)?
        } else {
            setup::builder(&args.policy, state)?
        };
        return Ok((setup::open(builder)?, Status::Done));
    };

    let queries = args.queries.as_deref();
    let retrievals = args.retrievals.as_deref();
    check_one_stdin([Some(&*args.file), Some(memories), queries, retrievals])?;
    // The files come first, so that a refused calibration leaves the state's policy as it is.
    let (reference, status) = read_reference(memories, queries, retrievals, &args.input)?;
    let (guard, calibration) = setup::open_calibrated(setup::builder(&args.policy, state)?, &reference)?;
    output::note(output::calibration::summary(&calibration));
    Ok((guard, status))
}

/// One tenant's unreadable baseline is no reason to leave the others unanswered.
fn concerns_one_record(error: &Error) -> bool {
    matches!(error, Error::Input(_) | Error::StaleBaseline { scope: Some(_), .. })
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
