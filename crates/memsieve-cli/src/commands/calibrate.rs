//! `memsieve calibrate`, and the reading of the files that any command calibrates on.

use std::path::Path;

use anyhow::Result;
use memsieve::Reference;
use memsieve_input::{Format as InputFormat, Record};

use super::reading::{check_one_stdin, read_all, read_entries};
use super::setup;
use crate::args::{Calibrate, Format, InputArgs};
use crate::{Status, output};

pub fn run(args: &Calibrate) -> Result<Status> {
    let (mut reference, status) =
        read_reference(&args.memories, args.queries.as_deref(), args.retrievals.as_deref(), &args.input)?;
    reference.scope.clone_from(&args.scope);
    let builder = setup::builder(&args.policy, Some(&args.state.state))?;
    let (_, calibration) = setup::open_calibrated(builder, &reference)?;
    match args.output.chosen() {
        Format::Table => output::calibration::report(&mut anstream::stdout(), &calibration)?,
        Format::Jsonl => {
            output::json_line(&calibration)?;
            if !calibration.set_aside.is_empty() {
                output::note(output::calibration::summary(&calibration));
            }
        }
    }
    if status == Status::Error {
        output::note("the baseline was stored, without the lines above");
    }
    Ok(status)
}

/// The good lines of the files. The status says whether there were bad ones, which are reported.
pub fn read_reference(
    memories: &Path,
    queries: Option<&Path>,
    retrievals: Option<&Path>,
    input: &InputArgs,
) -> Result<(Reference, Status)> {
    check_one_stdin([Some(memories), queries, retrievals])?;
    let mut status = Status::Done;
    let memories = read_entries(memories, input)?.if_mostly_good(&mut status)?;
    let mut reference = Reference { memories, ..Reference::default() };
    if let Some(path) = queries {
        let queries = read_all(path, input.input_format, &input.query_fields(), Record::into_query)?;
        reference.queries = queries.if_mostly_good(&mut status)?;
    }
    if let Some(path) = retrievals {
        let to_retrieval = |record: Record| Ok(record.into_retrieval(input.passage_field())?.0);
        let retrievals = read_all(path, Some(InputFormat::Jsonl), &input.query_fields(), to_retrieval)?;
        reference.retrievals = retrievals.if_mostly_good(&mut status)?;
    }
    Ok((reference, status))
}
