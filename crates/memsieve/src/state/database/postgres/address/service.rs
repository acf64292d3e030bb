//! A service: a named set of options in `pg_service.conf`.

use std::path::{Path, PathBuf};

use super::options::Variables;
use super::syntax::Pairs;
use crate::error::{Error, Result};

/// The user's file comes before the system's.
pub(super) fn look_up(name: &str, usual_file: Option<PathBuf>, variables: Variables) -> Result<Pairs> {
    let of_user = variables("PGSERVICEFILE").map(PathBuf::from).or(usual_file);
    let of_system = variables("PGSYSCONFDIR").map(|folder| Path::new(&folder).join("pg_service.conf"));
    for file in of_user.into_iter().chain(of_system.filter(|file| file.exists())) {
        if let Some(options) = section_in(&file, name)? {
            return Ok(options);
        }
    }
    Err(Error::state("the service is not in ~/.pg_service.conf, PGSERVICEFILE or PGSYSCONFDIR"))
}

fn section_in(file: &Path, name: &str) -> Result<Option<Pairs>> {
    let text = std::fs::read_to_string(file)
        .map_err(|error| Error::state(format!("`{}`: {error}", file.display())))?;
    let numbered = (1..).zip(text.lines().map(str::trim));
    let mut lines = numbered.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let heading = format!("[{name}]");
    if !lines.any(|(_, line)| line.starts_with(&heading)) {
        return Ok(None);
    }
    let mut options = Vec::new();
    for (number, line) in lines.take_while(|(_, line)| !line.starts_with('[')) {
        let Some((option, value)) = line.split_once('=') else {
            return Err(Error::state(format!("line {number} of `{}` has no `=`", file.display())));
        };
        options.push((option.to_owned(), value.to_owned()));
    }
    // In this file the first value of an option counts, and in an address the last.
    options.reverse();
    Ok(Some(options))
}
