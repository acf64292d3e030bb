//! The paths that environment variables choose.

use std::env;
use std::path::PathBuf;

use crate::{Error, Result};

/// Where memsieve keeps what it can fetch or build again: `MEMSIEVE_CACHE`, or the user's cache.
pub fn cache_folder() -> Result<PathBuf> {
    let folder = path_from_env("MEMSIEVE_CACHE").or_else(|| Some(dirs::cache_dir()?.join("memsieve")));
    let folder =
        folder.ok_or_else(|| Error::Runtime("there is no home folder; set MEMSIEVE_CACHE".into()))?;
    std::path::absolute(&folder).map_err(Error::file(&folder))
}

pub(crate) fn path_from_env(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
