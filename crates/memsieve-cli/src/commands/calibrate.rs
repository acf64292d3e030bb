//! `memsieve calibrate`.

use std::path::Path;

use anyhow::{Result, ensure};
use memsieve::Reference;

use crate::args::{Calibrate, Format, InputArgs, InputFormat};
use crate::input::{BadLine, Input, Record};
use crate::{Status, output};

pub fn run(args: &Calibrate) -> Result<Status> {
    let (mut reference, status) =
        read_reference(&args.memories, args.queries.as_deref(), args.retrievals.as_deref(), &args.input)?;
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

/// The good lines of the files. The status says whether there were bad ones, which are reported.
pub fn read_reference(
    memories: &Path,
    queries: Option<&Path>,
    retrievals: Option<&Path>,
    input: &InputArgs,
) -> Result<(Reference, Status)> {
    check_one_stdin([Some(memories), queries, retrievals])?;
    let mut status = Status::Done;
    let memories =
        read_all(memories, input.input_format, &[&input.text_field], Record::into_entry, &mut status)?;
    let queries = queries
        .map(|path| {
            read_all(path, input.input_format, &input.query_fields(), Record::into_query, &mut status)
        })
        .transpose()?;
    let to_retrieval = |record: Record| Ok(record.into_retrieval(&input.text_field)?.0);
    let retrievals = retrievals
        .map(|path| {
            read_all(path, Some(InputFormat::Jsonl), &input.query_fields(), to_retrieval, &mut status)
        })
        .transpose()?;
    Ok((
        Reference {
            memories,
            queries: queries.unwrap_or_default(),
            retrievals: retrievals.unwrap_or_default(),
            scope: None,
        },
        status,
    ))
}

pub fn check_one_stdin<'a>(paths: impl IntoIterator<Item = Option<&'a Path>>) -> Result<()> {
    ensure!(
        paths.into_iter().flatten().filter(|path| *path == "-").count() <= 1,
        "only one file can be standard input"
    );
    Ok(())
}

pub fn read_all<T>(
    path: &Path,
    format: Option<InputFormat>,
    text_fields: &[&str],
    convert: impl Fn(Record) -> Result<T, BadLine>,
    status: &mut Status,
) -> Result<Vec<T>> {
    let Input { name, records } = Input::open(path, format, text_fields)?;
    let (mut good, mut has_bad) = (Vec::new(), false);
    for record in records {
        match record.and_then(&convert) {
            Ok(item) => good.push(item),
            Err(bad) => {
                super::report_bad_line(&name, &bad);
                (has_bad, *status) = (true, Status::Error);
            }
        }
    }
    ensure!(!has_bad || !good.is_empty(), "nothing in `{name}` could be read, so nothing was done");
    Ok(good)
}
