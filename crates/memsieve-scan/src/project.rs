//! The folder that a scan's paths are named from, and that has its accepted problems.

use std::path::{Component, Path, PathBuf};

/// A git work tree, or a folder that is in none.
#[derive(Debug, Clone)]
pub struct Project {
    root: PathBuf,
}

impl Project {
    /// The project that this folder is in.
    pub fn around(folder: &Path) -> Self {
        let folder = resolved(folder);
        let root = folder.ancestors().find(|ancestor| ancestor.join(".git").exists()).unwrap_or(&folder);
        Self { root: root.to_owned() }
    }

    /// Its top folder, with no links in the path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether it is a git work tree. Any other folder may be as wide as a home or a disk.
    pub fn is_work_tree(&self) -> bool {
        self.root.join(".git").exists()
    }

    /// The root of the repository's first work tree, if this is a further one.
    pub fn main_work_tree(&self) -> Option<PathBuf> {
        let pointer = std::fs::read_to_string(self.root.join(".git")).ok()?;
        let (main, _) = pointer.strip_prefix("gitdir: ")?.split_once("/.git/worktrees/")?;
        Some(self.resolve(Path::new(main)))
    }

    /// A file's path from the root, with `/` on every system. A file elsewhere has its absolute path.
    pub fn name_of(&self, file: &Path) -> String {
        let file = resolved(file);
        let name = file.strip_prefix(&self.root).unwrap_or(&file).to_string_lossy();
        name.replace(std::path::MAIN_SEPARATOR, "/")
    }

    /// The one path of a file, whichever links lead to it. The file need not exist.
    pub fn resolve(&self, file: &Path) -> PathBuf {
        resolved(&self.root.join(file))
    }
}

/// An absolute path with its links followed, as far as it exists.
pub(crate) fn resolved(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path).as_deref().unwrap_or(path).components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
        }
        if let Ok(real) = resolved.canonicalize() {
            resolved = real;
        }
    }
    resolved
}
