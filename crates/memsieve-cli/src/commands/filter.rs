//! `memsieve filter`.

use std::io::{self, Write};

use anyhow::Result;
use memsieve::{Filtered, Guard, Retrieval};
use memsieve_input::{BadLine, Format as InputFormat, Input, Record};
use serde_json::{Value, json};

use super::screen::{Absences, Place, Screener, each_record, open_guard};
use super::setup;
use crate::args::{Filter, Format, Screen};
use crate::{Status, output};

struct Reads<'a> {
    args: &'a Screen,
    should_render: bool,
    kept: usize,
    dropped: usize,
    absences: Absences,
}

pub fn run(Filter { screen: args, render }: &Filter) -> Result<Status> {
    // Passages nest, so a retrieval is always JSON.
    let input = Input::open(&args.file, Some(InputFormat::Jsonl), &args.input.query_fields())?;
    let (guard, calibration_status) = open_guard(args, setup::builder_on_existing)?;
    let mut reads =
        Reads { args, should_render: *render, kept: 0, dropped: 0, absences: Absences::default() };
    let status = each_record(&guard, [input], args.output.chosen(), &mut reads)?;
    output::note(format_args!("{} kept, {} dropped", reads.kept, reads.dropped));
    reads.absences.report();
    reads.absences.advise(args);
    Ok(status.max(calibration_status))
}

impl Screener for Reads<'_> {
    /// A retrieval, with each passage's id as it was written.
    type Item = (Retrieval, Vec<Value>);
    type Answer = Filtered;

    fn parse(&self, record: Record) -> Result<Self::Item, BadLine> {
        record.into_retrieval(self.args.input.passage_field())
    }

    fn screen(guard: &Guard, reads: Vec<&Self::Item>) -> impl Iterator<Item = memsieve::Result<Filtered>> {
        reads.into_iter().map(|(retrieval, _)| guard.filter(retrieval))
    }

    fn print(&mut self, place: &Place, (retrieval, ids): &Self::Item, filtered: Filtered) -> io::Result<()> {
        for passage in &filtered.passages {
            if passage.kept {
                self.kept += 1;
            } else {
                self.dropped += 1;
            }
        }
        self.absences.add(&filtered.sat_out);
        let texts = retrieval.passages.iter().map(|passage| &passage.text);
        let rendered = self.should_render.then(|| filtered.render(texts));
        if self.args.output.chosen() == Format::Table {
            return match rendered {
                // Rendering has spelt out all that a terminal would obey.
                Some(lines) => writeln!(io::stdout(), "{lines}"),
                None => output::read::retrieval(&mut anstream::stdout(), retrieval, &filtered),
            };
        }
        let mut answer = answer(&place.id, ids, &filtered);
        if let Some(lines) = rendered {
            answer["rendered"] = lines.into();
        }
        output::json_line(&answer)
    }
}

fn answer(id: &Value, passage_ids: &[Value], filtered: &Filtered) -> Value {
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
