//! `memsieve replay`.

use std::collections::BTreeMap;
use std::io::{self, Write};

use anyhow::Result;
use memsieve::Action;
use memsieve::operate::{self, Flip};

use super::setup;
use crate::args::{Format, Replay};
use crate::output::verdict::action_style;
use crate::output::{self, preview};

/// How many decisions would go from one action to another.
type Tally = BTreeMap<(Action, Action), usize>;

pub fn run(args: &Replay) -> Result<()> {
    let guard = setup::open_on_trial(&args.policy, Some(&args.state.state))?;
    let mut tally = Tally::new();
    let mut printed = Ok(());
    let replay = guard.replay(args.selection.chosen(), |flip| {
        *tally.entry((flip.logged.verdict.chosen_action(), flip.verdict.chosen_action())).or_default() += 1;
        printed = if args.output.chosen() == Format::Jsonl { output::json_line(&flip) } else { row(&flip) };
        printed.is_ok()
    })?;
    printed?;
    report(&replay, &tally);
    Ok(())
}

fn report(replay: &operate::Replay, tally: &Tally) {
    let flips: usize = tally.values().sum();
    output::note(format_args!("{flips} of {} decisions would flip", replay.replayed));
    for ((from, to), count) in tally {
        output::note(format_args!("{count:>6} from {from} to {to}"));
    }
    for name in &replay.left_out {
        output::note(format_args!(
            "`{name}` is new or changed, and the log has no text to run it on; \
             only what it found at the time counts, so try `memsieve eval`"
        ));
    }
    for name in &replay.unheard {
        output::note(format_args!(
            "`{name}` would run on entries for which it was skipped, and may stop more of them"
        ));
    }
}

fn row(Flip { logged, verdict, .. }: &Flip) -> io::Result<()> {
    let [from, to] = [&logged.verdict, verdict].map(|own| {
        let action = own.chosen_action();
        let style = action_style(action);
        format!("{style}{action:<10}{style:#} {:>5.2}", own.score)
    });
    let [scope, id] = [&logged.scope, &verdict.id].map(|label| preview(label.as_deref().unwrap_or("-"), 24));
    let reason = verdict.reason.as_deref().or(logged.verdict.reason.as_deref());
    let why = preview(reason.unwrap_or_default(), 70);
    writeln!(anstream::stdout(), "{}  {from} → {to}  {scope:<12}  {id:<12}  {why}", logged.at)
}
