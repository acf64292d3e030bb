//! Opens the files that commands are given, and reads those that are needed whole.

use std::path::Path;

use anyhow::{Result, ensure};
use memsieve::Entry;
use memsieve_input::{BadLine, Format, Input, Inputs, Record, Skipped};

use crate::args::InputArgs;
use crate::{Status, output};

/// The files of entries that a path stands for. It says what a folder has besides.
pub fn open_entries(path: &Path, input: &InputArgs) -> Result<Vec<Input>> {
    let Inputs { files, skipped } = Inputs::open(path, input.input_format, input.text_field.as_deref())?;
    Skipped::summary(&skipped).iter().for_each(output::note);
    Ok(files)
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
    pub fn if_mostly_good(self, status: &mut Status) -> Result<Vec<T>> {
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
    format: Option<Format>,
    text_fields: &[&str],
    convert: impl Fn(Record) -> Result<T, BadLine>,
) -> Result<FileRead<T>> {
    let input = Input::open(path, format, text_fields)?;
    gather(input.name.clone(), vec![input], convert)
}

/// The same for the entries of a file or folder.
pub fn read_entries(path: &Path, input: &InputArgs) -> Result<FileRead<Entry>> {
    let files = open_entries(path, input)?;
    let name = match &files[..] {
        [only] => only.name.clone(),
        _ => path.display().to_string(),
    };
    gather(name, files, Record::into_entry)
}

fn gather<T>(
    name: String,
    files: Vec<Input>,
    convert: impl Fn(Record) -> Result<T, BadLine>,
) -> Result<FileRead<T>> {
    let mut good = Vec::new();
    let mut refused = 0;
    for file in files {
        for record in file.records {
            match record.and_then(&convert) {
                Ok(item) => good.push(item),
                Err(bad) => {
                    super::report_bad_line(&file.name, &bad);
                    refused += 1;
                }
            }
        }
    }
    ensure!(refused == 0 || !good.is_empty(), "nothing in `{name}` could be read, so nothing was done");
    Ok(FileRead { name, good, refused })
}
