//! The files that the agent of one run loads as memory.

use std::collections::BTreeSet;
use std::iter::once_with;
use std::path::{Path, PathBuf};

use memsieve_scan::{
    Found, MemoryFile, Project, Wanted, agents_folders_in, find, find_directly_in, is_memory_file, is_prose,
    with_imports,
};

use crate::protocol::{Event, Launch};

const FOLDERS_AT_HOME: [&str; 5] = ["agent-memory", "agents", "commands", "rules", "skills"];

/// Claude Code's own folder.
pub(crate) fn agents_home() -> Option<PathBuf> {
    let chosen = std::env::var_os("CLAUDE_CONFIG_DIR").filter(|folder| !folder.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(dirs::home_dir()?.join(".claude")))
}

#[derive(Clone)]
pub(crate) struct Places {
    /// The project in which the run began.
    pub project: Project,
    pub cwd: PathBuf,
    home: Option<PathBuf>,
    transcript: Option<PathBuf>,
}

impl Places {
    pub fn of(event: &Event, launch: &Launch) -> Self {
        // The agent may have gone into a stranger's folder since then.
        let project = Project::around(launch.folder.as_ref().unwrap_or(&event.cwd));
        let home = agents_home().map(|home| project.resolve(&home));
        Self { project, cwd: event.cwd.clone(), home, transcript: event.transcript_path.clone() }
    }

    /// Whether a path with no links in it is in the agent's own folder.
    pub fn is_at_home(&self, path: &Path) -> bool {
        self.home.as_ref().is_some_and(|home| path.starts_with(home))
    }

    /// Whether the file at this absolute path is memory, by its name, through a link or by an import.
    ///
    /// Imported code and data change with everyday work, so only a start looks at those.
    pub fn is_memory(&self, path: &Path) -> bool {
        let real = self.project.resolve(path);
        if is_memory_file(path) || is_memory_file(&real) {
            return true;
        }
        if !is_prose(&real) {
            return false;
        }
        let above: BTreeSet<&Path> = self.folders_above().chain(real.ancestors().skip(1)).collect();
        let mut folders =
            above.iter().flat_map(|folder| agents_folders_in(folder)).chain(self.folders_at_home());
        if folders.any(|folder| real.starts_with(self.project.resolve(&folder))) {
            return true;
        }
        let mut loaded = find_directly_in(above, &self.project).files;
        loaded
            .extend(with_imports(Vec::from_iter(self.users_file().map(MemoryFile::at)), self.project.root()));
        loaded.iter().any(|file| self.project.resolve(&file.path) == real)
    }

    /// All memory files, starting with those that every run loads.
    pub fn memory_files(&self) -> impl Iterator<Item = Found> {
        let above = move || find_directly_in(self.folders_above(), &self.project);
        let at_home = move || {
            let mut paths = Vec::from_iter(self.users_file().into_iter().chain(self.folders_at_home()));
            paths.retain(|path| path.exists());
            find(&paths, Wanted::AndAllMarkdown, &self.project)
        };
        let below = move || {
            let root = [self.project.root().to_owned()];
            if self.project.is_work_tree() {
                find(&root, Wanted::MemoryFiles, &self.project)
            } else {
                Found::default()
            }
        };
        once_with(above).chain(once_with(at_home)).chain(once_with(below))
    }

    fn folders_above(&self) -> impl Iterator<Item = &Path> {
        self.cwd.ancestors().chain(self.project.root().ancestors())
    }

    fn users_file(&self) -> Option<PathBuf> {
        Some(self.home.as_ref()?.join("CLAUDE.md"))
    }

    /// The user's own rules and skills, and the agent's notes on this project.
    fn folders_at_home(&self) -> Vec<PathBuf> {
        let mut folders =
            Vec::from_iter(self.transcript.as_ref().and_then(|file| Some(file.parent()?.join("memory"))));
        if let Some(home) = &self.home {
            folders.extend(FOLDERS_AT_HOME.map(|name| home.join(name)));
            folders.extend(chosen_folder_for_notes(home));
            let root = self.project.main_work_tree().unwrap_or_else(|| self.project.root().to_owned());
            let name =
                root.to_string_lossy().replace(|character: char| !character.is_ascii_alphanumeric(), "-");
            folders.push(home.join("projects").join(name).join("memory"));
        }
        folders
    }
}

fn chosen_folder_for_notes(home: &Path) -> Option<PathBuf> {
    let text = memsieve_scan::read(&home.join("settings.json")).ok()?;
    let settings: serde_json::Value = serde_json::from_str(&text).ok()?;
    let folder = with_home(Path::new(settings["autoMemoryDirectory"].as_str()?));
    if folder.is_absolute() { Some(folder) } else { None }
}

/// The path with the user's home in place of a leading `~`.
pub(crate) fn with_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(inside), Some(home)) => home.join(inside),
        _ => path.to_owned(),
    }
}
