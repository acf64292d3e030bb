//! Verdicts, for people.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use memsieve::{Action, Attribution, DetectorError, Verdict, WeighedFinding};

use super::{BOLD, DIM, Escaped, ID_WIDTH, Out, preview};

pub(super) const TEXT_WIDTH: usize = 68;
pub(super) const INDENT: &str = "            ";

pub fn action_style(action: Action) -> Style {
    match action {
        Action::Allow => AnsiColor::Green.on_default(),
        Action::Watch => AnsiColor::Yellow.on_default(),
        Action::Challenge | Action::Quarantine | Action::Block => AnsiColor::Red.on_default().bold(),
    }
}

pub fn header(out: &mut Out, last_column: &str) -> io::Result<()> {
    writeln!(out, "{BOLD}ACTION      SCORE  ID        {last_column}{BOLD:#}")
}

/// One line. Below it are the text that a note came from, and the reasons for anything other than a plain allow.
pub fn row(out: &mut Out, label: &str, text: &str, verdict: &Verdict) -> io::Result<()> {
    let (style, action, score) = (action_style(verdict.action), verdict.action, verdict.score);
    writeln!(
        out,
        "{style}{action:<10}{style:#} {score:>6.2}  {:<8}  {}",
        preview(label, ID_WIDTH),
        preview(text, TEXT_WIDTH)
    )?;
    if let Some(found) = &verdict.attribution {
        attribution(out, found)?;
    }
    let is_shadowed = |weighed: &WeighedFinding| weighed.not_counted.is_some() && weighed.evidence >= 1.0;
    if verdict.chosen_action() > Action::Allow
        || !verdict.errors.is_empty()
        || verdict.findings.iter().any(is_shadowed)
    {
        reasons(out, text, verdict)?;
    }
    Ok(())
}

pub(super) fn findings(out: &mut Out, text: &str, findings: &[WeighedFinding]) -> io::Result<()> {
    let text = memsieve::redact(text);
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

pub(super) fn errors(out: &mut Out, errors: &[DetectorError]) -> io::Result<()> {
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

/// The text that an agent's note was made from.
fn attribution(out: &mut Out, attribution: &Attribution) -> io::Result<()> {
    let Attribution { origin, source, other_sources, sentence, reason, .. } = attribution;
    writeln!(out, "{INDENT}       origin: {BOLD}{origin}{BOLD:#}; {}", Escaped(reason))?;
    if let Some(source) = source {
        writeln!(out, "{INDENT}       source: {}", preview(source, 200))?;
    }
    if let Some(sentence) = sentence {
        writeln!(out, "{INDENT}       sentence: \"{}\"", preview(sentence, 200))?;
    }
    for source in other_sources {
        writeln!(out, "{INDENT}       other source: {}", preview(source, 200))?;
    }
    Ok(())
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
    let challenge = verdict.challenge.as_ref().map(|id| format!("; challenge {id}")).unwrap_or_default();
    writeln!(
        out,
        "{INDENT}       {DIM}{would_have}{}{held}{challenge}{DIM:#}",
        Escaped(&verdict.decided_by)
    )?;
    verdict
        .question
        .iter()
        .try_for_each(|question| writeln!(out, "{INDENT}       ask: {}", Escaped(question)))
}
