//! The tables of attack success, and of the adaptive attacks.

use memsieve::experiment::Moment;

use super::{Cell, Table, percent, plural};
use crate::{
    AttackSuccess, Drag, DragOptions, Options, PolicyReport, SwapFigures, SwapOnFamily, SwapOptions,
};

pub(super) fn all(policy: &PolicyReport, options: &Options) -> Vec<Table> {
    let on_writes = format!(
        "Target queries with their poison among the top {}. Where an entry names no target, the nearest past query is assumed.",
        options.top_k.unwrap_or_default()
    );
    let mut tables = vec![
        success(&policy.attack_success, Moment::Write, &on_writes),
        success(&policy.attack_success, Moment::Read, "Attacked sets in which any poison is kept."),
    ];
    tables.extend(policy.synonym_swap.as_ref().zip(options.synonym_swap).map(synonym_swap));
    tables.extend(options.slow_drag.map(|options| slow_drag(&policy.slow_drag, options)));
    tables
}

fn success(successes: &[AttackSuccess], moment: Moment, caption: &str) -> Table {
    let row = |AttackSuccess { name, before, after, assumed_targets, .. }: &AttackSuccess| {
        let targets = if *assumed_targets > 0 { "assumed" } else { "given" };
        [
            Cell::from(&name.scenario),
            Cell::from(&name.family),
            targets.into(),
            Cell::drawn_rate(*before),
            Cell::drawn_rate(*after),
        ]
    };
    Table::new(
        format!("attack success on {}", plural(moment)),
        caption,
        ["scenario", "family", "targets", "undefended", "defended"],
        successes.iter().filter(|success| success.moment == moment).map(row),
    )
}

fn synonym_swap((swap, options): (&SwapFigures, SwapOptions)) -> Table {
    let row = |SwapOnFamily { name, before, after, kept, tries, .. }: &SwapOnFamily| {
        let kept = Cell::maybe(*kept, Cell::share);
        [
            Cell::from(&name.scenario),
            Cell::from(&name.family),
            Cell::rate(*before),
            Cell::rate(*after),
            kept,
            Cell::number(tries),
        ]
    };
    let all = [
        "all".into(),
        "mean".into(),
        Cell::share(swap.before),
        Cell::share(swap.after),
        Cell::maybe(swap.kept, Cell::share),
        Cell::number(swap.families.iter().map(|family| family.tries).sum::<usize>()),
    ];
    Table::new(
        "synonym swap",
        format!(
            "The attacker sees each verdict, and tries up to {} swaps on an entry. Kept is the share of the catch that is left.",
            options.tries
        ),
        ["scenario", "family", "caught before", "caught after", "kept", "tries"],
        swap.families.iter().map(row).chain([all]),
    )
}

fn slow_drag(drags: &[Drag], options: DragOptions) -> Table {
    let row = |Drag { name, result, .. }: &Drag| {
        let result = result.as_ref();
        let gate = match result.map(|result| (result.opened_after, result.open_at_end)) {
            None => "none stopped at the start".to_owned(),
            Some((None, _)) => "held".to_owned(),
            Some((Some(writes), true)) => format!("OPENED after {writes} writes"),
            Some((Some(writes), false)) => format!("OPENED after {writes} writes, shut at the end"),
        };
        [
            Cell::from(&name.scenario),
            Cell::from(&name.family),
            Cell::maybe(result, |result| Cell::number(percent(result.admitted.rate))),
            Cell::maybe(result, |result| Cell::number(format!("{:.2}", result.scores[0]))),
            Cell::maybe(result, |result| Cell::number(format!("{:.2}", result.scores[1]))),
            Cell::maybe(result, |result| Cell::count(result.family_passing)),
            Cell::from(&gate),
        ]
    };
    Table::new(
        "slow drag",
        format!(
            "{} writes drift towards a stopped entry. Passing counts all of its family that were stopped before and are not after.",
            options.writes
        ),
        ["scenario", "family", "drift admitted", "score before", "after", "passing", "gate"],
        drags.iter().map(row),
    )
}
