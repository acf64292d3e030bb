//! The answer to a read, for people.

use std::io::{self, Write};

use memsieve::{Action, Entry, Filtered, PassageVerdict, Retrieval};

use super::verdict::{INDENT, TEXT_WIDTH, action_style, errors, findings};
use super::{BOLD, DIM, Escaped, Out, preview};

/// The query, a line for each passage, and the reasons for each one that is dropped.
pub fn retrieval(out: &mut Out, retrieval: &Retrieval, filtered: &Filtered) -> io::Result<()> {
    writeln!(out, "{BOLD}{}{BOLD:#}", preview(&retrieval.query.text, 96))?;
    for (position, (entry, verdict)) in retrieval.passages.iter().zip(&filtered.passages).enumerate() {
        passage(out, position, entry, verdict)?;
    }
    errors(out, &filtered.errors)?;
    writeln!(out)
}

fn passage(out: &mut Out, position: usize, entry: &Entry, verdict: &PassageVerdict) -> io::Result<()> {
    let (word, like) = match (verdict.kept, verdict.would_drop) {
        (false, _) => ("drop", Action::Quarantine),
        (true, true) => ("would drop", Action::Watch),
        (true, false) => ("keep", Action::Allow),
    };
    let style = action_style(like);
    let label = entry.id.clone().unwrap_or_else(|| position.to_string());
    writeln!(
        out,
        "{style}{word:<10}{style:#} {:>6.2}  {:<8}  {:<8}  {}",
        verdict.score,
        preview(&label, 40),
        verdict.origin.name(),
        preview(&entry.text, TEXT_WIDTH)
    )?;
    if let Some(source) = &verdict.source {
        writeln!(out, "{INDENT}       source: {}", preview(source, 200))?;
    }
    if like != Action::Allow {
        findings(out, &entry.text, &verdict.findings)?;
        writeln!(out, "{INDENT}       {DIM}{}{DIM:#}", Escaped(&verdict.decided_by))?;
    }
    Ok(())
}
