//! The entries of a file or a folder.

use std::path::Path;

use memsieve::Entry;

use crate::error::Fault;
use crate::wanted::Wanted;
use crate::{Error, Format, Input, Record, Result, SkipReason, Skipped, folder, format};

/// The files that a path stands for, each of which is read for its entries. A file may be a store's export.
pub struct Inputs {
    /// The file itself, or those of the folder and its subfolders, sorted by path.
    pub files: Vec<Input>,
    /// What else is in the folder, sorted by path. Tell the user, since none of it is screened.
    pub skipped: Vec<Skipped>,
}

impl Inputs {
    /// Opens a file, a folder, or standard input for `-`.
    ///
    /// With no `format`, each file's name or first lines decide. With no `text_field`, the text is in `text`,
    /// or where its store keeps it.
    pub fn open(path: &Path, format: Option<Format>, text_field: Option<&str>) -> Result<Self> {
        let wanted = Wanted::Entries { text_field: text_field.map(String::from) };
        if path == "-" || !path.is_dir() {
            return Ok(Self { files: vec![Input::open_for(path, format, wanted)?], skipped: Vec::new() });
        }
        let open = |file: &Path| Input::of_folder(file, format, wanted.clone());
        let folder::Listing { files: paths, mut skipped } = folder::list(path)?;
        let mut files = Vec::new();
        for file in paths {
            if format::extension(&file) == "json" && is_about_something_else(open(&file)) {
                skipped.push(Skipped { path: file, reason: SkipReason::UnknownJson });
            } else {
                files.push(open(&file));
            }
        }
        if files.is_empty() {
            return Err(Error::Empty {
                path: path.to_owned(),
                wanted: "Markdown, text, CSV or JSON with entries",
            });
        }
        skipped.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(Self { files, skipped })
    }

    /// All of the entries, and what was skipped. One bad record ends it all.
    pub fn into_entries(self) -> Result<(Vec<Entry>, Vec<Skipped>)> {
        let mut entries = Vec::new();
        for Input { name, records } in self.files {
            for record in records {
                let entry = record.and_then(Record::into_entry);
                entries.push(entry.map_err(|bad| Error::BadLine { file: name.clone(), bad })?);
            }
        }
        Ok((entries, self.skipped))
    }
}

/// Settings lie beside memories, as one object with no text. Several such objects are rather a store, and errors.
fn is_about_something_else(mut input: Input) -> bool {
    matches!(input.records.next(), Some(Err(bad)) if bad.fault == Fault::Shape)
        && input.records.next().is_none()
}
