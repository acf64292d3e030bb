//! Opens one file.

use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;

use crate::error::Fault;
use crate::lines::Lines;
use crate::reader::{Reader, lazily};
use crate::wanted::Wanted;
use crate::{BadLine, Error, Format, Record, Result, format, places};

/// A file's records, in order. A file that cannot be read at all has one bad record, which gives the cause.
pub type Records = Box<dyn Iterator<Item = Result<Record, BadLine>> + Send>;

/// An open input file.
pub struct Input {
    /// For messages.
    pub name: String,
    /// Nothing is read until the first is asked for.
    pub records: Records,
}

impl Input {
    /// Opens a file, or standard input for `-`. A record's text is in one of `text_fields`, if any are given.
    ///
    /// With no `format`, the name or the first lines decide. For folders and exports, use [`Inputs`](crate::Inputs).
    pub fn open(path: &Path, format: Option<Format>, text_fields: &[&str]) -> Result<Self> {
        Self::open_for(path, format, Wanted::fields(text_fields))
    }

    pub(crate) fn open_for(path: &Path, format: Option<Format>, wanted: Wanted) -> Result<Self> {
        if path == "-" {
            let records = lazily(move || Reader::of_stream(format, wanted).records(Box::new(io::stdin())));
            return Ok(Self { name: "standard input".to_owned(), records });
        }
        if path.is_dir() {
            return Err(Error::Folder(path.to_owned()));
        }
        let file = File::open(path).map_err(|cause| Error::unreadable(path, cause))?;
        let name = path.display().to_string();
        let path = path.to_owned();
        Ok(Self { name, records: lazily(move || records_of(file, &path, format, wanted)) })
    }

    /// A file of a folder. Its records say which file they are from.
    pub(crate) fn of_folder(path: &Path, format: Option<Format>, wanted: Wanted) -> Self {
        let name = places::file_name(path);
        let path = path.to_owned();
        let records =
            lazily(move || records_of(File::open(&path).map_err(unreadable)?, &path, format, wanted));
        Self { records: places::placed(records, name.clone()), name }
    }
}

fn records_of(
    mut file: File,
    path: &Path,
    format: Option<Format>,
    wanted: Wanted,
) -> Result<Records, BadLine> {
    if format.is_none() {
        format::check_name(path)?;
    }
    let format = format.or_else(|| Format::by_name(path));
    let is_pipe = !file.metadata().map_err(unreadable)?.is_file();
    // Markdown is read whole before its first record, each line of JSON stands alone, and a pipe is read only once.
    let needs_first_pass = !is_pipe && !matches!(format, Some(Format::Jsonl | Format::Markdown));
    let undecodable = if needs_first_pass { first_undecodable(&mut file).map_err(unreadable)? } else { None };
    Reader { format, wanted, file: Some(places::file_name(path)), is_pipe, undecodable }
        .records(Box::new(file))
}

fn first_undecodable(file: &mut File) -> io::Result<Option<BadLine>> {
    let start = file.stream_position()?;
    let lines = Lines::new(Box::new(file.try_clone()?));
    let found = lines.filter_map(Result::err).find(|bad| bad.fault == Fault::Encoding);
    file.seek(io::SeekFrom::Start(start))?;
    Ok(found)
}

fn unreadable(cause: io::Error) -> BadLine {
    BadLine::new(1, format!("the file cannot be read: {cause}"))
}

/// The text of a file in UTF-8, or in UTF-16 with a byte-order mark. It keeps its line endings, and loses the mark.
///
/// Other bytes, a zero byte, a line of over 16 MiB and a file of over 256 MiB are errors of the kind
/// [`InvalidData`](io::ErrorKind::InvalidData), which name the line.
pub fn read_text(path: &Path) -> io::Result<String> {
    let lines = Lines::new(Box::new(File::open(path)?));
    lines.into_text(|line| line.ending).map_err(|bad| io::Error::new(io::ErrorKind::InvalidData, bad))
}
