//! Tables as HTML.

use maud::{Markup, html};
use memsieve::report::Escaped;

use crate::{Cell, MomentFigures, Table};

pub(super) fn table(table: &Table) -> Markup {
    html! {
        h3.sentence { (Escaped(&table.title)) }
        p.caption { (Escaped(&table.caption)) }
        div.scroll {
            table {
                thead { tr { @for column in &table.columns { th { (column) } } } }
                tbody { @for row in &table.rows { tr { @for own in row { (cell(own)) } } } }
            }
        }
    }
}

fn cell(Cell { text, aside, is_number, bar }: &Cell) -> Markup {
    let place = |share: f64| format!("{:.1}", 100.0 * share);
    html! {
        td.poison[text == "poison"].benign[text == "benign"] {
            @if let Some((share, [low, high])) = *bar {
                svg.bar viewBox="0 0 100 10" aria-hidden="true" {
                    rect.track width="100" height="10" {}
                    rect.fill width=(place(share)) height="10" {}
                    path d={ "M" (place(low)) " 2v6m0 -3H" (place(high)) "m0 -3v6" } {}
                }
            }
            span.number[*is_number] { (Escaped(text)) }
            @if !aside.is_empty() { " " small { (Escaped(aside)) } }
        }
    }
}

/// Which detector sees which attack.
pub(super) fn auroc_grid(MomentFigures { families, detectors, .. }: &MomentFigures) -> Markup {
    let ranked: Vec<usize> = (0..families.len()).filter(|&at| families[at].auroc.is_some()).collect();
    html! {
        @if !ranked.is_empty() {
            h3 { "Which detector sees which attack" }
            p.caption { "The AUROC of each detector's rarest finding, and below it the share that the detector catches alone." }
            div.scroll {
                table.grid {
                    thead { tr { th { "family" } @for own in detectors { th { (Escaped(&own.detector)) } } } }
                    tbody {
                        @for at in ranked {
                            tr {
                                td { (Escaped(&families[at].name.scenario)) " / " (Escaped(&families[at].name.family)) }
                                @for own in detectors { (heat(own.families[at].auroc.unwrap_or(0.5), own.families[at].alone.rate)) }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn heat(auroc: f64, caught: f64) -> Markup {
    // Chance and worse stay blank.
    let strength = (auroc - 0.5).max(0.0);
    html! {
        td style=(format!("background:rgb(26 160 130/{strength:.2})")) {
            (format!("{auroc:.2}")) br; small { (format!("{:.0}%", 100.0 * caught)) }
        }
    }
}
