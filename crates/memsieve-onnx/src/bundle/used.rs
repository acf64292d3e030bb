//! The files that this process has loaded models from.
//!
//! A bundle is made from this record and not from a list of what each kind of model needs, so it
//! cannot fall out of step with the code that loads them.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use super::FileName;
use crate::model::ModelFile;

#[derive(Clone)]
pub(super) struct Used {
    /// `None` means that the model has no such file.
    pub model_files: BTreeMap<FileName, Option<ModelFile>>,
    /// Each file of memsieve's own cache, by its location there, with the first model that used it.
    pub cached_files: BTreeMap<String, String>,
}

static USED: Mutex<Used> = Mutex::new(Used { model_files: BTreeMap::new(), cached_files: BTreeMap::new() });

pub(super) fn so_far() -> Used {
    USED.lock().clone()
}

pub(crate) fn note_model_file(name: FileName, file: Option<ModelFile>) {
    USED.lock().model_files.insert(name, file);
}

pub(crate) fn note_cached_files(owner: &str, locations: impl IntoIterator<Item = String>) {
    let mut used = USED.lock();
    for location in locations {
        used.cached_files.entry(location).or_insert_with(|| owner.to_owned());
    }
}
