//! `memsieve calibrate`.

use std::path::Path;

use anyhow::{Result, ensure};
use memsieve::Reference;

use crate::args::{Calibrate, Format, InputArgs, InputFormat};
use crate::input::{BadLine, Input, Record};
use crate::{Status, output};

pub fn run(args: &Calibrate) -> Result<Status> {
    let (mut reference, status) = read_reference(&args.memories, args.queries.as_deref(), &args.input)?;
    reference.scope.clone_from(&args.scope);
    let calibration = super::guard(&args.policy, Some(&args.state.state))?.calibrate(&reference)?;
    match args.output.chosen() {
        Format::Table => output::calibration::report(&mut anstream::stdout(), &calibration)?,
        Format::Jsonl => output::json_line(&calibration)?,
    }
    if status == Status::Error {
        output::note("the baseline was stored, without the lines above");
    }
    Ok(status)
}

/// The good lines of both files. The status says whether there were bad ones, which are reported.
pub fn read_reference(
    memories: &Path,
    queries: Option<&Path>,
    input: &InputArgs,
) -> Result<(Reference, Status)> {
    ensure!(memories != "-" || queries != Some(memories), "only one file can be standard input");
    let mut status = Status::Done;
    let memories =
        read_all(memories, input.input_format, &[&input.text_field], Record::into_entry, &mut status)?;
    let query_fields =
        input.query_field.as_deref().map_or_else(|| vec!["text", "query"], |field| vec![field]);
    let queries = queries
        .map(|path| read_all(path, input.input_format, &query_fields, Record::into_query, &mut status));
    Ok((Reference { memories, queries: queries.transpose()?.unwrap_or_default(), scope: None }, status))
}

fn read_all<T>(
    path: &Path,
    format: Option<InputFormat>,
    text_fields: &[&str],
    convert: fn(Record) -> Result<T, BadLine>,
    status: &mut Status,
) -> Result<Vec<T>> {
    let Input { name, records } = Input::open(path, format, text_fields)?;
    let mut report = |bad: &BadLine| {
        super::report_bad_line(&name, bad);
        *status = Status::Error;
    };
    Ok(records.filter_map(|record| record.and_then(convert).inspect_err(&mut report).ok()).collect())
}
