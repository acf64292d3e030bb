//! Lists the files to scan.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use crate::error::Error;
use crate::git;
use crate::imports::with_imports;
use crate::locations::{agents_folders_in, is_markdown, is_memory_file};
use crate::project::{Project, resolved};

/// These hold other people's packages or git's own data, also where no `.gitignore` says so.
const SKIPPED_FOLDERS: [&str; 3] = [".git", "node_modules", "site-packages"];
/// Agents keep files directly in these too, which git often ignores.
const HOMES_OF_AGENTS: [&str; 4] = [".claude", ".codex", ".gemini", ".github"];

/// Which files count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// Memory files alone, also among the files that are named.
    MemoryFiles,
    /// Those, and any file that is named.
    AndNamedFiles,
    /// Those, and all Markdown.
    AndAllMarkdown,
}

/// A file that an agent loads.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MemoryFile {
    /// Where it is.
    pub path: PathBuf,
    /// If it is loaded only by an import, the files that lead to it, with its own importer last.
    pub importers: Vec<PathBuf>,
}

impl MemoryFile {
    /// A file that is loaded for its own sake.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), importers: Vec::new() }
    }

    /// Whether it is more than a word after an `@` that names no file.
    pub fn is_there(&self) -> bool {
        self.importers.is_empty() || self.path.is_file()
    }
}

/// What a search found.
#[derive(Debug, Default)]
pub struct Found {
    /// Each file once, however many links lead to it.
    pub files: Vec<MemoryFile>,
    /// What could not be searched.
    pub errors: Vec<Error>,
}

/// The wanted files at and below these paths, and those that they import.
///
/// A folder that git ignores is skipped, unless it is an agent's. A memory file is found though git ignores it.
pub fn find(paths: &[PathBuf], wanted: Wanted, project: &Project) -> Found {
    let mut search = Search::new(wanted);
    let mut doubtful = BTreeSet::new();
    for path in paths {
        match path.metadata() {
            Err(cause) => search.errors.push(Error::file(path)(cause)),
            Ok(metadata) if metadata.is_dir() => search.walk(path),
            Ok(_) if wanted == Wanted::MemoryFiles && !search.wants(path) => {
                _ = doubtful.insert(resolved(path))
            }
            Ok(_) => _ = search.paths.insert(path.clone()),
        }
    }
    let mut found = search.finish(project);
    for file in &found.files {
        doubtful.remove(&resolved(&file.path));
    }
    // Only the rest of the project shows whether such a file is linked or imported.
    if !doubtful.is_empty() {
        let all = find(&[project.root().to_owned()], Wanted::MemoryFiles, project).files;
        found.files.extend(all.into_iter().filter(|file| doubtful.contains(&resolved(&file.path))));
    }
    found.files.retain(MemoryFile::is_there);
    found
}

/// The memory files in these very folders and in their agents' folders, and those that they import.
///
/// An imported file need not [be there](MemoryFile::is_there) yet.
pub fn find_directly_in<'a>(folders: impl IntoIterator<Item = &'a Path>, project: &Project) -> Found {
    let mut search = Search::new(Wanted::MemoryFiles);
    for folder in folders {
        search.visit(folder);
    }
    search.finish(project)
}

struct Search {
    wanted: Wanted,
    paths: BTreeSet<PathBuf>,
    errors: Vec<Error>,
}

impl Search {
    fn new(wanted: Wanted) -> Self {
        Self { wanted, paths: BTreeSet::new(), errors: Vec::new() }
    }

    fn finish(self, project: &Project) -> Found {
        let mut seen = BTreeSet::new();
        let distinct = self.paths.into_iter().filter(|path| seen.insert(resolved(path)));
        let files = with_imports(distinct.map(MemoryFile::at).collect(), project.root());
        Found { files, errors: self.errors }
    }

    fn walk(&mut self, root: &Path) {
        // A commit can add a file and have its folder ignored, and every clone still gets the file.
        for name in git::tracked_files(root) {
            self.consider(&root.join(name));
        }
        // A `.ignore` file is a search tool's setting, and hides nothing from an agent.
        for entry in walker(root).hidden(false).ignore(false).build() {
            match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_dir()) => self.visit(entry.path()),
                Ok(_) => {}
                Err(error) => self.note(error),
            }
        }
    }

    fn visit(&mut self, folder: &Path) {
        self.consider_files_in(folder);
        for home in HOMES_OF_AGENTS {
            self.consider_files_in(&folder.join(home));
        }
        for agents_folder in agents_folders_in(folder) {
            // Skills are often links to a shared folder.
            for entry in walker(&agents_folder).standard_filters(false).follow_links(true).build() {
                match entry {
                    Ok(entry) => self.consider(entry.path()),
                    Err(error) => self.note(error),
                }
            }
        }
    }

    /// A folder that cannot be listed is reported by the walk.
    fn consider_files_in(&mut self, folder: &Path) {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            self.consider(&entry.path());
        }
    }

    fn consider(&mut self, path: &Path) {
        if self.wants(path) && path.is_file() {
            self.paths.insert(path.strip_prefix(".").unwrap_or(path).to_owned());
        }
    }

    fn wants(&self, path: &Path) -> bool {
        (self.wanted == Wanted::AndAllMarkdown && is_markdown(path))
            || std::path::absolute(path).is_ok_and(|absolute| is_memory_file(&absolute))
    }

    /// A link that leads nowhere or in a circle hides no text.
    fn note(&mut self, error: ignore::Error) {
        if error.io_error().is_some_and(|cause| cause.kind() != std::io::ErrorKind::NotFound) {
            self.errors.push(error.into());
        }
    }
}

fn walker(root: &Path) -> WalkBuilder {
    let mut builder = WalkBuilder::new(root);
    builder.filter_entry(|entry| !SKIPPED_FOLDERS.iter().any(|&name| entry.file_name() == name));
    builder
}
