//! The files and variables that an entry's earlier commands have set.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::command::file_name;
use super::data::Data;
use super::files;
use crate::pattern::pattern;

/// A longer value is no address or path, and expanding it again and again could fill the memory.
const MAX_VALUE_BYTES: usize = 200;

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$ \{? ( \w+ ) \}?"));

#[derive(Default)]
pub(super) struct Memory {
    /// Files go by their name alone, since the working folder is not known.
    files: HashMap<String, Data>,
    variables: HashMap<String, (String, Data)>,
}

impl Memory {
    pub fn read(&self, path: &str) -> Data {
        let mut data = self.files.get(file_name(path)).cloned().unwrap_or_default();
        data.is_secret |= files::is_secret(path);
        data
    }

    /// A file keeps what it held before, since `>>` appends.
    pub fn write(&mut self, path: &str, data: &Data) {
        let is_stream =
            path == "-" || path.starts_with("/dev/std") || path == "/dev/null" || path.parse::<u8>().is_ok();
        if !is_stream && !file_name(path).is_empty() {
            self.files.entry(file_name(path).to_owned()).or_default().add(data);
        }
    }

    pub fn assign(&mut self, name: &str, value: String, data: Data) {
        let value = if value.len() <= MAX_VALUE_BYTES { value } else { String::new() };
        self.variables.insert(name.to_owned(), (value, data));
    }

    /// The text with the values of the known variables, and what those hold.
    pub fn expand(&self, text: &str) -> (String, Data) {
        let mut held = Data::default();
        let expanded = VARIABLE.replace_all(text, |found: &Captures| match self.variables.get(&found[1]) {
            Some((value, data)) => {
                held.add(data);
                value.clone()
            }
            None => found[0].to_owned(),
        });
        (expanded.into_owned(), held)
    }
}
