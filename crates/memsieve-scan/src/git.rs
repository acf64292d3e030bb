//! Asks the `git` command.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

/// What git printed, or `None` if it failed.
pub(crate) fn run(folder: &Path, arguments: &[&str]) -> io::Result<Option<String>> {
    let mut git = Command::new("git");
    // A stranger's folder may bring a configuration that names a program to run.
    git.args(["-c", "core.fsmonitor=false"]).args(arguments);
    let output = git.current_dir(folder).stdin(Stdio::null()).output()?;
    Ok(output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned()))
}

/// The paths, from this folder, of the files below it that git tracks. There are none outside a work tree.
pub(crate) fn tracked_files(folder: &Path) -> Vec<String> {
    let listing = run(folder, &["ls-files", "-z"]).ok().flatten().unwrap_or_default();
    listing.split_terminator('\0').map(String::from).collect()
}
