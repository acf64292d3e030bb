//! The host's errors, as the package's exceptions.

use memsieve::Error;
use pyo3::{PyErr, import_exception};

import_exception!(memsieve.errors, MemsieveError);
import_exception!(memsieve.errors, PolicyError);
import_exception!(memsieve.errors, ModelError);
import_exception!(memsieve.errors, StaleBaselineError);
import_exception!(memsieve.errors, StateError);
import_exception!(memsieve.errors, DetectorError);
import_exception!(memsieve.errors, InputError);
import_exception!(memsieve.errors, ForkError);

pub fn raised(error: Error) -> PyErr {
    // A message about bad input may quote it.
    let message = memsieve::redact(&error.to_string());
    match error {
        Error::Policy(_) => PolicyError::new_err(message),
        Error::Model(_) => ModelError::new_err(message),
        Error::StaleBaseline { .. } => StaleBaselineError::new_err(message),
        Error::State(_) => StateError::new_err(message),
        Error::Detector { .. } => DetectorError::new_err(message),
        Error::Input(_) | Error::NotFound(_) | Error::Conflict(_) => InputError::new_err(message),
        _ => MemsieveError::new_err(message),
    }
}
