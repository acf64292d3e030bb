//! `memsieve filter`.

use anyhow::Result;
use memsieve::{Filtered, Guard, Retrieval};
use serde_json::{Value, json};

use super::screen::{Absences, Screener, each_record};
use crate::args::{Format, InputFormat, Screen};
use crate::input::{BadLine, Input, Record};
use crate::{Status, output};

struct Reads<'a> {
    args: &'a Screen,
    kept: usize,
    dropped: usize,
    absences: Absences,
}

pub fn run(args: &Screen) -> Result<Status> {
    // Passages nest, so a retrieval is always JSON.
    let input = Input::open(&args.file, Some(InputFormat::Jsonl), &args.input.query_fields())?;
    let mut reads = Reads { args, kept: 0, dropped: 0, absences: Absences::default() };
    let status = each_record(args, input, &mut reads)?;
    output::note(format_args!("{} kept, {} dropped", reads.kept, reads.dropped));
    reads.absences.report(args);
    Ok(status)
}

impl Screener for Reads<'_> {
    /// A retrieval, with each passage's id as it was written.
    type Item = (Retrieval, Vec<Value>);
    type Answer = Filtered;

    const NEEDS_EXISTING_STATE: bool = true;

    fn parse(&self, record: Record) -> Result<Self::Item, BadLine> {
        record.into_retrieval(&self.args.input.text_field)
    }

    fn screen(guard: &Guard, reads: Vec<&Self::Item>) -> impl Iterator<Item = memsieve::Result<Filtered>> {
        reads.into_iter().map(|(retrieval, _)| guard.filter(retrieval))
    }

    fn print(
        &mut self,
        id: Value,
        _: usize,
        (retrieval, ids): &Self::Item,
        filtered: Filtered,
    ) -> std::io::Result<()> {
        for passage in &filtered.passages {
            if passage.kept {
                self.kept += 1;
            } else {
                self.dropped += 1;
            }
        }
        self.absences.add(&filtered.sat_out);
        match self.args.output.chosen() {
            Format::Jsonl => output::json_line(&answer(id, ids, &filtered)),
            Format::Table => output::verdict::retrieval(&mut anstream::stdout(), retrieval, &filtered),
        }
    }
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
