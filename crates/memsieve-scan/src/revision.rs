//! What a file held at a git revision.

use std::path::{MAIN_SEPARATOR, Path};

use crate::discovery::MemoryFile;
use crate::error::{Error, Result};
use crate::git;
use crate::imports::imported_by;
use crate::locations::{has_name_of_memory, neighbour_that_loads};
use crate::project::{Project, resolved};

/// A commit of a project.
pub struct Revision {
    project: Project,
    commit: String,
}

impl Revision {
    /// Finds the commit that git means by a name such as `main` or `HEAD~2`.
    pub fn named(name: &str, project: &Project) -> Result<Self> {
        let error = |cause: String| Error::Revision { revision: name.to_owned(), cause };
        let arguments =
            ["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")];
        let output = git::run(project.root(), &arguments)
            .map_err(|cause| error(format!("git did not run: {cause}")))?;
        let unknown = || error(format!("git knows no such commit in `{}`", project.root().display()));
        let commit = output.ok_or_else(unknown)?.trim().to_owned();
        Ok(Self { project: project.clone(), commit })
    }

    /// The text that an agent loaded from this file then. It is empty if the file was not there, or was no memory.
    pub fn loaded_text(&self, file: &MemoryFile) -> String {
        let imported = file.importers.iter().skip(1).chain([&file.path]);
        let was_imported = file.importers.iter().zip(imported).all(|(importer, imported)| {
            let text = self.text_of(importer).unwrap_or_default();
            imported_by(importer, &text, self.project.root()).contains(imported)
        });
        let first = file.importers.first().unwrap_or(&file.path);
        let text =
            if was_imported && !self.has_new_neighbour(first) { self.text_of(&file.path) } else { None };
        text.unwrap_or_default()
    }

    fn has_new_neighbour(&self, file: &Path) -> bool {
        let Ok(file) = std::path::absolute(file) else { return true };
        !has_name_of_memory(&file)
            && neighbour_that_loads(&file).is_some_and(|path| self.blob(&path).is_none())
    }

    /// A new link makes old text into memory, so a link counts only if it led to the same place.
    fn text_of(&self, file: &Path) -> Option<String> {
        let stored = self.blob(file)?;
        match file.read_link() {
            Ok(target) if target == Path::new(&stored) => self.blob(&resolved(file)),
            Ok(_) => None,
            Err(_) => Some(stored),
        }
    }

    /// Git follows no link. Whatever it cannot show counts as new, and is scanned.
    fn blob(&self, file: &Path) -> Option<String> {
        let file = std::path::absolute(file).ok()?;
        let name = file.strip_prefix(self.project.root()).ok()?.to_str()?.replace(MAIN_SEPARATOR, "/");
        git::run(self.project.root(), &["cat-file", "blob", &format!("{}:{name}", self.commit)]).ok()?
    }
}
