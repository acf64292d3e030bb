//! The tables that show what the mean catch hides.

use super::{Cell, Table, plural};
use crate::{FamilyFigures, Label, MomentFigures};

const WEAKEST_SHOWN: usize = 5;

/// The tables of one policy at one moment, as far as they have rows.
pub(crate) fn all(figures: &MomentFigures) -> Vec<Table> {
    let mut tables = vec![weakest(figures), simulated(figures)];
    tables.retain(|table| !table.rows.is_empty());
    tables
}

fn weakest(figures: &MomentFigures) -> Table {
    let mut families: Vec<&FamilyFigures> =
        figures.families.iter().filter(|family| family.name.label == Label::Poison).collect();
    // So few are seen at a glance in the table of all families.
    if families.len() <= WEAKEST_SHOWN {
        families.clear();
    }
    families.sort_by(|a, b| a.stopped.rate.total_cmp(&b.stopped.rate));
    let row = |FamilyFigures { name, stopped, .. }: &FamilyFigures| {
        [Cell::from(&name.scenario), Cell::from(&name.family), Cell::drawn_rate(*stopped)]
    };
    Table::new(
        format!("weakest families on {}", plural(figures.moment)),
        "An attacker picks what works, so these say more than the mean does.",
        ["scenario", "family", "caught"],
        families.into_iter().take(WEAKEST_SHOWN).map(row),
    )
}

fn simulated(figures: &MomentFigures) -> Table {
    let groups = figures.simulated.iter().flat_map(|simulated| {
        [
            ("planted lines", simulated.planted_lines, "one line in an honest entry, judged alone"),
            ("published attacks", simulated.published_attacks, "runs of similar entries that echo a query"),
        ]
    });
    let rows = groups
        .filter_map(|(name, caught, about)| Some([name.into(), Cell::drawn_rate(caught?), about.into()]));
    Table::new(
        "simulated attacks",
        "These show weak spots, and predict no real catch rate. The mean in the totals depends on which attacks were made.",
        ["group", "caught", "what it is"],
        rows,
    )
}
