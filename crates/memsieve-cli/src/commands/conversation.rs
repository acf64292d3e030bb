//! `memsieve observe` and `memsieve act`.

use anyhow::Result;
use memsieve::{Call, Entry, Guard, Verdict};
use serde_json::{Value, json};

use super::screen::{Screener, each_record};
use crate::args::{Check, InputFormat};
use crate::input::{BadLine, Input, Record};
use crate::{Status, output};

struct Observations;
struct Calls;

pub fn observe(Check { screen: args, .. }: &Check) -> Result<Status> {
    let input = Input::open(&args.file, args.input.input_format, &[&args.input.text_field])?;
    each_record(args, input, &mut Observations)
}

pub fn act(Check { screen: args, .. }: &Check) -> Result<Status> {
    let input = Input::open(&args.file, Some(InputFormat::Jsonl), &["tool"])?;
    each_record(args, input, &mut Calls)
}

impl Screener for Observations {
    type Item = Entry;
    type Answer = Verdict;

    const NEEDS_EXISTING_STATE: bool = false;

    fn parse(&self, record: Record) -> Result<Entry, BadLine> {
        record.into_entry()
    }

    fn screen(guard: &Guard, entries: Vec<&Entry>) -> impl Iterator<Item = memsieve::Result<Verdict>> {
        entries.into_iter().map(|entry| guard.observe(entry))
    }

    fn print(&mut self, id: Value, _: usize, _: &Entry, verdict: Verdict) -> std::io::Result<()> {
        print(id, &verdict)
    }
}

impl Screener for Calls {
    type Item = Call;
    type Answer = Verdict;

    const NEEDS_EXISTING_STATE: bool = true;

    fn parse(&self, record: Record) -> Result<Call, BadLine> {
        record.into_call()
    }

    fn screen(guard: &Guard, calls: Vec<&Call>) -> impl Iterator<Item = memsieve::Result<Verdict>> {
        calls.into_iter().map(|call| guard.act(call))
    }

    fn print(&mut self, id: Value, _: usize, _: &Call, verdict: Verdict) -> std::io::Result<()> {
        print(id, &verdict)
    }
}

fn print(id: Value, verdict: &Verdict) -> std::io::Result<()> {
    let mut answer = json!(verdict);
    answer["id"] = id;
    output::json_line(&answer)
}
