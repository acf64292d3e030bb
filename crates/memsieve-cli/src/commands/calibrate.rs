//! `memsieve calibrate`, and the reading of the files that any command calibrates on.

use std::path::Path;

use anyhow::{Result, ensure};
use memsieve::Reference;
use memsieve_input::{BadLine, Format as InputFormat, Input, Record};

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
    let mut reference = Reference::default();

    let memories = read_all(memories, input.input_format, &[&input.text_field], Record::into_entry)?;
    reference.memories = memories.if_mostly_good(&mut status)?;
    if let Some(path) = queries {
        let queries = read_all(path, input.input_format, &input.query_fields(), Record::into_query)?;
        reference.queries = queries.if_mostly_good(&mut status)?;
    }
    if let Some(path) = retrievals {
        let to_retrieval = |record: Record| Ok(record.into_retrieval(&input.text_field)?.0);
        let retrievals = read_all(path, Some(InputFormat::Jsonl), &input.query_fields(), to_retrieval)?;
        reference.retrievals = retrievals.if_mostly_good(&mut status)?;
    }
    Ok((reference, status))
}

pub fn check_one_stdin<'a>(paths: impl IntoIterator<Item = Option<&'a Path>>) -> Result<()> {
    ensure!(
        paths.into_iter().flatten().filter(|path| *path == "-").count() <= 1,
        "only one file can be standard input"
    );
    Ok(())
}

/// What came of reading a whole file.
pub struct FileRead<T> {
    name: String,
    good: Vec<T>,
    refused: usize,
}

impl<T> FileRead<T> {
    /// The good records. It sets the status if there were others.
    pub fn into_good(self, status: &mut Status) -> Vec<T> {
        if self.refused > 0 {
            *status = Status::Error;
        }
        self.good
    }

    /// The same, unless most were refused. A good baseline must not give way to one from the remainder.
    fn if_mostly_good(self, status: &mut Status) -> Result<Vec<T>> {
        ensure!(
            self.refused <= self.good.len(),
            "{} of the {} records in `{}` were refused, so nothing was done",
            self.refused,
            self.refused + self.good.len(),
            self.name
        );
        Ok(self.into_good(status))
    }
}

/// Reads a file, and reports each record that it refuses. It fails if it refuses them all.
pub fn read_all<T>(
    path: &Path,
    format: Option<InputFormat>,
    text_fields: &[&str],
    convert: impl Fn(Record) -> Result<T, BadLine>,
) -> Result<FileRead<T>> {
    let Input { name, records } = Input::open(path, format, text_fields)?;
    let mut good = Vec::new();
    let mut refused = 0;
    for record in records {
        match record.and_then(&convert) {
            Ok(item) => good.push(item),
            Err(bad) => {
                super::report_bad_line(&name, &bad);
                refused += 1;
            }
        }
    }
    ensure!(refused == 0 || !good.is_empty(), "nothing in `{name}` could be read, so nothing was done");
    Ok(FileRead { name, good, refused })
}
