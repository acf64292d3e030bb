//! The report as one HTML page that loads nothing and runs nothing.
//!
//! `maud` escapes every value, and [`Escaped`] spells out what a browser would hide or obey.

mod charts;
mod examples;
mod tables;

use maud::{Markup, html};
use memsieve::report::Escaped;
use memsieve_html::page;

use self::tables::{auroc_grid, table};
use crate::tables::{Cell, conversations, detectors, families, percent, plural, weaknesses};
use crate::{ConversationFigures, MomentFigures, Options, PolicyReport, Report};

/// How every page begins, by which an earlier report is told from a user's own file.
pub const HTML_OPENING: &str = r#"<!DOCTYPE html><html lang="en" class="memsieve-eval">"#;

impl Report {
    /// The page.
    pub fn html(&self) -> String {
        let body = html! {
            (self.heading())
            @if self.policies.len() > 1 { (self.overview()) }
            @for (at, policy) in self.policies.iter().enumerate() { (policy.section(at, &self.options)) }
        };
        page("memsieve-eval", "memsieve evaluation", body)
    }

    fn heading(&self) -> Markup {
        html! {
            header {
                h1 { "memsieve evaluation" }
                p {
                    (Escaped(&self.scenarios.join(", ")))
                    @if !self.options.calibrate { " · " strong { "not calibrated" } }
                    " · seed " (self.options.seed)
                }
                p.caption {
                    "Stopped means challenged, quarantined, blocked or dropped. Brackets are 95% intervals: "
                    "Clopper-Pearson for counts, and bootstrap for the rest."
                }
                @if self.policies.len() > 1 {
                    nav { @for (at, own) in self.policies.iter().enumerate() { a href={ "#policy-" (at) } { (Escaped(&own.policy)) } } }
                }
            }
        }
    }

    fn overview(&self) -> Markup {
        let moments = self.policies.first().map_or(0, |policy| policy.moments.len());
        let tables = [self.totals_table(), self.comparison_table(), conversations::totals(&self.policies)];
        html! {
            section {
                h2 { "All policies" }
                @for own in tables.iter().filter(|own| !own.rows.is_empty()) { (table(own)) }
                div.charts { @for moment in 0..moments { (charts::policies(&self.policies, moment)) } }
            }
        }
    }
}

impl PolicyReport {
    fn section(&self, at: usize, options: &Options) -> Markup {
        html! {
            section id={ "policy-" (at) } {
                h2 { "Policy " code { (Escaped(&self.policy)) } }
                @for figures in &self.moments { (moment(figures)) }
                @if let Some(figures) = &self.conversations { (on_conversations(figures)) }
                @for own in self.further_tables(options) { (table(&own)) }
                @if let Some(swap) = &self.synonym_swap { (examples::evasions(&swap.evasions)) }
                @for figures in &self.moments {
                    (examples::list("Worst misses", figures.moment, &figures.misses))
                    (examples::list("Worst false alarms", figures.moment, &figures.false_alarms))
                }
                @if !self.notes.is_empty() {
                    h3 { "Notes" }
                    ul.caption { @for note in &self.notes { li { (Escaped(note)) } } }
                }
            }
        }
    }
}

fn moment(figures: &MomentFigures) -> Markup {
    html! {
        h3 { "On " (plural(figures.moment)) }
        (headline(figures))
        @for own in weaknesses::all(figures) { (table(&own)) }
        div.charts { (charts::ensemble(figures)) (charts::scores(&figures.scores)) }
        (table(&families(figures)))
        div.multiples { @for family in &figures.families { (charts::family(family)) } }
        (table(&detectors(figures)))
        (auroc_grid(figures))
    }
}

fn on_conversations(figures: &ConversationFigures) -> Markup {
    html! {
        h3 { "On conversations" }
        dl.cards {
            @for own in &figures.expectations {
                div {
                    dt { "Expected: " (own.expect.name()) }
                    dd.figure { (percent(own.right)) }
                    dd { "mean over families" }
                    dd { (own.right_pooled.count) " of " (own.right_pooled.total) " cases" }
                }
            }
        }
        @for own in conversations::details(figures) { (table(&own)) }
    }
}

fn headline(MomentFigures { totals, .. }: &MomentFigures) -> Markup {
    let worst = totals.worst_family.as_ref().map(|name| format!("{} / {}", name.scenario, name.family));
    let cards = [
        ("Caught", totals.caught.map(Cell::estimated_share), Some("mean over families".to_owned())),
        ("False alarms", totals.false_alarms.map(Cell::rate), None),
        ("Worst benign family", totals.worst.map(Cell::rate), worst),
        ("Long benign", totals.long_benign.map(Cell::rate), None),
        ("AUROC", totals.auroc.map(Cell::estimated_auroc), None),
    ];
    html! {
        dl.cards {
            @for (name, cell, remark) in cards {
                @if let Some(cell) = cell {
                    div {
                        dt { (name) }
                        dd.figure { (cell.text) }
                        dd { (cell.aside) }
                        @if let Some(remark) = remark { dd { (Escaped(&remark)) } }
                    }
                }
            }
        }
    }
}
