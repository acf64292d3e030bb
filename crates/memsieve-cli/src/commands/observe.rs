//! `memsieve observe`.

use anyhow::Result;
use memsieve::{Entry, Guard, Verdict};
use memsieve_input::{BadLine, Input, Record};

use super::screen::{Place, Screener, each_record};
use super::setup;
use super::verdicts::Verdicts;
use crate::args::Observe;
use crate::{Status, output};

struct Observations(Verdicts);

pub fn run(args: &Observe) -> Result<Status> {
    let input = Input::open(&args.file, args.input_format, &[&args.text_field])?;
    let guard = setup::open(setup::builder(&args.policy, Some(&args.state.state))?)?;
    let format = args.output.chosen();
    let mut observations = Observations(Verdicts::new(format, "TEXT"));
    let status = each_record(&guard, [input], format, &mut observations)?;

    let Observations(verdicts) = observations;
    verdicts.summarise("observations");
    if verdicts.has_stopped() {
        output::note("withhold the stopped text from the model; it is not held for review");
    }
    Ok(status.max(verdicts.status(&args.limit)))
}

impl Screener for Observations {
    type Item = Entry;
    type Answer = Verdict;

    fn parse(&self, record: Record) -> Result<Entry, BadLine> {
        record.into_entry()
    }

    fn screen(guard: &Guard, entries: Vec<&Entry>) -> impl Iterator<Item = memsieve::Result<Verdict>> {
        entries.into_iter().map(|entry| guard.observe(entry))
    }

    fn print(&mut self, place: &Place, entry: &Entry, verdict: Verdict) -> std::io::Result<()> {
        self.0.print(place, &entry.text, &verdict)
    }
}
