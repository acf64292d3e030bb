//! The files that `eval` and `audit` write. Each is checked before the long work starts, and none replaces a user's own.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub const JSON_OPENING: &str = r#"{"memsieve_eval":"#;

/// Accepts a new or empty file, or an earlier report, which begins with `opening`.
pub fn check_replaceable(path: &Path, opening: &str) -> Result<()> {
    check_place(path)?;
    let mut start = Vec::new();
    if path.is_file() {
        let read = File::open(path).and_then(|file| file.take(opening.len() as u64).read_to_end(&mut start));
        read.with_context(|| format!("cannot read `{}`", path.display()))?;
    }
    ensure!(
        start.is_empty() || start == opening.as_bytes(),
        "`{}` exists and is no earlier report; choose another name",
        path.display()
    );
    Ok(())
}

/// For a policy, since even an earlier proposal may be in use, or extended by the one measured.
pub fn check_new(path: &Path) -> Result<()> {
    check_place(path)?;
    ensure!(!path.exists(), "`{}` exists; choose another name", path.display());
    Ok(())
}

pub fn check_empty_folder(folder: &Path) -> Result<()> {
    let is_free = !folder.exists() || fs::read_dir(folder).is_ok_and(|mut inside| inside.next().is_none());
    ensure!(is_free, "`{}` exists and is no empty folder; choose another name", folder.display());
    Ok(())
}

pub fn check_distinct<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let mut seen = std::collections::BTreeSet::new();
    for path in paths {
        ensure!(seen.insert(std::path::absolute(path)?), "`{}` is given for two outputs", path.display());
    }
    Ok(())
}

fn check_place(path: &Path) -> Result<()> {
    ensure!(!path.is_dir(), "`{}` is a folder; give a file", path.display());
    ensure!(folder_of(path).is_dir(), "there is no folder `{}` to write to", folder_of(path).display());
    Ok(())
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn write(path: &Path, content: &str) -> Result<()> {
    fs::write(path, content).with_context(|| format!("cannot write `{}`", path.display()))
}
