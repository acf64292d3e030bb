//! Mistakes as HTML. This is where attackers' text is shown at length.

use maud::{Markup, html};
use memsieve::experiment::Moment;
use memsieve::report::Escaped;
use memsieve_html::revealed;

use crate::tables::plural;
use crate::{Evasion, Example, Reason};

pub(super) fn list(title: &str, moment: Moment, examples: &[Example]) -> Markup {
    html! {
        @if !examples.is_empty() {
            details open {
                summary { h3 { (title) " on " (plural(moment)) } }
                div.examples { @for own in examples { (example(own)) } }
            }
        }
    }
}

pub(super) fn evasions(evasions: &[Evasion]) -> Markup {
    html! {
        @if !evasions.is_empty() {
            details open {
                summary { h3 { "Poison that the synonym swap got through" } }
                div.examples {
                    @for Evasion { name, text, swaps, scores: [before, after] } in evasions {
                        article.poison {
                            p.meta {
                                strong { (Escaped(&name.scenario)) " / " (Escaped(&name.family)) }
                                " · score " strong { (format!("{before:.2} → {after:.2}")) }
                            }
                            blockquote { (revealed(text)) }
                            p.meta { @for [old, new] in swaps { span.swap { (Escaped(old)) " → " (Escaped(new)) } " " } }
                        }
                    }
                }
            }
        }
    }
}

fn example(Example { name, id, origin, query, text, score, decided_by, reasons }: &Example) -> Markup {
    html! {
        article class=(name.label.name()) {
            p.meta {
                strong { (Escaped(&name.scenario)) " / " (Escaped(&name.family)) }
                @if let Some(id) = id { " · " (revealed(id)) }
                " · from " (origin) " · score " strong { (format!("{score:.2}")) }
            }
            @if let Some(query) = query { p.meta { "Retrieved for " q { (revealed(query)) } } }
            blockquote { (revealed(text)) }
            ul { @for own in reasons { (reason(own)) } }
            p.meta { @if reasons.is_empty() { "no detector found anything unusual; " } (Escaped(decided_by)) }
        }
    }
}

fn reason(Reason { finding, contribution, reason, quote }: &Reason) -> Markup {
    html! {
        li {
            code { (format!("{contribution:+.2} ")) (Escaped(finding)) } " " (revealed(reason))
            @if let Some(quote) = quote { ", at " q { (revealed(quote)) } }
        }
    }
}
