//! The input formats.

use std::path::PathBuf;

use memsieve_input::{Inputs, Skipped};
use pyo3::prelude::*;

use crate::calls::pack;
use crate::errors::{InputError, raised};

/// The entries, with a line for each kind of file that was skipped. It does not use the host, so a fork may call it.
#[pyfunction]
pub fn read_entries(
    py: Python<'_>,
    path: PathBuf,
    format: Option<&str>,
    text_field: Option<&str>,
) -> PyResult<Vec<u8>> {
    let format = format.map(str::parse).transpose().map_err(InputError::new_err)?;
    let read = py.detach(|| Inputs::open(&path, format, text_field)?.into_entries());
    let (entries, skipped) = read.map_err(|error| InputError::new_err(error.to_string()))?;
    pack(Ok((entries, Skipped::summary(&skipped)))).map_err(raised)
}
