//! Where in a record its text is looked for.

use crate::record::Fields;
use crate::{BadLine, Record, exports};

/// The fields that hold the text, in a file that has both entries and queries.
#[derive(Debug, Clone)]
pub struct TextFields {
    /// The field for an entry's text.
    pub entry: String,
    /// A query's text is in the first of these that it has.
    pub query: Vec<String>,
}

/// What a file is read for.
#[derive(Debug, Clone)]
pub(crate) enum Wanted {
    /// Records with their text in the first of these fields that they have.
    Fields(Vec<String>),
    /// Entries, which may be in a store's export. With no `text_field`, the names that stores use count too.
    Entries { text_field: Option<String> },
}

impl Wanted {
    pub fn fields(names: &[&str]) -> Self {
        Self::Fields(names.iter().map(|&name| name.to_owned()).collect())
    }

    /// The names for the text that were asked for.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Fields(names) => names.iter().map(String::as_str).collect(),
            Self::Entries { text_field } => vec![text_field.as_deref().unwrap_or("text")],
        }
    }

    /// The names that count in a record that has none of those.
    pub fn other_names(&self) -> &'static [&'static str] {
        match self {
            Self::Entries { text_field: None } => &exports::OTHER_TEXT_FIELDS,
            _ => &[],
        }
    }

    /// The record in one row of a table.
    pub fn row(&self, line: usize, fields: Fields) -> Result<Record, BadLine> {
        let record = Record::of_fields(line, fields);
        match self {
            Self::Fields(names) => record.with_text_in(names),
            Self::Entries { text_field } => exports::row(record, text_field.as_deref()),
        }
    }
}
