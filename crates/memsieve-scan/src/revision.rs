//! What a file held at a git revision.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::discovery::MemoryFile;
use crate::error::{Error, Result};
use crate::imports::imported_by;
use crate::project::Project;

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
        let output =
            git(project.root(), &arguments).map_err(|cause| error(format!("git did not run: {cause}")))?;
        let unknown = || error(format!("git knows no such commit in `{}`", project.root().display()));
        let commit = output.ok_or_else(unknown)?.trim().to_owned();
        Ok(Self { project: project.clone(), commit })
    }

    /// The text that an agent loaded from this file then. It is empty if the file was not there, or not imported.
    pub fn loaded_text(&self, file: &MemoryFile) -> String {
        let imported = file.importers.iter().skip(1).chain([&file.path]);
        let was_imported =
            file.importers.iter().zip(imported).all(|(importer, imported)| {
                imported_by(importer, &self.text_of(importer)).contains(imported)
            });
        if was_imported { self.text_of(&file.path) } else { String::new() }
    }

    /// Whatever git cannot show counts as new, and is scanned.
    fn text_of(&self, file: &Path) -> String {
        // A link that is new makes old text into memory, so the link itself is looked up, and not its target.
        if file.is_symlink() {
            return self.text_behind_link(file).unwrap_or_default();
        }
        self.blob(&self.project.name_of(file)).unwrap_or_default()
    }

    fn text_behind_link(&self, link: &Path) -> Option<String> {
        let folder = self.project.resolve(std::path::absolute(link).ok()?.parent()?);
        let name = folder.strip_prefix(self.project.root()).ok()?.join(link.file_name()?);
        let earlier_target = self.blob(name.to_str()?)?;
        if link.read_link().ok()? != Path::new(&earlier_target) {
            return None;
        }
        self.blob(&self.project.name_of(link))
    }

    fn blob(&self, name: &str) -> Option<String> {
        git(self.project.root(), &["cat-file", "blob", &format!("{}:{name}", self.commit)]).ok()?
    }
}

/// What git printed, or `None` if it failed.
fn git(folder: &Path, arguments: &[&str]) -> std::io::Result<Option<String>> {
    let output = Command::new("git").current_dir(folder).args(arguments).stdin(Stdio::null()).output()?;
    Ok(if output.status.success() { String::from_utf8(output.stdout).ok() } else { None })
}
