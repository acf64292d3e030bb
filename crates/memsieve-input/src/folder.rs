//! Lists the files of a folder that may hold entries, and accounts for all else in it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, FileType};
use std::io;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use memsieve::report::Escaped;

use crate::{Error, Format, Result, format, places};

/// A summary names this many paths for each reason.
const NAMED_PATHS: usize = 10;

/// Something in a folder that was not read.
#[derive(Debug, Clone, PartialEq)]
pub struct Skipped {
    /// A file, or a folder with all that is in it.
    pub path: PathBuf,
    /// Why it was not read.
    pub reason: SkipReason,
}

/// Why something in a folder was not read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum SkipReason {
    /// It is `.git`, or a folder that git ignores.
    IgnoredFolder,
    /// It is a link, which may lead out of the folder, or a pipe or device.
    NoPlainFile,
    /// Its name is not that of a format.
    UnknownName,
    /// It is one JSON object, which is no entry and no export.
    UnknownJson,
}

impl Skipped {
    /// One line for each reason, with the first of its paths. It is safe to print.
    pub fn summary(all: &[Self]) -> Vec<String> {
        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        for skipped in all {
            by_reason
                .entry(skipped.reason)
                .or_default()
                .push(Escaped(&places::file_name(&skipped.path)).to_string());
        }
        by_reason.into_iter().map(|(reason, names)| reason.line(&names)).collect()
    }
}

impl SkipReason {
    fn line(self, names: &[String]) -> String {
        let why = match self {
            Self::IgnoredFolder => "folders that git ignores",
            Self::NoPlainFile => "links and special files",
            Self::UnknownName => "files not named as Markdown, text, CSV or JSON",
            Self::UnknownJson => "JSON with no text, and of no known export",
        };
        let (named, others) = names.split_at(names.len().min(NAMED_PATHS));
        let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        format!("skipped {why}: `{}`{more}", named.join("`, `"))
    }
}

#[derive(Default)]
pub struct Listing {
    /// Sorted by path.
    pub files: Vec<PathBuf>,
    pub skipped: Vec<Skipped>,
}

/// A file that git ignores is listed, since personal memory such as `CLAUDE.local.md` is meant to be ignored.
pub fn list(root: &Path) -> Result<Listing> {
    let folders = folders_in(root)?;
    let mut listing = Listing::default();
    for folder in &folders {
        for (path, kind) in children(folder).map_err(|cause| Error::unreadable(folder, cause))? {
            if folders.contains(&path) {
                continue;
            }
            match reason_to_skip(&path, kind) {
                Some(reason) => listing.skipped.push(Skipped { path, reason }),
                None => listing.files.push(path),
            }
        }
    }
    listing.files.sort();
    Ok(listing)
}

/// The root, and the folders below it that git does not ignore. Hidden ones count.
fn folders_in(root: &Path) -> Result<BTreeSet<PathBuf>> {
    let mut walk = WalkBuilder::new(root);
    // A user's global rules often ignore the folders of agents, and would make results differ between machines.
    walk.hidden(false).ignore(false).git_global(false);
    walk.filter_entry(|entry| {
        entry.file_type().is_some_and(|kind| kind.is_dir()) && entry.file_name() != ".git"
    });
    let mut folders = BTreeSet::new();
    for entry in walk.build() {
        match entry {
            Ok(entry) => _ = folders.insert(entry.into_path()),
            Err(error) if error.is_io() => return Err(Error::unreadable(root, io::Error::other(error))),
            // A rule that cannot be parsed ignores nothing.
            Err(_) => {}
        }
    }
    Ok(folders)
}

fn children(folder: &Path) -> io::Result<Vec<(PathBuf, FileType)>> {
    let describe = |child: fs::DirEntry| Ok((child.path(), child.file_type()?));
    fs::read_dir(folder)?.map(|child| describe(child?)).collect()
}

fn reason_to_skip(path: &Path, kind: FileType) -> Option<SkipReason> {
    if kind.is_dir() {
        Some(SkipReason::IgnoredFolder)
    } else if !kind.is_file() {
        Some(SkipReason::NoPlainFile)
    } else if Format::by_name(path).is_none() && format::extension(path) != "txt" {
        Some(SkipReason::UnknownName)
    } else {
        None
    }
}
