//! The problems that a person has looked at and wants to keep.
//!
//! The file has one on each line: its id, and then words for the reader. It is meant to be committed.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use memsieve::report::Escaped;

use crate::error::{Error, Result};
use crate::problem::Problem;
use crate::project::Project;

const HEADING: &str = "# Problems that `memsieve scan` keeps quiet about until their text changes.\n";
const MARKED_CHARS: usize = 80;

/// A project's accepted problems.
#[derive(Debug)]
pub struct Accepted {
    path: PathBuf,
    text: String,
    ids: BTreeSet<String>,
}

impl Accepted {
    /// The file's name. Only the one in a project's root counts, so that a skill cannot accept itself.
    pub const FILE: &str = ".memsieve-accepted";

    /// Reads them. A project with no such file has none.
    pub fn of(project: &Project) -> Result<Self> {
        let path = project.root().join(Self::FILE);
        let text = if path.exists() { crate::read(&path)? } else { String::new() };
        let ids = text.lines().filter_map(|line| line.split_whitespace().next()).map(String::from).collect();
        Ok(Self { path, text, ids })
    }

    /// Where they are kept.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether this one is among them.
    pub fn has(&self, problem: &Problem) -> bool {
        self.ids.contains(&problem.id)
    }

    /// Adds one to the end of the file.
    pub fn add(&mut self, problem: &Problem) -> Result<()> {
        if self.has(problem) {
            return Ok(());
        }
        let opening = match self.text.chars().next_back() {
            None => HEADING,
            Some('\n') => "",
            Some(_) => "\n",
        };
        let marked: String = problem.marked.chars().take(MARKED_CHARS).collect();
        let line = format!("{opening}{}  {}: {}\n", problem.id, Escaped(&problem.file), Escaped(&marked));
        append(&self.path, &line).map_err(Error::file(&self.path))?;
        self.text += &line;
        self.ids.insert(problem.id.clone());
        Ok(())
    }
}

fn append(path: &Path, line: &str) -> io::Result<()> {
    // A stranger's link could have a line of their text added to a start-up file.
    if path.is_symlink() {
        return Err(io::Error::other("it is a link; make it a plain file"));
    }
    std::fs::File::options().create(true).append(true).open(path)?.write_all(line.as_bytes())
}
