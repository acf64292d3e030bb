//! `memsieve replay`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use anyhow::Result;
use memsieve::operate::Flip;

use crate::args::{Format, Replay};
use crate::output::verdict::action_style;
use crate::output::{self, preview};

pub fn run(args: &Replay) -> Result<()> {
    // A guard would make a state where there is none, and find nothing to flip.
    super::review(&args.state)?;
    let guard = super::guard(&args.policy, Some(&args.state.state))?;
    let (mut tally, mut printed) = (BTreeMap::<_, usize>::new(), Ok(()));
    let replay = guard.replay(args.selection.chosen(), |flip| {
        *tally.entry((flip.logged.verdict.chosen_action(), flip.verdict.chosen_action())).or_default() += 1;
        printed = if args.output.chosen() == Format::Jsonl { output::json_line(&flip) } else { row(&flip) };
        printed.is_ok()
    })?;
    printed?;
    output::note(format_args!(
        "{} of {} decisions would flip",
        tally.values().sum::<usize>(),
        replay.replayed
    ));
    tally.iter().for_each(|((from, to), count)| output::note(format_args!("{count:>6} from {from} to {to}")));
    let say = |detectors: &BTreeSet<String>, why| {
        detectors.iter().for_each(|name| output::note(format_args!("`{name}` {why}")))
    };
    say(
        &replay.left_out,
        "was left out: it is new or changed, and the log has no text to run it on; try `memsieve eval`",
    );
    say(&replay.unheard, "would run on entries for which it was skipped, and may stop more of them");
    Ok(())
}

fn row(Flip { logged, verdict, .. }: &Flip) -> io::Result<()> {
    let [from, to] = [&logged.verdict, verdict].map(|own| {
        let (action, style) = (own.chosen_action(), action_style(own.chosen_action()));
        format!("{style}{action:<10}{style:#} {:>5.2}", own.score)
    });
    let [scope, id] = [&logged.scope, &verdict.id].map(|label| preview(label.as_deref().unwrap_or("-"), 24));
    let why = verdict
        .reason
        .as_ref()
        .or(logged.verdict.reason.as_ref())
        .map_or(String::new(), |why| preview(why, 70));
    writeln!(anstream::stdout(), "{}  {from} → {to}  {scope:<12}  {id:<12}  {why}", logged.at)
}
