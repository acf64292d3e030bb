//! The tables of proposed weights.

use super::{Cell, Table, plural};
use crate::{HeldOut, Proposal};

pub(super) fn tables(proposal: &Proposal) -> [Table; 2] {
    let figures = |HeldOut { moment, caught, false_alarms }: &HeldOut| {
        [
            plural(*moment).into(),
            Cell::maybe(caught[0], Cell::share),
            Cell::maybe(false_alarms[0], Cell::rate),
            Cell::maybe(caught[1], Cell::share),
            Cell::maybe(false_alarms[1], Cell::rate),
        ]
    };
    let weight = |(detector, weight): (&String, &f64)| {
        [detector.into(), Cell::maybe(proposal.current.get(detector), Cell::number), Cell::number(weight)]
    };
    [
        Table::new(
            "other weights, cross-validated",
            format!("Each item is judged by weights chosen without it. Result: {}.", proposal.conclusion),
            ["on", "current: caught", "false alarms", "tuned: caught", "false alarms"],
            proposal.held_out.iter().map(figures),
        ),
        Table::new(
            "proposed weights",
            "Chosen in the same way, on all of the data.",
            ["detector", "current", "proposed"],
            proposal.changes.iter().map(weight),
        ),
    ]
}
