//! What the model of one run has seen, as a folder with a file for each text.
//!
//! A file has its author on the first line, and then the JSON of the event as it came. Nothing is parsed until a
//! memory is written, and hooks that run side by side need no lock.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use memsieve::Origin;
use memsieve_scan::digest;
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::make_private_folder;
use crate::seen::{Author, Seen};

/// A model is shown far less of one result than this.
const MAX_TEXT_BYTES: usize = 1 << 20;
/// So much of the latest outside text is read back in full. Of each older text, only the start is.
const MAX_RECALLED_BYTES: u64 = 8 << 20;
const START_BYTES: u64 = 2 << 10;
const RETENTION: Duration = Duration::from_hours(7 * 24);
const EXTENSION: &str = "seen";

pub(crate) struct Journal {
    folder: PathBuf,
}

/// One text, read back.
pub(crate) struct Record {
    pub author: Author,
    pub text: String,
    /// Whether the run had read a stranger's text before this one.
    pub follows_a_document: bool,
}

impl Journal {
    pub fn of(state: &Path, run: &str) -> Self {
        Self { folder: state.join("runs").join(digest(&[run])) }
    }

    pub fn exists(&self) -> bool {
        self.folder.is_dir()
    }

    pub fn add(&self, seen: &Seen) -> io::Result<()> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let name = format!("{:020}-{}.{EXTENSION}", now.as_nanos(), std::process::id());
        let kept = &seen.json[..seen.json.floor_char_boundary(MAX_TEXT_BYTES)];
        self.put(&name, format!("{}\n{kept}", serde_json::to_string(&seen.author)?).as_bytes())
    }

    /// Another hook never sees half a file.
    pub fn put(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        make_private_folder(&self.folder)?;
        let mut temporary = NamedTempFile::new_in(&self.folder)?;
        temporary.write_all(bytes)?;
        temporary.persist(self.folder.join(name))?;
        Ok(())
    }

    /// Removes what [`put`](Self::put) left under this name, and gives it.
    pub fn take(&self, name: &str) -> io::Result<Option<Vec<u8>>> {
        let path = self.folder.join(name);
        if !path.exists() {
            return Ok(None);
        }
        let bytes = std::fs::read(&path)?;
        std::fs::remove_file(path)?;
        Ok(Some(bytes))
    }

    /// The texts, the latest first.
    pub fn records(&self) -> io::Result<Vec<Record>> {
        if !self.exists() {
            return Ok(Vec::new());
        }
        let mut paths = Vec::new();
        for entry in self.folder.read_dir()? {
            paths.push(entry?.path());
        }
        paths.retain(|path| path.extension().is_some_and(|extension| extension == EXTENSION));
        paths.sort();

        let mut records = Vec::new();
        let mut bytes_left = MAX_RECALLED_BYTES;
        for path in paths.iter().rev() {
            let mut bytes = Vec::new();
            File::open(path)?.take(bytes_left.max(START_BYTES)).read_to_end(&mut bytes)?;
            bytes_left = bytes_left.saturating_sub(bytes.len() as u64);
            records.push(Record::parse(&String::from_utf8_lossy(&bytes))?);
        }
        let first_document = records.iter().rposition(|record| record.is_from(Origin::Document));
        for later in &mut records[..first_document.unwrap_or(0)] {
            later.follows_a_document = true;
        }
        Ok(records)
    }

    /// Deletes the journals of the runs that have long been idle.
    pub fn prune(state: &Path) {
        for run in state.join("runs").read_dir().into_iter().flatten().flatten() {
            let idle = run.metadata().and_then(|metadata| metadata.modified()).map(|time| time.elapsed());
            if matches!(idle, Ok(Ok(idle)) if idle > RETENTION) {
                // Another run that starts now may be deleting it too.
                _ = std::fs::remove_dir_all(run.path());
            }
        }
    }
}

impl Record {
    fn parse(stored: &str) -> io::Result<Self> {
        let (author, json) = stored.split_once('\n').unwrap_or((stored, ""));
        let author: Author = serde_json::from_str(author)?;
        let mut text = String::new();
        match serde_json::from_str(json) {
            Ok(value) => add_leaves(&value, "", &mut text),
            // It was cut short. Detectors read the escapes that remain.
            Err(_) => text = json.replace("\\n", "\n"),
        }
        Ok(Self { author, text, follows_a_document: false })
    }

    /// A page can be downloaded or copied into the project, and must gain no trust by being read from there.
    pub fn trusted_as(&self) -> Origin {
        if self.is_from(Origin::Tool) && self.follows_a_document {
            Origin::Document
        } else {
            self.author.origin
        }
    }

    pub fn is_from(&self, origin: Origin) -> bool {
        self.author.origin == origin
    }
}

/// Each string and number on a line. A key is kept where it is a text itself, such as a question.
fn add_leaves(value: &Value, key: &str, text: &mut String) {
    match value {
        Value::String(_) if key == "base64" => {}
        Value::String(string) => text.extend([string, "\n"]),
        Value::Number(number) => *text += &format!("{key}: {number}\n"),
        Value::Array(items) => items.iter().for_each(|item| add_leaves(item, key, text)),
        Value::Object(fields) => {
            for (key, field) in fields {
                if key.contains(' ') {
                    text.extend([key, " "]);
                }
                add_leaves(field, key, text);
            }
        }
        Value::Bool(_) | Value::Null => {}
    }
}
