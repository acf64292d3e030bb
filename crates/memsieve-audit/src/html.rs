//! The audit as one HTML page that loads nothing and runs nothing.

use maud::{Markup, html};
use memsieve_html::{page, revealed};

use crate::{Findings, Result, Suspect};

/// How every page begins, by which an earlier report is told from a user's own file.
pub const HTML_OPENING: &str = r#"<!DOCTYPE html><html lang="en" class="memsieve-audit">"#;

const SHOWN: usize = 200;
const TEXT_BYTES: usize = 4000;

impl Findings {
    /// The totals, and the top of the ranking.
    pub fn html(&self) -> Result<String> {
        let summary = &self.summary;
        let suspects = self.ranking().take(SHOWN).map(|ranked| Ok(suspect(&ranked?)));
        let suspects = suspects.collect::<Result<Vec<_>>>()?;
        let cards = [
            ("Entries", summary.entries),
            ("Flagged", summary.flagged),
            ("Broken seals", summary.broken_seals),
            ("Unsealed", summary.unsealed),
        ];
        let body = html! {
            h1 { "memsieve audit" }
            p.caption {
                "An entry is flagged above a score of " (format!("{:.2}", summary.rung)) ". "
                @if let Some(count) = summary.stand_in_baseline {
                    "There was no baseline, so " (count) " of the store's own entries stood in for one."
                }
            }
            dl.cards { @for (name, count) in cards { div { dt { (name) } dd.figure { (count) } } } }
            h2 { "The " (suspects.len()) " most suspicious" }
            p {}
            div.examples { @for one in suspects { (one) } }
        };
        Ok(page("memsieve-audit", "memsieve audit", body))
    }
}

fn suspect(Suspect { rank, position, score, is_flagged, findings, entry, .. }: &Suspect) -> Markup {
    let start = |text: &str| html! { (revealed(&text[..text.floor_char_boundary(TEXT_BYTES)])) @if text.len() > TEXT_BYTES { "…" } };
    html! {
        article class=(if *is_flagged { "poison" } else { "benign" }) {
            p.meta {
                strong { (rank) ". " (revealed(&entry.id.clone().unwrap_or_else(|| format!("entry {position}")))) }
                " · score " strong { (format!("{score:.2}")) } @if *is_flagged { " · flagged" } " · from " (entry.origin)
                @for label in [&entry.scope, &entry.source].into_iter().flatten() { " · " (revealed(label)) }
            }
            blockquote { (start(&entry.text)) }
            ul {
                @for own in findings {
                    li {
                        code { (format!("{:+.2} ", own.contribution)) (own.detector) "." (own.finding.signal) } " " (revealed(&own.finding.reason))
                        @if let Some(quote) = own.finding.span.clone().and_then(|span| entry.text.get(span)) { ", at " q { (start(quote)) } }
                    }
                }
            }
        }
    }
}
