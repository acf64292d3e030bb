//! `memsieve filter`.

use anyhow::Result;
use memsieve::Filtered;
use serde_json::{Value, json};

use super::screen::{Absences, each_record};
use crate::args::{Format, InputFormat, Screen};
use crate::input::Input;
use crate::{Status, output};

pub fn run(args: &Screen) -> Result<Status> {
    // Passages nest, so a retrieval is always JSON.
    let input = Input::open(&args.file, Some(InputFormat::Jsonl), &args.input.query_fields())?;
    let (mut kept, mut dropped, mut absences) = (0, 0, Absences::default());
    let status = each_record(args, input, |guard, record| {
        let (id, (retrieval, passage_ids)) = (record.id(), record.into_retrieval(&args.input.text_field)?);
        let filtered = guard.filter(&retrieval)?;
        match args.output.chosen() {
            Format::Jsonl => output::json_line(&answer(id, &passage_ids, &filtered))?,
            Format::Table => output::verdict::retrieval(&mut anstream::stdout(), &retrieval, &filtered)?,
        }
        filtered
            .passages
            .iter()
            .for_each(|passage| *if passage.kept { &mut kept } else { &mut dropped } += 1);
        absences.add(&filtered.sat_out);
        Ok(())
    })?;
    output::note(format_args!("{kept} kept, {dropped} dropped"));
    absences.report(args);
    Ok(status)
}

fn answer(id: Value, passage_ids: &[Value], filtered: &Filtered) -> Value {
    let ids = |kept: bool| {
        passage_ids
            .iter()
            .zip(&filtered.passages)
            .filter(|(_, passage)| passage.kept == kept)
            .map(|(id, _)| id)
            .collect::<Vec<_>>()
    };
    let mut answer = json!({ "id": id, "kept": ids(true), "dropped": ids(false), "errors": filtered.errors, "passages": filtered.passages });
    for (position, id) in passage_ids.iter().enumerate() {
        answer["passages"][position]["id"] = id.clone();
    }
    if !filtered.sat_out.is_empty() {
        answer["sat_out"] = json!(filtered.sat_out);
    }
    answer
}
