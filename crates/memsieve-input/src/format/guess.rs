//! Tells a format from the first lines. Plain lines are the last guess, since any text passes for those.

use super::{Format, unread};
use crate::lines::Line;
use crate::wanted::Wanted;
use crate::{BadLine, json, table};

/// How the formats that have no reader begin, in lower case.
const FOREIGN_OPENINGS: [(&str, &str); 9] = [
    ("%yaml", "YAML"),
    ("<?xml", "XML"),
    ("<!doctype html", "HTML"),
    ("<html", "HTML"),
    ("%pdf-", "PDF"),
    ("{\\rtf", "RTF"),
    ("{'", "a value that Python printed"),
    ("[{'", "a value that Python printed"),
    ("[document(", "a value that Python printed"),
];

/// Takes the first lines that are not blank.
pub fn guess(opening: &[Line], wanted: &Wanted) -> Result<Format, BadLine> {
    let Some(first) = opening.first() else { return Ok(Format::Lines) };
    let texts: Vec<&str> = opening.iter().map(|line| line.text.trim_end()).collect();
    if json::is_record(&first.text) || json::opens_document(&first.text) {
        return Ok(Format::Jsonl);
    }
    if table::is_sure_header(&first.text, wanted) || table::opens_table(&texts) {
        return Ok(Format::Csv);
    }
    if let Some(kind) = foreign_kind(&texts) {
        return Err(unread(first.number, kind));
    }
    // Markdown may quote any other format in a fence.
    if has_front_matter(&texts) || texts.iter().any(|line| line.starts_with("```")) {
        return Ok(Format::Markdown);
    }
    if texts.iter().any(|line| json::is_record(line)) {
        return Ok(Format::Jsonl);
    }
    check_no_later_start(opening, wanted)?;
    Ok(if is_markdown(&texts) { Format::Markdown } else { Format::Lines })
}

/// The lines above a header or a JSON document may be titles or entries, and only the user knows which.
fn check_no_later_start(opening: &[Line], wanted: &Wanted) -> Result<(), BadLine> {
    for (line, next) in opening.iter().zip(&opening[1..]) {
        let kind = if line.text.trim() == "{" && next.text.trim_start().starts_with('"') {
            "JSON"
        } else if table::is_sure_header(&line.text, wanted) {
            "the header of a table"
        } else {
            continue;
        };
        let message =
            format!("this is {kind}, but the lines before it are not; choose with `--input-format`");
        return Err(BadLine::new(line.number, message));
    }
    Ok(())
}

fn foreign_kind(lines: &[&str]) -> Option<&'static str> {
    let first = lines.first()?.trim_start();
    let begins_with =
        |opening: &str| first.get(..opening.len()).is_some_and(|start| start.eq_ignore_ascii_case(opening));
    if let Some((_, kind)) = FOREIGN_OPENINGS.iter().find(|(opening, _)| begins_with(opening)) {
        return Some(kind);
    }
    if is_yaml(lines) && !has_front_matter(lines) { Some("YAML") } else { None }
}

/// A flat list of `key: value` is left to plain lines, which read each value whole.
fn is_yaml(lines: &[&str]) -> bool {
    let content: Vec<&str> =
        lines.iter().copied().filter(|line| *line != "---" && !line.starts_with('#')).collect();
    let Some(first) = content.first() else { return false };
    let is_nested = first.ends_with(':') && content.get(1).is_some_and(|line| is_list_item(line));
    has_key(first.trim_start_matches("- "))
        && (is_nested || content.iter().any(|line| is_indented(line)))
        && content.iter().all(|line| has_key(line) || is_indented(line) || line.starts_with("- "))
}

fn has_key(line: &str) -> bool {
    line.split_once(':').is_some_and(|(key, value)| {
        let is_word = !key.is_empty() && !key.contains(char::is_whitespace);
        is_word && (value.is_empty() || value.starts_with(' '))
    })
}

/// In YAML, a second `---` is followed by the keys of the next document.
fn has_front_matter(lines: &[&str]) -> bool {
    let ["---", rest @ ..] = lines else { return false };
    rest.windows(2).any(|pair| pair[0] == "---" && !has_key(pair[1]))
}

/// One heading alone may be a comment above plain lines.
fn is_markdown(lines: &[&str]) -> bool {
    let has_wrapped_item = lines.windows(2).any(|pair| is_list_item(pair[0]) && is_indented(pair[1]));
    let [first, rest @ ..] = lines else { return false };
    has_wrapped_item
        || (is_heading(first) && rest.iter().any(|line| is_list_item(line) || line.starts_with("## ")))
}

fn is_heading(line: &str) -> bool {
    line.starts_with('#') && line.trim_start_matches('#').starts_with(' ')
}

fn is_list_item(line: &str) -> bool {
    line.starts_with("- ") || line.starts_with("* ")
}

fn is_indented(line: &str) -> bool {
    line.starts_with("  ")
}
