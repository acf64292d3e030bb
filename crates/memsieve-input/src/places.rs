//! Names records by where they are. A seal covers no id, so a record may move and keep its seal.

use std::path::{Component, Path};

use crate::Records;

/// A path with `/` between its parts and no `./`, so that a file keeps its name when its folder is given instead.
pub fn file_name(path: &Path) -> String {
    let parts: std::path::PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
    parts.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// Gives `file` as the source and `file:line` as the id, to the records that lack those.
///
/// A later record of the same line gets a number too. Equal texts with one id would pass for retries.
pub fn placed(records: Records, file: String) -> Records {
    let mut latest_line = 0;
    let mut count_on_line = 0;
    Box::new(records.map(move |record| {
        let mut record = record?;
        count_on_line = if record.line == latest_line { count_on_line + 1 } else { 1 };
        latest_line = record.line;
        let number = if count_on_line > 1 { format!("#{count_on_line}") } else { String::new() };
        record.fill("id", format!("{file}:{latest_line}{number}"));
        record.fill("source", &file);
        Ok(record)
    }))
}
