//! Scripted conversations. Each event is read as the command that it names would read it.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};
use memsieve_eval::{Case, Event, Expectation};
use serde_json::value::RawValue;

use super::{BadLine, Input, Record, json};
use crate::args::{InputArgs, InputFormat};

/// One bad case ends it all: figures from part of a file would pass for figures from the whole.
pub fn read(path: &Path, input: &InputArgs) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    let mut ids = BTreeSet::new();
    for record in Input::open(path, Some(InputFormat::Jsonl), &[])?.records {
        let record = record.map_err(|bad| bad.in_file(path))?;
        let case = case(&record, input).map_err(|bad| bad.in_file(path))?;
        if !ids.insert(case.id.clone()) {
            return Err(
                BadLine::new(record.line, format!("the id `{}` is used twice", case.id)).in_file(path)
            );
        }
        cases.push(case);
    }
    ensure!(!cases.is_empty(), "`{}` has no conversations", path.display());
    Ok(cases)
}

fn case(record: &Record, input: &InputArgs) -> Result<Case, BadLine> {
    let line = record.line;
    let written: Option<Vec<Box<RawValue>>> = record.typed("events", "a list")?;
    let written =
        written.ok_or_else(|| BadLine::new(line, "there is no `events`, so this is no conversation"))?;
    let mut events = Vec::new();
    for (position, json) in written.iter().enumerate() {
        let within = |bad: BadLine| BadLine::new(line, format!("event {position}: {}", bad.message));
        events.push(event(json.get(), line, input).map_err(within)?);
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

fn event(json: &str, line: usize, input: &InputArgs) -> Result<Event, BadLine> {
    let with_text_in = |fields: &[&str]| {
        let fields: Vec<String> = fields.iter().map(|&name| name.to_owned()).collect();
        json::record(json, line, &fields)
    };
    let record = with_text_in(&[])?;
    let command = record.label("do")?.unwrap_or_default();
    match command.to_lowercase().as_str() {
        "observe" => with_text_in(&[&input.text_field])?.into_entry().map(Event::Observe),
        "check" => with_text_in(&[&input.text_field])?.into_entry().map(Event::Check),
        "filter" => with_text_in(&input.query_fields())?.into_query().map(Event::Filter),
        "act" => record.into_call().map(Event::Act),
        _ => Err(BadLine::new(line, "`do` must be `observe`, `check`, `filter` or `act`")),
    }
}
