//! What the commands that screen records share. No answer waits for a later line, so that they serve as pipes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, bail};
use memsieve::{Error, Guard, GuardBuilder, SatOut};
use memsieve_input::{BadLine, Input, Record, in_batches};
use serde_json::{Value, json};

use super::calibrate::read_reference;
use super::reading::check_one_stdin;
use super::setup;
use crate::args::{Format, PolicyArg, Screen};
use crate::{Status, output};

/// Which record an answer is to.
pub struct Place {
    /// The id as it was written, or null.
    pub id: Value,
    pub line: usize,
}

/// How a command deals with its records.
pub trait Screener {
    type Item;
    type Answer;

    fn parse(&self, record: Record) -> Result<Self::Item, BadLine>;
    /// One answer for each item, each made only when it is asked for.
    fn screen(guard: &Guard, items: Vec<&Self::Item>)
    -> impl Iterator<Item = memsieve::Result<Self::Answer>>;
    fn print(&mut self, place: &Place, item: &Self::Item, answer: Self::Answer) -> std::io::Result<()>;
}

/// Has `screener` deal with each record. The status says whether any was bad.
pub fn each_record<S: Screener>(
    guard: &Guard,
    files: impl IntoIterator<Item = Input>,
    format: Format,
    screener: &mut S,
) -> Result<Status> {
    let mut status = Status::Done;
    for input in files {
        status = status.max(screen_file(guard, input, format, screener)?);
    }
    Ok(status)
}

fn screen_file<S: Screener>(guard: &Guard, input: Input, format: Format, screener: &mut S) -> Result<Status> {
    let mut status = Status::Done;
    for batch in in_batches(input.records) {
        let parse = |record: Result<Record, BadLine>| match record {
            Ok(record) => (Place { id: record.id(), line: record.line }, screener.parse(record)),
            Err(bad) => (Place { id: Value::Null, line: bad.line }, Err(bad)),
        };
        let parsed: Vec<_> = batch.into_iter().map(parse).collect();
        let mut answers = S::screen(guard, parsed.iter().flat_map(|(_, item)| item).collect());
        for (place, item) in &parsed {
            let bad = match item.as_ref().map(|item| (item, answers.next())) {
                Ok((item, Some(Ok(answer)))) => {
                    screener.print(place, item, answer)?;
                    continue;
                }
                Ok((_, Some(Err(error)))) if concerns_one_record(&error) => &BadLine::new(place.line, error),
                Ok((_, Some(Err(error)))) => return Err(error.into()),
                Ok((_, None)) => bail!("line {} got no answer", place.line),
                Err(bad) => bad,
            };
            super::report_bad_line(&input.name, bad);
            // A program on the other end of a pipe waits for one answer a record.
            if format == Format::Jsonl {
                let error = memsieve::redact(&bad.message);
                output::json_line(&json!({ "id": place.id, "line": bad.line, "error": error }))?;
            }
            status = Status::Error;
        }
    }
    Ok(status)
}

/// The guard, calibrated if that was asked for. The status says whether the calibration's files had bad lines.
///
/// `builder` is used where there is no calibration, since that may always make a state.
pub fn open_guard(
    args: &Screen,
    builder: fn(&PolicyArg, Option<&Path>) -> Result<GuardBuilder>,
) -> Result<(Guard, Status)> {
    let state = args.state.as_deref();
    let Some(memories) = &args.memories else {
        return Ok((setup::open(builder(&args.policy, state)?)?, Status::Done));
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

    pub fn report(&self) {
        for (reason, detectors) in &self.0 {
            output::note(format_args!(
                "{} sat out: {reason}",
                Vec::from_iter(detectors.iter().map(String::as_str)).join(", ")
            ));
        }
    }

    /// This is for the commands that can calibrate.
    pub fn advise(&self, args: &Screen) {
        if !self.0.is_empty() && args.memories.is_none() {
            output::note("to calibrate, give --memories and --queries, here or to `memsieve calibrate`");
        }
    }
}
