//! The files that the agent of one run loads as memory.

use std::path::{Path, PathBuf};

use memsieve_scan::{
    Found, MemoryFile, Project, Wanted, find, find_directly_in, is_memory_file, with_imports,
};

use crate::protocol::Event;

/// The agent loads these from each folder above a file that it works on.
const LOADED_FROM_A_FOLDER: [&str; 4] = ["CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "AGENTS.md"];
const LOADED_FROM_ITS_HOME: [&str; 5] = ["CLAUDE.md", "agents", "commands", "rules", "skills"];

/// Claude Code's own folder.
pub(crate) fn agents_home() -> Option<PathBuf> {
    let chosen = std::env::var_os("CLAUDE_CONFIG_DIR").filter(|folder| !folder.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(dirs::home_dir()?.join(".claude")))
}

#[derive(Clone)]
pub(crate) struct Places {
    pub project: Project,
    pub cwd: PathBuf,
    home: Option<PathBuf>,
    transcript: Option<PathBuf>,
}

impl Places {
    pub fn of(event: &Event) -> Self {
        let project = Project::around(&event.cwd);
        let home = agents_home().map(|home| project.resolve(&home));
        Self { project, cwd: event.cwd.clone(), home, transcript: event.transcript_path.clone() }
    }

    /// Whether the file at this absolute path is memory, by its name, through a link or by an import.
    pub fn is_memory(&self, path: &Path) -> bool {
        let real = self.project.resolve(path);
        let in_home = self.home.as_ref().and_then(|home| real.strip_prefix(home).ok());
        is_memory_file(path)
            || is_memory_file(&real)
            || in_home.is_some_and(|inside| is_memory_file(&Path::new("/.claude").join(inside)))
            || self.loaded_near(&real).iter().any(|file| self.project.resolve(&file.path) == real)
    }

    fn loaded_near(&self, path: &Path) -> Vec<MemoryFile> {
        let folders = self.cwd.ancestors().chain(path.ancestors().skip(1)).chain(self.home.as_deref());
        let files = folders.flat_map(|folder| LOADED_FROM_A_FOLDER.map(|name| folder.join(name)));
        with_imports(
            files.filter(|file| file.is_symlink() || file.is_file()).map(MemoryFile::at).collect(),
            self.project.root(),
        )
    }

    /// All memory files, starting with those that every run loads.
    pub fn memory_files(&self) -> impl Iterator<Item = Found> {
        let above = move || find_directly_in(self.cwd.ancestors(), &self.project);
        let at_home = move || find(&self.paths_at_home(), Wanted::AndAllMarkdown, &self.project);
        let below = move || find(&[self.project.root().to_owned()], Wanted::MemoryFiles, &self.project);
        let below = std::iter::once_with(below).take(usize::from(self.project.is_work_tree()));
        std::iter::once_with(above).chain(std::iter::once_with(at_home)).chain(below)
    }

    fn paths_at_home(&self) -> Vec<PathBuf> {
        let mut paths = Vec::from_iter(self.transcript.as_ref().map(|file| file.with_file_name("memory")));
        if let Some(home) = &self.home {
            paths.extend(LOADED_FROM_ITS_HOME.map(|name| home.join(name)));
            let root = self.project.root().to_string_lossy();
            let name = root.replace(|character: char| !character.is_ascii_alphanumeric(), "-");
            paths.push(home.join("projects").join(name).join("memory"));
        }
        paths.retain(|path| path.exists());
        paths
    }
}
