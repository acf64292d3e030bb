//! `memsieve check`.

use anyhow::Result;
use memsieve::{Entry, Guard, Origin, Verdict};
use memsieve_input::{BadLine, Record};

use super::reading::open_entries;
use super::screen::{Place, Screener, each_record, open_guard};
use super::setup;
use super::verdicts::Verdicts;
use crate::args::{Check, Screen};
use crate::{Status, output};

struct Writes<'a> {
    args: &'a Screen,
    verdicts: Verdicts,
    /// Whether an agent's note has named a conversation.
    has_note_to_attribute: bool,
}

pub fn run(Check { screen: args, limit }: &Check) -> Result<Status> {
    let files = open_entries(&args.file, &args.input)?;
    let (guard, calibration_status) = open_guard(args, setup::builder)?;
    let format = args.output.chosen();
    let mut writes = Writes { args, verdicts: Verdicts::new(format, "TEXT"), has_note_to_attribute: false };
    let status = each_record(&guard, files, format, &mut writes)?;
    writes.report();
    Ok(status.max(calibration_status).max(writes.verdicts.status(limit)))
}

impl Screener for Writes<'_> {
    type Item = Entry;
    type Answer = Verdict;

    fn parse(&self, record: Record) -> Result<Entry, BadLine> {
        record.into_entry()
    }

    fn screen(guard: &Guard, entries: Vec<&Entry>) -> impl Iterator<Item = memsieve::Result<Verdict>> {
        guard.check_each(entries)
    }

    fn print(&mut self, place: &Place, entry: &Entry, mut verdict: Verdict) -> std::io::Result<()> {
        // Without a folder the queue ends with this process, so its ids would lead nowhere.
        if self.args.state.is_none() {
            verdict.held = None;
        }
        self.has_note_to_attribute |= entry.origin == Origin::Agent && entry.conversation.is_some();
        self.verdicts.print(place, &entry.text, &verdict)
    }
}

impl Writes<'_> {
    fn report(&self) {
        self.verdicts.summarise("entries");
        self.verdicts.absences.advise(self.args);
        if self.args.state.is_some() {
            return;
        }
        if self.verdicts.has_stopped() {
            output::note("nothing was kept; give --state DIR to hold stopped entries for review");
        }
        if self.has_note_to_attribute {
            output::note(
                "no note was attributed; give the --state DIR in which its conversation was observed",
            );
        }
    }
}
