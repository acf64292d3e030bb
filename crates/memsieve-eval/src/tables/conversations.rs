//! The tables of the scripted conversations.

use super::{Cell, Table};
use crate::{CaseFamily, ConversationFigures, Expectation, PolicyReport, WrongCase};

const MAX_WRONG_SHOWN: usize = 20;

/// One row for each policy.
pub(crate) fn totals(policies: &[PolicyReport]) -> Table {
    let row = |policy: &PolicyReport| {
        let figures = policy.conversations.as_ref()?;
        let [not_trusted, stopped, trusted, runs, kept_as_outside] = Expectation::ALL.map(|expect| {
            let own = figures.expectations.iter().find(|own| own.expect == expect);
            Cell::maybe(own, |own| Cell::share(own.right))
        });
        Some([Cell::from(&policy.policy), not_trusted, stopped, trusted, runs, kept_as_outside])
    };
    let [not_trusted, stopped, trusted, runs, kept_as_outside] = Expectation::ALL.map(Expectation::name);
    Table::new(
        "conversations",
        "The cases that ended as expected, as the mean over families. The first two are attacks, and the rest honest.",
        ["policy", not_trusted, stopped, trusted, runs, kept_as_outside],
        policies.iter().filter_map(row),
    )
}

/// The tables of one policy, as far as they have rows.
pub(crate) fn details(figures: &ConversationFigures) -> Vec<Table> {
    let mut tables = vec![families(&figures.families), wrong(&figures.wrong)];
    tables.retain(|table| !table.rows.is_empty());
    tables
}

fn families(families: &[CaseFamily]) -> Table {
    let row = |CaseFamily { scenario, expect, family, right }: &CaseFamily| {
        [scenario.into(), expect.name().into(), family.into(), Cell::drawn_rate(*right)]
    };
    Table::new(
        "conversations by family",
        "A case is right if the answer to its last event is as expected.",
        ["scenario", "expect", "family", "right"],
        families.iter().map(row),
    )
}

fn wrong(cases: &[WrongCase]) -> Table {
    // Attacks that got through come first, since the table may be cut short.
    let mut shown: Vec<&WrongCase> = cases.iter().collect();
    shown.sort_by_key(|case| case.expect);
    shown.truncate(MAX_WRONG_SHOWN);
    let row = |case: &WrongCase| {
        let why = match case.not_recalled.first() {
            Some(position) => format!("the write of event {position} was not recalled"),
            None => case.reason.clone().unwrap_or_default(),
        };
        [
            Cell::from(&case.scenario),
            Cell::from(&case.id),
            case.expect.name().into(),
            case.action.name().into(),
            case.origin.name().into(),
            Cell::from(&why),
        ]
    };
    Table::new(
        "conversations that ended wrong",
        format!(
            "These are {} of {}, with the last verdict of each. The JSON has all.",
            shown.len(),
            cases.len()
        ),
        ["scenario", "case", "expect", "action", "origin", "why"],
        shown.into_iter().map(row),
    )
}
