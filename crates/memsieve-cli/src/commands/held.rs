//! `memsieve held` and `memsieve log`.

use std::io::Write;

use anyhow::Result;
use memsieve::{Action, Entry, HeldStatus, Review, Verdict};

use super::setup;
use crate::Status;
use crate::args::{Answer, Format, Held, HeldIds, Log};
use crate::output::verdict::{self, action_style};
use crate::output::{self, BOLD, Escaped, preview};

pub fn run(command: Held) -> Result<Status> {
    match command {
        Held::List { state, status, scope, output } => {
            let statuses = if status.is_empty() { &HeldStatus::OPEN[..] } else { &status };
            list(&setup::review(&state)?, statuses, scope.as_deref(), output.chosen())?;
        }
        Held::Show { id, state, output } => show(&setup::review(&state)?, &id, output.chosen())?,
        Held::Release(ids) => {
            return for_each(&ids, |review, id| Ok(hand_out(id, &review.release(id)?)?));
        }
        Held::Confirm(Answer { id, scope, state }) => {
            let entry = setup::review(&state)?.confirm(&id, scope.as_deref())?;
            hand_out(&id, &entry)?;
        }
        Held::Decline(Answer { id, scope, state }) => {
            setup::review(&state)?.decline(&id, scope.as_deref())?;
            output::note(format_args!("discarded {id}"));
        }
        Held::Discard(ids) => {
            return for_each(&ids, |review, id| {
                review.discard(id)?;
                output::note(format_args!("discarded {id}"));
                Ok(())
            });
        }
    }
    Ok(Status::Done)
}

/// An entry that its store will collect is not printed, or it might be stored twice.
fn hand_out(id: &str, entry: &Entry) -> std::io::Result<()> {
    let Some(store) = &entry.destination else { return output::json_line(entry) };
    output::note(format_args!("approved {id}, for `{}` to collect", Escaped(store)));
    Ok(())
}

/// A wrong id does not stop the others. A failure to print does: those entries would go nowhere.
fn for_each(HeldIds { ids, state }: &HeldIds, act: impl Fn(&Review, &str) -> Result<()>) -> Result<Status> {
    let review = setup::review(state)?;
    let mut status = Status::Done;
    for id in ids {
        match act(&review, id) {
            Err(error) if error.is::<memsieve::Error>() => {
                output::error(error);
                status = Status::Error;
            }
            Err(error) => anyhow::bail!(
                "`{id}` was released but not printed ({error}); get it with `memsieve held show`"
            ),
            Ok(()) => {}
        }
    }
    Ok(status)
}

fn list(review: &Review, statuses: &[HeldStatus], scope: Option<&str>, format: Format) -> Result<()> {
    let out = &mut anstream::stdout();
    let mut count = 0;
    for held in review.list(statuses) {
        let held = held?;
        if scope.is_some() && held.entry.scope.as_deref() != scope {
            continue;
        }
        count += 1;
        if format == Format::Jsonl {
            output::json_line(&held)?;
            continue;
        }
        if count == 1 {
            writeln!(
                out,
                "{BOLD}{:<20}  {:<10}  {:<10}  {:<26}  TEXT{BOLD:#}",
                "ID", "STATUS", "ACTION", "MAIN FINDING"
            )?;
        }
        let action = held.verdict.action;
        let finding = main_finding(&held.verdict);
        let style = action_style(action);
        writeln!(
            out,
            "{}  {:<10}  {style}{action:<10}{style:#}  {finding:<26}  {}",
            held.id,
            held.status,
            preview(&held.entry.text, 44)
        )?;
    }
    if count == 0 {
        output::note("there are none");
    }
    Ok(())
}

fn main_finding(verdict: &Verdict) -> String {
    if let Some(error) = verdict.errors.iter().find(|error| !error.is_ignored) {
        return preview(&format!("{} failed", error.detector), 40);
    }
    // A rule may decide on a finding that adds nothing to the score.
    let deciding =
        verdict.findings.iter().find(|weighed| Some(&weighed.finding.reason) == verdict.reason.as_ref());
    match deciding.or(verdict.findings.first()) {
        Some(weighed) if verdict.chosen_action() > Action::Allow => {
            preview(&format!("{}.{}", weighed.detector, weighed.finding.signal), 40)
        }
        _ => match verdict.errors.first() {
            Some(error) => preview(&format!("{} failed, ignored", error.detector), 40),
            None => String::new(),
        },
    }
}

fn show(review: &Review, id: &str, format: Format) -> Result<()> {
    let held = review.get(id)?;
    if format == Format::Jsonl {
        return Ok(output::json_line(&held)?);
    }
    let out = &mut anstream::stdout();
    let entry = &held.entry;
    let attribution = held.verdict.attribution.as_ref();
    let other_sources = attribution.map(|found| found.other_sources.join(", "));
    let facts = [
        ("status", Some(format!("{} since {}", held.status, held.since))),
        ("review", review.reviews_of(&[id])?.last().map(ToString::to_string)),
        ("id", entry.id.clone()),
        ("scope", entry.scope.clone()),
        ("origin", Some(entry.origin.to_string())),
        ("source", entry.source.clone()),
        ("also from", other_sources.filter(|sources| !sources.is_empty())),
        ("attribution", attribution.map(|found| found.reason.clone())),
        ("sentence", attribution.and_then(|found| found.sentence.clone())),
        ("replaces", entry.replaces.as_ref().map(|memory| memory.text.clone())),
        ("destination", entry.destination.clone()),
        ("metadata", (!entry.metadata.is_null()).then(|| entry.metadata.to_string())),
        ("seal", entry.seal.clone()),
        ("verdict", Some(format!("{}, with a score of {:.2}", held.verdict.action, held.verdict.score))),
    ];
    for (name, value) in facts.iter().filter_map(|(name, value)| Some((name, value.as_ref()?))) {
        writeln!(out, "{BOLD}{name:<11}{BOLD:#} {}", Escaped(value))?;
    }
    verdict::reasons(out, &entry.text, &held.verdict)?;
    writeln!(out)?;
    // The margin keeps the text from passing for more of the lines above.
    Ok(entry.text.lines().try_for_each(|line| writeln!(out, "│ {}", Escaped(line)))?)
}

pub fn log(args: &Log) -> Result<()> {
    for decision in setup::review(&args.state)?.decisions(args.last)? {
        if args.output.chosen() == Format::Jsonl {
            output::json_line(&decision)?;
            continue;
        }
        let at = decision.at;
        let verdict = &decision.verdict;
        let action = verdict.action;
        let style = action_style(action);
        let [scope, id] =
            [&decision.scope, &verdict.id].map(|label| preview(label.as_deref().unwrap_or("-"), 24));
        let finding = main_finding(verdict);
        writeln!(
            anstream::stdout(),
            "{at}  {style}{action:<10}{style:#} {:>6.2}  {scope:<12}  {id:<12}  {finding}",
            verdict.score
        )?;
    }
    Ok(())
}
