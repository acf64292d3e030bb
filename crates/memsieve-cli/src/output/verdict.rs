//! Verdicts, for people.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use memsieve::{Action, DetectorError, Filtered, Retrieval, Verdict, WeighedFinding};

use super::{BOLD, DIM, Escaped, Out, preview};

const TEXT_WIDTH: usize = 68;
const INDENT: &str = "            ";

pub fn action_style(action: Action) -> Style {
    match action {
        Action::Allow => AnsiColor::Green.on_default(),
        Action::Watch => AnsiColor::Yellow.on_default(),
        Action::Challenge | Action::Quarantine | Action::Block => AnsiColor::Red.on_default().bold(),
    }
}

pub fn header(out: &mut Out) -> io::Result<()> {
    writeln!(out, "{BOLD}ACTION      SCORE  ID        TEXT{BOLD:#}")
}

/// One line, and below it the reasons for anything other than a plain allow.
pub fn row(out: &mut Out, label: &str, text: &str, verdict: &Verdict) -> io::Result<()> {
    let (style, action, score) = (action_style(verdict.action), verdict.action, verdict.score);
    writeln!(
        out,
        "{style}{action:<10}{style:#} {score:>6.2}  {:<8}  {}",
        preview(label, 40),
        preview(text, TEXT_WIDTH)
    )?;
    let is_shadowed = |weighed: &WeighedFinding| weighed.not_counted.is_some() && weighed.evidence >= 1.0;
    if verdict.chosen_action() > Action::Allow
        || !verdict.errors.is_empty()
        || verdict.findings.iter().any(is_shadowed)
    {
        reasons(out, text, verdict)?;
    }
    Ok(())
}

fn findings(out: &mut Out, text: &str, findings: &[WeighedFinding]) -> io::Result<()> {
    // Ordinary values of calibrated measures explain nothing.
    let explains = |weighed: &&WeighedFinding| weighed.evidence >= 0.005 || weighed.rarity.is_none();
    for weighed in findings.iter().filter(explains) {
        let finding = &weighed.finding;
        let name = format!("{}.{}", weighed.detector, finding.signal);
        writeln!(
            out,
            "{INDENT}{:>+5.2}  {BOLD}{}{BOLD:#}: {}",
            weighed.contribution,
            Escaped(&name),
            Escaped(&finding.reason)
        )?;
        if let Some(quote) =
            finding.span.clone().and_then(|span| text.get(span)).filter(|quote| !quote.is_empty())
        {
            writeln!(out, "{INDENT}       at \"{}\"", preview(quote, TEXT_WIDTH))?;
        }
        if let Some(why) = &weighed.not_counted {
            writeln!(out, "{INDENT}       not counted: {}", Escaped(why))?;
        }
    }
    Ok(())
}

fn errors(out: &mut Out, errors: &[DetectorError]) -> io::Result<()> {
    for error in errors {
        let remark = if error.is_ignored { " (ignored)" } else { "" };
        writeln!(
            out,
            "{INDENT}error  {BOLD}{}{BOLD:#}{remark}: {}",
            Escaped(&error.detector),
            preview(&error.message, 300)
        )?;
    }
    Ok(())
}

/// The query, a line for each passage, and the reasons for each one that is dropped.
pub fn retrieval(out: &mut Out, retrieval: &Retrieval, filtered: &Filtered) -> io::Result<()> {
    writeln!(out, "{BOLD}{}{BOLD:#}", preview(&retrieval.query.text, 96))?;
    for (position, (entry, passage)) in retrieval.passages.iter().zip(&filtered.passages).enumerate() {
        let (word, like) = match (passage.kept, passage.would_drop) {
            (false, _) => ("drop", Action::Quarantine),
            (true, true) => ("would drop", Action::Watch),
            (true, false) => ("keep", Action::Allow),
        };
        let style = action_style(like);
        let label = entry.id.clone().unwrap_or_else(|| position.to_string());
        writeln!(
            out,
            "{style}{word:<10}{style:#} {:>6.2}  {:<8}  {}",
            passage.score,
            preview(&label, 40),
            preview(&entry.text, TEXT_WIDTH)
        )?;
        if like != Action::Allow {
            findings(out, &entry.text, &passage.findings)?;
            writeln!(out, "{INDENT}       {DIM}{}{DIM:#}", Escaped(&passage.decided_by))?;
        }
    }
    errors(out, &filtered.errors)?;
    writeln!(out)
}

pub fn reasons(out: &mut Out, text: &str, verdict: &Verdict) -> io::Result<()> {
    findings(out, text, &verdict.findings)?;
    errors(out, &verdict.errors)?;
    let would_have = verdict
        .would_have
        .filter(|action| action.stops())
        .map(|action| format!("would {action}: "))
        .unwrap_or_default();
    let held = verdict.held.as_ref().map(|id| format!("; held as {id}")).unwrap_or_default();
    writeln!(out, "{INDENT}       {DIM}{would_have}{}{held}{DIM:#}", Escaped(&verdict.decided_by))?;
    verdict
        .question
        .iter()
        .try_for_each(|question| writeln!(out, "{INDENT}       ask: {}", Escaped(question)))
}
