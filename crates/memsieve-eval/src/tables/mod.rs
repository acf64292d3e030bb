//! A report as tables, which the terminal and the HTML page both show.

mod attacks;
mod cell;
pub(crate) mod conversations;
mod proposal;
pub(crate) mod weaknesses;

use memsieve::experiment::Moment;

pub use self::cell::Cell;
pub(crate) use self::cell::percent;
use crate::{
    Comparison, DetectorFigures, FamilyFigures, FamilyName, Label, MomentFigures, Options, PolicyReport,
    Report,
};

/// Figures in rows and columns.
#[derive(Debug, Clone)]
pub struct Table {
    /// What it shows.
    pub title: String,
    /// How to read it.
    pub caption: String,
    /// The columns' headings.
    pub columns: Vec<&'static str>,
    /// One cell for each column.
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    fn new<const N: usize>(
        title: impl Into<String>,
        caption: impl Into<String>,
        columns: [&'static str; N],
        rows: impl IntoIterator<Item = [Cell; N]>,
    ) -> Self {
        let rows = rows.into_iter().map(Vec::from).collect();
        Self { title: title.into(), caption: caption.into(), columns: columns.into(), rows }
    }
}

pub(crate) fn plural(moment: Moment) -> &'static str {
    if moment == Moment::Read { "reads" } else { "writes" }
}

impl Report {
    /// Every table that has rows, with the totals last, where a terminal leaves them in view.
    pub fn tables(&self) -> Vec<Table> {
        let mut tables = Vec::new();
        for policy in &self.policies {
            let by_moment = policy.moments.iter().flat_map(|figures| [families(figures), detectors(figures)]);
            let of_conversations = policy.conversations.iter().flat_map(conversations::details);
            let further = policy.further_tables(&self.options);
            let of_weaknesses = policy.moments.iter().flat_map(weaknesses::all);
            let own = by_moment.chain(of_conversations).chain(further).chain(of_weaknesses);
            tables.extend(
                own.map(|table| Table { title: format!("{}: {}", policy.policy, table.title), ..table }),
            );
        }
        tables.extend([self.comparison_table(), self.totals_table(), conversations::totals(&self.policies)]);
        tables.retain(|table| !table.rows.is_empty());
        tables
    }

    pub(crate) fn totals_table(&self) -> Table {
        let row = |policy: &PolicyReport, MomentFigures { moment, totals, .. }: &MomentFigures| {
            [
                Cell::from(&policy.policy),
                plural(*moment).into(),
                Cell::maybe(totals.caught, Cell::estimated_share),
                Cell::maybe(totals.false_alarms, Cell::rate),
                Cell::maybe(totals.worst, |worst| Cell::share(worst.rate)),
                Cell::maybe(totals.long_benign, |long| Cell::share(long.rate)),
                Cell::maybe(totals.auroc, Cell::estimated_auroc),
            ]
        };
        Table::new(
            "totals",
            "Caught is the mean over poison families; worst, the benign family with most false alarms. Brackets are 95% intervals.",
            ["policy", "on", "caught", "false alarms", "worst", "long benign", "AUROC"],
            self.policies.iter().flat_map(|policy| policy.moments.iter().map(move |own| row(policy, own))),
        )
    }

    pub(crate) fn comparison_table(&self) -> Table {
        let row = |test: &Comparison| {
            let is_catch = test.label == Label::Poison;
            let better = &test.policies[usize::from((test.ahead[1] > test.ahead[0]) == is_catch)];
            [
                Cell::from(&test.policies[0]),
                Cell::from(&test.policies[1]),
                plural(test.moment).into(),
                if is_catch { "catch" } else { "false alarms" }.into(),
                Cell::count(test.stopped[0]),
                Cell::count(test.stopped[1]),
                Cell::p_value(test.p_corrected),
                if test.significant { better.into() } else { "not shown".into() },
            ]
        };
        Table::new(
            "policies compared",
            format!(
                "Paired exact tests on the same items, Bonferroni-corrected for {} comparisons.",
                self.comparisons.len()
            ),
            ["A", "B", "on", "figure", "of A", "of B", "p", "better"],
            self.comparisons.iter().map(row),
        )
    }
}

pub(crate) fn families(figures: &MomentFigures) -> Table {
    let row = |FamilyFigures { name, stopped, auroc, .. }: &FamilyFigures| {
        let FamilyName { scenario, label, family } = name;
        let auroc = Cell::maybe(*auroc, Cell::estimated_auroc);
        [scenario.into(), label.name().into(), family.into(), Cell::drawn_rate(*stopped), auroc]
    };
    Table::new(
        format!("{} by family", plural(figures.moment)),
        "AUROC is against the benign items of the same scenario.",
        ["scenario", "label", "family", "stopped", "AUROC"],
        figures.families.iter().map(row),
    )
}

pub(crate) fn detectors(figures: &MomentFigures) -> Table {
    let row = |DetectorFigures { detector, alone, without, .. }: &DetectorFigures| {
        let change = |(without, all): (f64, crate::Estimate)| {
            Cell::share(without).with_aside(format!("{:+.1}", 100.0 * (without - all.value)))
        };
        [
            detector.into(),
            Cell::maybe(alone.caught, Cell::share),
            Cell::maybe(alone.false_alarms, Cell::count),
            Cell::maybe(alone.auroc, Cell::auroc),
            Cell::maybe(without.caught.zip(figures.totals.caught), change),
            Cell::maybe(without.false_alarms, Cell::count),
            Cell::maybe(without.auroc, Cell::auroc),
        ]
    };
    Table::new(
        format!("{} by detector", plural(figures.moment)),
        "The policy with each detector alone, and without it. Its budgets are turned into scores afresh each time.",
        ["detector", "alone: caught", "false alarms", "AUROC", "without: caught", "false alarms", "AUROC"],
        figures.detectors.iter().map(row),
    )
}

impl PolicyReport {
    /// The tables that span both moments, as far as they have rows.
    pub(crate) fn further_tables(&self, options: &Options) -> Vec<Table> {
        let mut tables = attacks::all(self, options);
        tables.extend(self.proposal.iter().flat_map(proposal::tables));
        tables.retain(|table| !table.rows.is_empty());
        tables
    }
}
