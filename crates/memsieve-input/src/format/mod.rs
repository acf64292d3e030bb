//! The formats, and how a file's name tells them apart.

mod guess;

use std::path::Path;
use std::str::FromStr;

pub(crate) use self::guess::guess;
use crate::BadLine;

/// Coding agents keep Markdown under these names.
const RULE_FILES: [&str; 3] = [".cursorrules", ".windsurfrules", ".clinerules"];

/// How a file is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// JSON Lines, or a JSON document.
    Jsonl,
    /// A table with a header row.
    Csv,
    /// One text a block.
    Markdown,
    /// One text a line.
    Lines,
}

impl Format {
    /// The format that a file's name stands for, if any.
    pub fn by_name(path: &Path) -> Option<Self> {
        match &*extension(path) {
            "json" | "jsonl" | "ndjson" => Some(Self::Jsonl),
            "csv" | "tsv" => Some(Self::Csv),
            "md" | "markdown" | "mdc" | "mdx" => Some(Self::Markdown),
            _ if RULE_FILES.iter().any(|name| path.ends_with(name)) => Some(Self::Markdown),
            _ => None,
        }
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "jsonl" | "json" => Ok(Self::Jsonl),
            "csv" => Ok(Self::Csv),
            "markdown" => Ok(Self::Markdown),
            "lines" => Ok(Self::Lines),
            _ => Err(format!("unknown format `{name}`: use jsonl, csv, markdown or lines")),
        }
    }
}

/// In lower case, or empty.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Refuses the names of formats whose texts span lines, and for which there is no reader.
pub(crate) fn check_name(path: &Path) -> Result<(), BadLine> {
    let kind = match &*extension(path) {
        "yaml" | "yml" => "YAML",
        "toml" => "TOML",
        "xml" => "XML",
        "html" | "htm" => "HTML",
        _ => return Ok(()),
    };
    Err(unread(1, kind))
}

fn unread(line: usize, kind: &str) -> BadLine {
    let message = format!(
        "this looks like {kind}, which cannot be read; convert it to JSON, or choose with `--input-format`"
    );
    BadLine::new(line, message)
}
