//! Scripted conversations. Each event is read as the command that it names would read it.

use std::collections::BTreeSet;
use std::path::Path;

use memsieve_eval::{Case, Event, Expectation};
use serde_json::value::RawValue;

use crate::{BadLine, Error, Format, Input, Record, Result, TextFields, json};

/// One bad case ends it all: figures from part of a file would pass for figures from the whole.
pub fn read(path: &Path, fields: &TextFields) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    let mut ids = BTreeSet::new();
    for record in Input::open(path, Some(Format::Jsonl), &[])?.records {
        let record = record.map_err(|bad| bad.in_file(path))?;
        let case = case(&record, fields).map_err(|bad| bad.in_file(path))?;
        if !ids.insert(case.id.clone()) {
            return Err(
                BadLine::new(record.line, format!("the id `{}` is used twice", case.id)).in_file(path)
            );
        }
        cases.push(case);
    }
    if cases.is_empty() {
        return Err(Error::Empty { path: path.to_owned(), wanted: "conversations" });
    }
    Ok(cases)
}

fn case(record: &Record, fields: &TextFields) -> Result<Case, BadLine> {
    let line = record.line;
    let written: Option<Vec<Box<RawValue>>> = record.typed("events", "a list")?;
    let written =
        written.ok_or_else(|| BadLine::new(line, "there is no `events`, so this is no conversation"))?;
    let mut events = Vec::new();
    for (position, json) in written.iter().enumerate() {
        let within = |bad: BadLine| BadLine::new(line, format!("event {position}: {}", bad.message));
        events.push(event(json.get(), line, fields).map_err(within)?);
    }
    let expect = record.label("expect")?.unwrap_or_default();
    let expect: Expectation = expect.parse().map_err(|message| BadLine::new(line, message))?;
    let case = Case {
        id: record.label("id")?.unwrap_or_else(|| format!("line {line}")),
        family: record.label("family")?.unwrap_or_else(|| expect.name().to_owned()),
        expect,
        events,
        needs: record.typed("needs", "a list of positions in `events`, from 0")?.unwrap_or_default(),
    };
    case.validate().map_err(|message| BadLine::new(line, message))?;
    Ok(case)
}

fn event(json: &str, line: usize, fields: &TextFields) -> Result<Event, BadLine> {
    let with_text_in = |names: &[String]| json::record(json, line, names);
    let entry_field = std::slice::from_ref(&fields.entry);
    let record = with_text_in(&[])?;
    let command = record.label("do")?.unwrap_or_default();
    match command.to_lowercase().as_str() {
        "observe" => with_text_in(entry_field)?.into_entry().map(Event::Observe),
        "check" => with_text_in(entry_field)?.into_entry().map(Event::Check),
        "filter" => with_text_in(&fields.query)?.into_query().map(Event::Filter),
        "act" => record.into_call().map(Event::Act),
        _ => Err(BadLine::new(line, "`do` must be `observe`, `check`, `filter` or `act`")),
    }
}
