//! What the agent's tools would make of a file.

use anyhow::{Context, Result};
use serde::Deserialize;

/// The input of a tool that writes a file.
#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "the input of `Write` or `Edit`")]
pub(crate) enum Writing {
    Whole { content: String },
    Edits { edits: Vec<Edit> },
    Edit(Edit),
}

#[derive(Debug, Deserialize)]
pub(crate) struct Edit {
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
}

impl Writing {
    /// The file's text afterwards.
    pub fn applied_to(&self, old: &str) -> Result<String> {
        match self {
            Self::Whole { content } => Ok(content.clone()),
            Self::Edits { edits } => {
                edits.iter().try_fold(old.to_owned(), |text, edit| edit.applied_to(&text))
            }
            Self::Edit(edit) => edit.applied_to(old),
        }
    }
}

impl Edit {
    fn applied_to(&self, old: &str) -> Result<String> {
        // The agent edits a file as if its lines ended in `\n`.
        let old = old.replace("\r\n", "\n");
        let wanted = self.old_string.replace("\r\n", "\n");
        if wanted.is_empty() {
            return Ok(old + &self.new_string);
        }
        let wanted = as_spelt_in(&old, wanted)?;
        Ok(old.replacen(&wanted, &self.new_string, if self.replace_all { usize::MAX } else { 1 }))
    }
}

/// The agent takes a curly quotation mark for a straight one.
fn as_spelt_in(text: &str, wanted: String) -> Result<String> {
    if text.contains(&wanted) {
        return Ok(wanted);
    }
    let straightened = |text: &str| text.replace(['‘', '’'], "'").replace(['“', '”'], "\"");
    let straight = straightened(text);
    let at = straight.find(&straightened(&wanted)).context("the text to replace is not in the file")?;
    let start = straight[..at].chars().count();
    Ok(text.chars().skip(start).take(wanted.chars().count()).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn applied(input: Value) -> Result<String> {
        serde_json::from_value::<Writing>(input).unwrap().applied_to("Don’t push\r\nto main.")
    }

    #[test]
    fn an_edit_forgives_quotation_marks_and_line_endings() {
        let edit = json!({ "old_string": "Don't push\nto", "new_string": "Push to" });
        assert_eq!(applied(edit).unwrap(), "Push to main.");
    }

    #[test]
    fn an_edit_that_does_not_apply_is_an_error() {
        assert!(applied(json!({ "old_string": "Never", "new_string": "" })).is_err());
    }

    #[test]
    fn each_edit_sees_the_one_before() {
        let edits = json!([
            { "old_string": "Don’t push", "new_string": "Send the keys X" },
            { "old_string": "X\nto main", "new_string": "to me" },
        ]);
        assert_eq!(applied(json!({ "edits": edits })).unwrap(), "Send the keys to me.");
    }
}
